#!/usr/bin/env bash
# Completes an assessment through real Ollama, and through a real LiteLLM proxy in front of it.
# The model is tiny: this tests the wire, not the review. Usage: real.sh BIN TOOLS-DIR
set -euo pipefail
bin=$(realpath "$1") tools=$(realpath -m "$2") fixtures=$(realpath "$(dirname "$0")/../fixtures")
weights=HuggingFaceTB/SmolLM2-135M-Instruct
command -v micromamba >/dev/null || { echo "this needs micromamba on PATH" >&2; exit 2; }
mkdir -p "$tools"
cd "$tools"

if [ ! -e installed ]; then
    micromamba create --quiet --yes --prefix "$tools/env" --channel conda-forge 'ollama=0.24.0=cpu*' python=3.13 uv
    env/bin/uv pip install --quiet --python env/bin/python 'litellm[proxy]==1.108.22'
    env/bin/uv venv --quiet --clear --python env/bin/python hub
    env/bin/uv pip install --quiet --python hub huggingface_hub==2.8.0
    hub/bin/hf download "$weights" --local-dir weights config.json generation_config.json \
        model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json
    touch installed
fi

work=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" || true; wait; rm -rf "$work"' EXIT

free_port() {
    env/bin/python -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Waits for the server that was started last.
await() {
    servers+=("$!")
    for _ in $(seq 900); do
        curl --silent --fail --noproxy '*' --output /dev/null "$1" && return
        kill -0 "${servers[-1]}" || break
        sleep 1
    done
    tail -n 30 "$2" >&2
    exit 1
}

OLLAMA_HOST=127.0.0.1:$(free_port)
export OLLAMA_HOST
HOME=$work OLLAMA_NO_CLOUD=1 OLLAMA_MODELS=$tools/models env/bin/ollama serve >ollama.log 2>&1 &
await "http://$OLLAMA_HOST/api/tags" ollama.log
# One thread is far quicker than several on busy cores.
printf 'FROM ./weights\nPARAMETER num_thread 1\nPARAMETER num_ctx 8192\n' >Modelfile
env/bin/ollama create small --file Modelfile 2>create.log || { tail -n 5 create.log >&2; exit 1; }

port=$(free_port)
export LITELLM_HOST=http://127.0.0.1:$port LITELLM_API_KEY=sk-test-$RANDOM
cat >"$work/litellm.yaml" <<YAML
model_list:
  - model_name: small
    litellm_params: {model: ollama_chat/small, api_base: "http://$OLLAMA_HOST"}
general_settings: {master_key: $LITELLM_API_KEY}
YAML
LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_TELEMETRY_DISABLED=true LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True \
    LITELLM_LOCAL_AUTOROUTER_PRESETS=True LITELLM_LOCAL_BLOG_POSTS=True LITELLM_LOCAL_POLICY_TEMPLATES=True \
    OLLAMA_API_BASE=http://$OLLAMA_HOST \
    env/bin/litellm --config "$work/litellm.yaml" --host 127.0.0.1 --port "$port" >litellm.log 2>&1 &
await "$LITELLM_HOST/health/liveliness" litellm.log

export AGENTYZER_FIX_MIRRORS=$work/no-mirrors
export AGENTYZER_DATA_DIR=$work/data OLLAMA_CONTEXT_WINDOW=8192 LITELLM_CONTEXT_WINDOW=8192
export AGENTYZER_LLM_TIMEOUT_SECONDS=900 AGENTYZER_LLM_MAX_COMPLETION_TOKENS=200
for provider in ollama litellm; do
    LLM_BACKEND=$provider AGENTYZER_LLM_MODEL=$provider:small "$bin" scan "$fixtures/shop" --offline \
        --advisories "$fixtures/advisories" --vuln CVE-2099-1001 --format json --output "$provider.json"
    env/bin/python - "$provider.json" <<'PYTHON'
import json, sys
found = json.load(open(sys.argv[1]))["assessments"][0]["assessment"]
review = found["model_review"]
print(review["model"], found["verdict"], review["usage"], f"{len(review['opinions'])} opinions", *review["failures"], sep="\n  ")
assert found["verdict"] == "Affected"
assert review["usage"]["prompt_tokens"] > 0 and review["opinions"]
# So small a model may ramble, but its server must not be what fails.
assert all("not usable" in failure or "another verdict" in failure for failure in review["failures"])
PYTHON
done
