#!/usr/bin/env bash
# Usage: against_cuda.sh LIBRARIES LLAMA_BENCH LIBGGML_CUDA RESULTS [SEED]
# Measures the ops, llama.cpp models and networks of docs/performance.md, prints their tables, and
# leaves the figures and the chart in RESULTS. LIBRARIES holds Clatch's. The models take 90 GB
# in MODELS, by default /dev/shm, where they stay. PYTHONPATH must lead to llama.cpp's gguf-py.
set -euo pipefail

if (($# < 4 || $# > 5)); then
    sed -n '2,5s/^# //p' "$0" >&2
    exit 2
fi
here=$(dirname "$0")
libraries=$1 llama_bench=$2 cuda=$3 results=$4 seed=${5:-1}
folder=${MODELS:-/dev/shm}
mkdir -p "$results"
runs=()

# Usage: measure "SHAPE-TYPE..." [OPTION...]
measure() {
    local models=() name
    for name in $1; do
        models+=("$folder/llama-$name.gguf")
        [[ -e ${models[-1]} ]] || "$here/llama_shapes.py" "${name%-*}" "${name##*-}" --folder "$folder"
    done
    runs+=("$results/llama-${#runs[@]}.json")
    "$here/llama_bench.py" --llama-bench "$llama_bench" --clatch "$libraries/libggml-clatch.so" \
        --cuda "$cuda" --repetitions 5 --json "${runs[-1]}" "${@:2}" "${models[@]}" >&2
}

measure "qwen3-30b-a3b-q4_k_m gpt-oss-20b-mxfp4 qwen3.5-9b-q4_k_m deepseek-v2-lite-q4_k_m"
measure "$(echo 8b-{q3_k_m,iq4_xs,iq2_xs,q4_k_m,f16})"
measure 8b-q4_k_m --cache q8_0
measure 8b-q4_k_m --depth 16000
measure 8b-q4_k_m --tier mma
measure "8b-q4_k_m 8b-f16 qwen3-30b-a3b-q4_k_m" --tier matrix
for tier in warp subgroup portable; do measure 8b-q4_k_m --tier $tier; done
measure "$(echo {qwen2.5-0.5b,1b,gemma3-1b,qwen3-1.7b,gemma3-4b}-q4_k_m)"
measure "8b-f16 $(echo {8b,1b,gemma3-1b}-q4_k_m)" \
    --prompt 2,4,8,16,32,64 --generate 0 --repetitions 21
"$here/against_torch.py" "$libraries/libclatch.so.0" --seed "$seed" --json "$results/ops.json" >&2
"$here/chart.py" "$results/ops.json" "${runs[@]}" "$results/speed.png"
"$here/onnx_models.py" "$(realpath "$libraries/libclatch-onnxruntime.so")" --folder "$folder" |
    tee "$results/networks.md"
for shape in 1b 8b; do
    "$here/onnx_generation.py" "$libraries/libclatch-onnxruntime.so" $shape --folder "$folder"
    "$here/llama_bench.py" --llama-bench "$llama_bench" --clatch "$libraries/libggml-clatch.so" \
        --prompt 0 --generate 128,2000 --repetitions 3 \
        "$("$here/llama_shapes.py" $shape q4_0 --folder "$folder")"
done | tee "$results/generation.md"
