#!/usr/bin/env bash
# CPU time of a scan with and without release history. Usage: releases.sh BIN GIT-DIR ECOSYSTEM PACKAGE
set -euo pipefail
bin=$1 repository=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# No installed version matches, so no code is searched and the difference is the history alone.
cat >"$work/advisory.json" <<JSON
{"id": "CVE-2099-0001", "affected": [{"package": {"ecosystem": "$3", "name": "$4"}, "versions": ["999.0.0"]}]}
JSON
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data AGENTYZER_ADVISORIES=$work/advisory.json
scan() { "$bin" scan "file://$repository" --offline --vuln CVE-2099-0001 --output "$work/result" "$@"; }

for _ in 1 2 3; do
    TIMEFORMAT='tree only:     %U s user, %S s system'
    time scan
    TIMEFORMAT='with releases: %U s user, %S s system'
    time scan --releases
done
grep Releases "$work/result"
