#!/bin/sh
# Checks that each evaluator gets its replies from a real server, with no failed request.
# Run it under with-server.sh, with the lap4d binary and a folder for the runs as its arguments.
set -eu
lap4d=$1
mkdir -p "$2"
runs=$(mktemp -d "$2/XXXXXX")
samples=examples/evaluators

run() {
    name=$1
    shift
    "$lap4d" "$@" --model smolvlm --temperature 0 --max-tokens 24 --concurrency 1 -o "$runs/$name"
    python3 - "$runs/$name/metrics.json" <<'PYTHON'
import json, sys

totals = json.load(open(sys.argv[1]))["run"]["totals"]
assert totals["failed"] == 0 and totals["requests"] > 0 and totals["completion_tokens"] > 0, totals
PYTHON
}

judged() {
    run "$@" --judge-model smolvlm --judge-extra-body '{"max_tokens": 24}'
}

run surgcot eval surgcot --data $samples/surgcot/items.json --videos $samples --frames 1 \
    --setting bl --setting fc
judged chat eval surgcot --data $samples/surgcot/chat.json --videos $samples --frames 1
run surgraw eval surgraw --data $samples/surgraw/questions.csv --limit 2 --without routing \
    --documents $samples/surgraw/documents
run routed eval surgraw --data $samples/surgraw/questions.csv --limit 3 --without panel,rag
judged m3cot eval m3cot --data $samples/m3cot/questions.csv --types $samples/m3cot/types.csv \
    --images $samples/m3cot/images --limit 2
run errors eval errors --labels $samples/errors/labels.csv --videos $samples --frames 1 \
    --class out_of_view --limit 2
run detect detect $samples/demo.mp4 --frames 2 --class out_of_view --method plain
grep -c 'image processed' "$LLAMA_LOG"
echo "Every evaluator ran against llama.cpp. The reports are in $runs."
