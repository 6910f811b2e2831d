#!/usr/bin/env bash
# Walks DTVP's wire contract against the real server: open, then with tokens, a commit and proofs.
set -euo pipefail
bin=$1 check=$2/tools/contract-check
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT

cp -r "$(dirname "$0")/../fixtures/." "$work"
cd "$work"
git -C shop init --quiet
git -C shop add --all
git -C shop -c user.name=test -c user.email=test@example.com commit --quiet --message shop
mkdir config
echo "components: {shop: {url: '$work/shop'}}" >config/repos.yaml
vuln=CVE-2099-1001
export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data AGENTYZER_ADVISORIES=$work/advisories AGENTYZER_OFFLINE=true

serve() {
    if [ -n "$server" ]; then
        kill "$server"
        wait "$server"
    fi
    : >log
    "$bin" serve --port 0 2>>log &
    server=$!
    until url=$(grep -o 'http://127.0.0.1:[0-9]*' log); do
        kill -0 "$server" || { cat log; exit 1; }
        sleep 0.1
    done
}

serve
python3 "$check" "$url" --vuln "$vuln" --focus-path shop

token=$(printf '%032d' "$RANDOM")
# With one slot, jobs wait long enough to be cancelled.
export AGENTYZER_SERVICE_TOKEN=$token AGENTYZER_RECONCILIATION_TOKEN=$token AGENTYZER_MAX_CONCURRENT_JOBS=1
serve
python3 "$check" "$url" --vuln "$vuln" --component shop --token "$token" \
    --pinned "shop@$(git -C shop rev-parse HEAD)" --bound
