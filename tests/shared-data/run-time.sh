#!/usr/bin/env bash
# Traces real programs, and fails if a function that ran is cleared.
set -euo pipefail
bin=$1 oracle=$2/tools/ran-oracle here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data

"$oracle" "$bin" "$here/../run-time/programs.jsonl" --corpus "$work/corpus" --sample 150 --min-proved 60 \
    --only sqlite-web --only snakeviz --only local-web-server
