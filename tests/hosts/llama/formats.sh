#!/usr/bin/env bash
# Usage: formats.sh HOST_FOLDER [all | FILE_TYPE...]
# Quantises SmolLM2, and holds its perplexity on the adapter within 1% of that on llama.cpp's CPU
# code, with no more than the two graph splits. It runs in the build tree.
#
# By default it makes one model in which the formats take turns from layer to layer, so that each
# holds real weights. File types, such as IQ2_XS, are llama-quantize's own mixes, and far slower.
# The model is 576 wide, so either way only ffn_down can have blocks of over 64 weights.
set -euo pipefail

if [[ $# -lt 1 ]]; then
    echo "usage: $0 HOST_FOLDER [all | FILE_TYPE...]" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
host=$1
bin=$host/build/bin
work=$PWD/llama-check/formats
mkdir -p "$work"
model=$work/model.gguf
trap 'rm -f "$model" "$work/expanded.gguf"' EXIT

adapter=${GGML_BACKEND_PATH:-$PWD/.libs/libggml-clatch.so}
unset GGML_BACKEND_PATH
export CLATCH_DEVICE=${CLATCH_DEVICE:-opencl} CLATCH_STRICT=1 OMP_WAIT_POLICY=passive

# The coarsest go to the middle layers, where they leave the model some sense.
long_blocks=(q6_K q5_K q4_K iq4_xs q3_K iq3_s iq3_xxs q2_K iq2_s iq2_xs iq2_xxs iq1_m iq1_s tq2_0
    tq1_0 q1_0)
short_blocks=(q4_0 q4_1 q5_0 q5_1 iq4_nl mxfp4 nvfp4 q2_0)
# llama-quantize cannot make Q1_0 of this width. MXFP4_MOE is Q8_0 in a model without experts.
all_file_types=(Q8_0 Q5_1 Q5_0 Q4_1 Q4_0 Q2_0 Q6_K Q5_K_M Q5_K_S Q4_K_M Q4_K_S Q3_K_L Q3_K_M Q3_K_S
    Q2_K Q2_K_S TQ2_0 TQ1_0 IQ4_NL IQ4_XS IQ3_M IQ3_S IQ3_XS IQ3_XXS IQ2_M IQ2_S IQ2_XS IQ2_XXS
    IQ1_M IQ1_S)

# Some formats need an importance matrix. In this one, all columns of ffn_down count the same.
"$host/python/bin/python" - >"$work/flat.imatrix" <<'END'
import struct, sys
layers, columns = 30, 1536
sys.stdout.buffer.write(struct.pack("i", layers))
for layer in range(layers):
    name = f"blk.{layer}.ffn_down.weight".encode()
    entry = struct.pack(f"=i{len(name)}sii{columns}f", len(name), name, 1, columns, *[1] * columns)
    sys.stdout.buffer.write(entry)
END

# Usage: quantise FILE_TYPE [OPTION...]
quantise() {
    "$bin/llama-quantize" --imatrix "$work/flat.imatrix" "${@:2}" "$host/smollm2-f16.gguf" \
        "$model" "$1" >"$work/quantise.log" 2>&1 || { tail "$work/quantise.log" && false; }
}

quantise_in_turns() {
    local options=() index format
    for index in "${!long_blocks[@]}"; do
        options+=(--tensor-type "blk\\.$((3 + index))\\.ffn_down=${long_blocks[index]}")
    done
    for index in "${!short_blocks[@]}"; do
        options+=(--tensor-type "blk\\.$((12 + index))\\.ffn_up=${short_blocks[index]}")
    done
    quantise Q8_0 "${options[@]}" || return
    for format in "${long_blocks[@]}" "${short_blocks[@]}"; do
        grep -q "converting to $format " "$work/quantise.log" ||
            { echo "no tensor became $format" && return 1; }
    done
}

# Usage: perplexity LOG
perplexity() {
    "$bin/llama-perplexity" --model "$model" --file "$here/prose.txt" --ctx-size 128 \
        --batch-size 512 --chunks 8 --n-gpu-layers 99 --flash-attn on --no-warmup --verbose \
        >"$1" 2>&1 </dev/null || tail -n 20 "$1" >&2
    sed -n 's/.*Final estimate: PPL = \([0-9.]*\).*/\1/p' "$1"
}

# Usage: perplexities_agree NAME
perplexities_agree() {
    local cpu clatch splits
    cpu=$(model=${cpu_model:-$model} perplexity "$work/cpu.log")
    clatch=$(GGML_BACKEND_PATH=$adapter perplexity "$work/clatch.log")
    splits=$(sed -n 's/.* splits = \([0-9 \/]*\).*/\1/p' "$work/clatch.log" | sort -u)
    awk -v name="$1" -v cpu="$cpu" -v clatch="$clatch" -v splits="$splits" 'BEGIN {
        percent = cpu > 0 ? 100 * (clatch / cpu - 1) : 100
        printf "%s: %s, CPU %s (%+.3f%%), %s graph splits\n", name, clatch, cpu, percent, splits
        exit !(-1 <= percent && percent <= 1 && splits == "2")
    }'
}

# Usage: agrees_in_f32 NAME
# Beside quantised weights the CPU rounds activations to 8 bits, which alone can cost it over 1%.
# It does not when it gets the same weights as floats.
agrees_in_f32() {
    "$bin/llama-quantize" --allow-requantize "$model" "$work/expanded.gguf" F32 \
        >"$work/quantise.log" 2>&1 && cpu_model=$work/expanded.gguf perplexities_agree "$1 as f32"
}

if [[ $# -eq 1 ]]; then
    quantise_in_turns
    perplexities_agree "$((${#long_blocks[@]} + ${#short_blocks[@]} + 1)) formats"
    exit
fi
file_types=("${@:2}")
[[ $2 != all ]] || file_types=("${all_file_types[@]}")
failures=0
for file_type in "${file_types[@]}"; do
    quantise "$file_type" && { perplexities_agree "$file_type" || agrees_in_f32 "$file_type"; } ||
        failures=$((failures + 1))
done
echo "$failures of ${#file_types[@]} file types failed"
[[ $failures -eq 0 ]]
