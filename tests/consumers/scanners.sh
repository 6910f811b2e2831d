#!/usr/bin/env bash
# Real Trivy and Grype, offline and given our VEX, must drop exactly the cleared findings.
set -euo pipefail
bin=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data GRYPE_DB_CACHE_DIR=$work/grype GRYPE_DB_AUTO_UPDATE=false \
    GRYPE_CHECK_FOR_APP_UPDATE=false GRYPE_DB_VALIDATE_AGE=false GRYPE_DB_VALIDATE_BY_HASH_ON_START=false
python3 "$(dirname "$0")/sample.py" "$work" --grype
cd "$work"

# Takes the scanner, the numbers that its findings must end in, and further options.
expect() {
    case $1 in
        trivy) trivy fs app --quiet --cache-dir trivy --scanners vuln --format json --offline-scan --skip-db-update \
            --skip-java-db-update --skip-version-check --disable-telemetry "${@:3}" ;;
        grype) grype dir:app --quiet --output json "${@:3}" ;;
    esac >report.json
    found=$(jq -r '[.Results[]?.Vulnerabilities[]?.VulnerabilityID, .matches[]?.vulnerability.id | .[-4:]] | sort | join(" ")' report.json)
    echo "$1 ${*:3}: $found"
    [ "$found" = "$2" ] || { echo "expected $2"; exit 1; }
}
assess() {
    "$bin" scan app --offline --no-llm --advisories osv "$@"
}

assess --format openvex --output whole.json --also csaf=csaf.json
for scanner in trivy grype; do
    expect $scanner "1001 1002 1004 1005 1006 1007"
    assess --findings report.json --format openvex --output reported.json
    expect $scanner "1001 1005" --vex whole.json
    expect $scanner "1001 1005" --vex reported.json
done
expect trivy "1001 1005" --vex csaf.json
