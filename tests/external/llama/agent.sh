#!/bin/sh
# Checks that the agent and a real server exchange a tool call, a frame and an answer.
# Run it under with-server.sh, with the lap4d binary as its argument.
set -eu
lap4d=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$lap4d" phantom --size 128x112 --frames 16 -o "$work/in"
"$lap4d" reconstruct "$work/in/frames" --masks "$work/in/masks" \
    --geometry "$work/in/geometry.npz" --tracks "$work/in/tracks.npz" -o "$work/scene"
"$lap4d" ask "$work/scene" "What colour is most of the first frame?" --model smolvlm \
    --temperature 0 --max-tokens 40 --max-steps 3 --json | tee "$work/answer.json"

python3 - "$work/answer.json" <<'PYTHON'
import json, sys

answer = json.load(open(sys.argv[1]))
assert any(call["tool"] == "frame" and "width" in call["result"] for call in answer["calls"])
assert not answer["declined"] and answer["tokens"]["completion_tokens"] > 0
PYTHON
grep 'image processed' "$LLAMA_LOG"
echo "The agent and llama.cpp exchanged a tool call, a frame and an answer."
