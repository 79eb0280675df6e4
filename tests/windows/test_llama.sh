#!/usr/bin/env bash
# Usage: test_llama.sh HOST_FOLDER
# A cross-compiled llama.cpp, which has nothing of Clatch's beside it or on PATH.
# shellcheck source=tests/windows/common.sh
source "$(dirname "$0")/common.sh"

bin=$1/windows/bin
generate=("$bin/llama-completion.exe" --model "$1/smollm2-f16.gguf" --n-gpu-layers 99 --ctx-size 256
    --n-predict 4 --temp 0 --no-conversation --no-warmup --verbose --prompt "The capital of France is")

# ggml reads GGML_BACKEND_PATH in the system's code page.
cp -r "$CLATCH_TEST_BIN" "$scratch/with space"
clatch=(wine "$scratch/with space/clatch.exe")

run 0 CLATCH_STRICT=1 "${clatch[@]}" run --device opencl "${generate[@]}"
has out Paris
has err 'Clatch0 compute buffer size'
has err 'splits = 2\b'

run 0 OCL_ICD_VENDORS="$scratch/no-drivers" "${clatch[@]}" run "${generate[@]}"
has out Paris
has err 'clatch: offering no device: .*No OpenCL platform was found'

run 0 CLATCH_STRICT=1 "${clatch[@]}" run --device opencl "$bin/test-backend-ops.exe" -b Clatch0 \
    -o RMS_NORM,GET_ROWS,ARGMAX,SWIGLU
has out ' [1-9][0-9]{2,}/[0-9]+ tests passed'
