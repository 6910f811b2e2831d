#!/usr/bin/env bash
# Installs pinned tools, each in an environment of its own because their pins conflict.
# Usage: tools.sh FOLDER (ministack|sam|localstack|cargo-lambda|linters|schemathesis|mcp)...
set -euo pipefail
folder=$1
shift
uv=$folder/uv/bin/uv
if [ ! -x "$uv" ]; then
    python3 -m venv "$folder/uv"
    "$folder/uv/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
fi

for tool in "$@"; do
    python=$folder/uv/bin/python
    case $tool in
    ministack) packages=(ministack==1.5.33 aws-sam-translator==1.115.0) ;;
    sam) packages=(aws-sam-cli==1.170.0) ;;
    cargo-lambda) packages=(cargo-lambda==1.9.2 ziglang==0.17.1) ;;
    linters) packages=(ruff==0.17.8 mypy==2.5.0 types-boto3-lite==1.43.119) ;;
    schemathesis) packages=(schemathesis==4.32.5) ;;
    mcp) packages=(mcp==2.4.1) ;;
    localstack)
        packages=('localstack-core[runtime]==4.14.0' cbor2==5.9.0 pyopenssl==25.3.0 service-identity==24.2.0)
        # On an older Python it starts, and fails every request.
        if ! python=$("$uv" python find 3.13 2>/dev/null); then
            python=$folder/python3.13/bin/python
            [ -x "$python" ] || micromamba create --quiet --yes -p "$folder/python3.13" -c conda-forge python=3.13
        fi
        ;;
    *) echo "unknown tool: $tool" >&2 && exit 2 ;;
    esac
    "$uv" venv --quiet --allow-existing --python "$python" "$folder/$tool"
    "$uv" pip install --quiet --python "$folder/$tool" "${packages[@]}"
done
