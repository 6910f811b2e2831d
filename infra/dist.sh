#!/usr/bin/env bash
# Packs a built binary with its manual, example and completions. Usage: dist.sh BIN FOLDER
set -euo pipefail
bin=$(realpath "$1") folder=$(realpath "$2")
cd "$(dirname "$0")/.."
name=$("$bin" --version | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work/$name/completions"
# From the commit, because a working copy of repos.yaml can hold credentials.
git archive HEAD LICENSE README.md CHANGELOG.md config docs examples | tar -x -C "$work/$name"
cp "$bin" "$work/$name/agentyzer"
for shell in bash fish zsh; do
    "$bin" completions $shell >"$work/$name/completions/agentyzer.$shell"
done
tar -czf "$folder/$name.tar.gz" -C "$work" "$name"
(cd "$folder" && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"
