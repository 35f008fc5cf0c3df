#!/bin/sh
# Runs a command beside a real llama.cpp server on loopback:
#
#     with-server.sh FOLDER COMMAND..
#
# The command finds the server in OPENAI_BASE_URL, with the model "smolvlm", and its log in
# LLAMA_LOG. The first run puts llama.cpp and SmolVLM 256M into FOLDER, for which it needs
# micromamba and python3. The model is good for testing the protocol, and too weak for accuracy.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift

if [ ! -x "$folder/env/bin/llama-server" ]; then
    command -v micromamba >/dev/null || {
        echo "This needs micromamba: https://mamba.readthedocs.io" >&2
        exit 2
    }
    micromamba create -y -q -p "$folder/env" -c conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -e "$folder/converted" ]; then
    python3 -m venv "$folder/py"
    "$folder/py/bin/pip" install -q 'gguf==0.19.*' huggingface_hub ml_dtypes safetensors
    "$folder/py/bin/python" "$here/convert.py" "$folder"
    touch "$folder/converted"
fi

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
export LLAMA_LOG="$folder/server.log" OPENAI_BASE_URL="http://127.0.0.1:$port/v1"
unset OPENAI_API_KEY
"$folder/env/bin/llama-server" --host 127.0.0.1 --port "$port" --alias smolvlm \
    --model "$folder/language.gguf" --mmproj "$folder/vision.gguf" \
    --chat-template-file "$here/template.jinja" --ctx-size 8192 --parallel 1 \
    --threads "${LLAMA_THREADS:-2}" --offline --no-ui --no-warmup >"$LLAMA_LOG" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null || true' EXIT
trap 'exit 130' INT TERM

waited=0
until grep -q 'server is listening' "$LLAMA_LOG"; do
    if ! kill -0 "$server" 2>/dev/null || [ "$waited" -ge 120 ]; then
        tail -n 20 "$LLAMA_LOG" >&2
        echo "llama-server did not start; its log is $LLAMA_LOG" >&2
        exit 1
    fi
    waited=$((waited + 1))
    sleep 1
done
"$@"
