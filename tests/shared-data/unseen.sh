#!/usr/bin/env bash
# Holds the scan to the cases where something was not seen, and to the inputs that gates must stop.
set -euo pipefail
bin=$1 tools=$2/tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data

"$tools/score-verdicts" "$bin" "$2/data/hard-cases/unseen.jsonl" --require-all --min-correct 100
"$tools/check-gates" "$bin"
