#!/usr/bin/env bash
# Holds CycloneDX, OpenVEX, CSAF and SARIF against their official schemas.
set -euo pipefail
bin=$1 data=$2/data here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data
python3 -m pip install --quiet --disable-pip-version-check --target lib 'jsonschema[format-nongpl]==4.26.0'
python3 "$here/../consumers/sample.py" .

scan() {
    "$bin" scan "${@:2}" --offline --no-llm --format json --output "$1.json" \
        --also "cyclonedx=$1.cyclonedx" --also "openvex=$1.openvex" --also "csaf=$1.csaf" --also "sarif=$1.sarif"
}
scan whole app --advisories osv
# The schemas, and the scanners in tests/consumers, are to see each of these kinds of statement.
python3 - <<'PYTHON'
import json

statements = json.load(open("whole.openvex"))["statements"]
kinds = {it["vulnerability"]["name"][-4:]: it["status"] for it in statements}
cleared = dict.fromkeys(["1002", "1004", "1006", "1007"], "not_affected")
assert kinds == {"1001": "affected", "1005": "under_investigation", **cleared}, kinds
PYTHON
scan customer app --advisories osv --product pkg:generic/acme/shop@2.4.0 --author Acme
scan changed app --advisories osv --baseline whole.json
scan absent app/go --advisories osv --vuln CVE-2099-1001 --vuln CVE-2099-9999
scan unlocked "$data/small-projects/range-without-lock" --advisories "$data/advisories"
for report in trivy/image grype/all-fields osv-scanner/many dependency-track/3.8.0 dependency-track/with-alias; do
    scan "${report/\//-}" app --advisories "$data/advisories" --findings "$data/findings/$report.json"
done
scan empty app --advisories osv --findings "$data/findings/trivy/no-findings.json"
# OpenVEX has no valid way to say nothing.
rm empty.openvex

PYTHONPATH=lib python3 - "$data/schemas" <<'PYTHON'
import json, sys
from pathlib import Path
from jsonschema.validators import validator_for
from referencing import Registry, Resource

def retrieve(uri):
    (file,) = Path(sys.argv[1]).glob("*/" + uri.split("?")[0].rsplit("/", 1)[-1])
    return Resource.from_contents(json.loads(file.read_text()))

errors = 0
for format, name in [("cyclonedx", "bom-1.6.schema.json"), ("openvex", "openvex_json_schema.json"),
                     ("csaf", "csaf_json_schema.json"), ("sarif", "sarif-schema-2.1.0.json")]:
    schema = retrieve(name).contents
    kind = validator_for(schema)
    validator = kind(schema, registry=Registry(retrieve=retrieve), format_checker=kind.FORMAT_CHECKER)
    files = sorted(Path().glob(f"*.{format}"))
    assert files, format
    for file in files:
        for error in validator.iter_errors(json.loads(file.read_text())):
            errors += 1
            print(f"{file}: {error.json_path}: {error.message[:200]}")
    print(f"{format}: {len(files)} documents checked")
sys.exit(errors > 0)
PYTHON
