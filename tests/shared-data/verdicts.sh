#!/usr/bin/env bash
# Scores the small projects, the hard calls, flaws and versions, and the real ones that package registries hold.
set -euo pipefail
bin=$1 score=$2/tools/score-verdicts
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data

"$score" "$bin" "$2/data/small-projects/cases.jsonl" --min-correct 90 --max-false-alarms 0
"$score" "$bin" "$2/data/hard-cases/calls.jsonl" --require-all --min-correct 92 --max-false-alarms 0
"$score" "$bin" "$2/data/hard-cases/flaws.jsonl" --require-all --min-correct 60 --max-false-alarms 0
"$score" "$bin" "$2/data/hard-cases/versions.jsonl" --require-all --min-correct 100
grep -h '"registry"' "$2"/data/verdicts/*.jsonl >"$work/hosted.jsonl"
"$score" "$bin" "$work/hosted.jsonl" --corpus "$work/corpus" --require-all --min-correct 60 --max-false-alarms 0
