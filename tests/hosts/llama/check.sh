#!/usr/bin/env bash
# Tests the adapter inside llama.cpp, on an OpenCL device in strict mode. make runs this in the
# build tree, with the kernel caches of the other tests.
set -euo pipefail

all_groups=(smoke older configure refusals logits limits memory devices offload rpc encoders
    perplexity formats splits ops archs)
if [[ $# -lt 1 ]]; then
    echo "usage: $0 HOST_FOLDER [GROUP]...   with groups from: ${all_groups[*]}" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
host=$1
bin=$host/build/bin
work=$PWD/llama-check
mkdir -p "$work"

export GGML_BACKEND_PATH=$PWD/.libs/libggml-clatch.so
export CLATCH_DEVICE=${CLATCH_DEVICE:-opencl} CLATCH_STRICT=1
# llama.cpp's idle threads would spin on the cores that PoCL needs.
export OMP_WAIT_POLICY=passive

# Fewer cases than this mean that the adapter has stopped claiming something.
LEAST_OP_CASES=24200

failures=0
# Usage: expect NAME COMMAND...  The last line that the command prints is shown beside the verdict.
expect() {
    local log=$work/${1//[^a-zA-Z0-9]/-}.log start=$SECONDS
    if "${@:2}" >"$log" 2>&1 </dev/null; then
        echo "PASS: $1 ($((SECONDS - start)) s): $(tail -n 1 "$log")"
    else
        echo "FAIL: $1; the end of $log follows"
        tail -n 20 "$log"
        failures=$((failures + 1))
    fi
}

# Usage: configure_refuses TREE WORDS
configure_refuses() (
    mkdir -p "$work/configure" && cd "$work/configure" &&
        ! "$here/../../../configure" --quiet --with-ggml="$1" >output 2>&1 && grep -F "$2" output
)

# The usual build takes abi.h in place of the tree's headers.
compiles_with_tree() (
    mkdir -p "$work/with-ggml" && cd "$work/with-ggml" &&
        "$here/../../../configure" --quiet --enable-werror --with-ggml="$host/source" CFLAGS=-g &&
        make --silent -f Makefile -f - adapter <<<"adapter: \$(libggml_clatch_la_OBJECTS)" &&
        grep -rl ggml-backend-impl.h src/hosts/ggml --include='*.o' | wc -l | grep -vx 0
)

check_configure() {
    expect "configure, a source tree" compiles_with_tree
    mkdir -p "$work/new-ggml/src"
    touch "$work/new-ggml/src/ggml-backend-impl.h"
    printf 'set(GGML_VERSION_MAJOR 2)\nset(GGML_VERSION_MINOR 0)\n' >"$work/new-ggml/CMakeLists.txt"
    expect "configure, unknown ABI" configure_refuses "$work/new-ggml" "holds ggml version 2.0"
    expect "configure, no ggml" configure_refuses "$work" "is not a source tree"
}

generate() {
    env -u CLATCH_STRICT "$@" "$bin/llama-completion" --model "$host/smollm2-f16.gguf" \
        --n-gpu-layers 99 --ctx-size 256 --n-predict 4 --temp 0 --no-conversation --no-warmup \
        --prompt "The capital of France is"
}

# Usage: falls_back REASON VARIABLE=VALUE...
falls_back() {
    generate "${@:2}" 2>"$work/reasons" | grep Paris &&
        grep -o "clatch: offering no device: .*$1.*" "$work/reasons"
}

check_refusals() {
    expect "no driver" falls_back "absent.so" CLATCH_DEVICE=auto CLATCH_OPENCL_LIBRARY=absent.so
    expect "unknown device" falls_back "abacus" CLATCH_DEVICE=abacus
    expect "off switch" falls_back "CLATCH_DEVICE chooses the CPU" CLATCH_DEVICE=cpu
    expect "newer ggml" falls_back "the host is ggml 2.0.0.*update Clatch" \
        LD_PRELOAD=./ggml-other-version.so PRETENDED_GGML_VERSION=2.0.0
    expect "ggml without a version" falls_back "the host is ggml of unknown version" \
        LD_PRELOAD=./ggml-other-version.so
}

# Usage: random_model SHAPE TYPE [OPTION...]
random_model() {
    PYTHONPATH=$host/source/gguf-py "$host/python/bin/python" -B \
        "$here/../../bench/llama_shapes.py" "$@" --folder "$work"
}

small_model() {
    random_model small "$@"
}

# Its backends are linked in, so it does not look for others.
runs_packaged_host() {
    env -u GGML_BACKEND_PATH ./clatch run -- "$host/packaged/bin/llama-bench" --n-prompt 0 --n-gen 1 \
        --repetitions 1 --verbose --model "$(small_model f16)" 2>&1 | grep 'Clatch0 compute buffer size ='
}

# These need only ggml's libraries and the packaged host.
check_smoke() {
    expect "ggml's ABI, newest host" "$here/compare_abi.py" "$host/source/ggml"
    expect "ggml's API, newest host" ./ggml-tests
    expect "ggml's API, packaged host" ./ggml-tests-packaged
    expect "logits, packaged host" ./llama-logits-packaged -p 16 -n 2 "$(small_model f16)"
    expect "clatch run, packaged host" runs_packaged_host
}

check_older() {
    expect "ggml's ABI, older host" "$here/compare_abi.py" "$OLDER_HOST/source/ggml"
    expect "ggml's API, older host" ./ggml-tests-older
}

# llama.cpp's CPU code rounds activations to 8 bits beside quantised data, hence the wider limits.
check_logits() {
    local f16 q4
    f16=$(small_model f16)
    q4=$(small_model q4_k_m)
    expect "logits, F16" ./llama-logits "$f16"
    expect "logits, no flash attention" ./llama-logits -F "$f16"
    expect "logits, two batches" ./llama-logits -p 530 "$f16"
    expect "logits, YaRN and a shifting cache" ./llama-logits -y -s "$f16"
    expect "logits, frequency factors" ./llama-logits "$(small_model f16 --rope-factors)"
    expect "logits, Q4_K_M" ./llama-logits -e 0.05 "$q4"
    expect "logits, shifting q8_0 cache" ./llama-logits -e 0.02 -k q8_0 -s "$f16"
    expect "logits, q5_1 cache" ./llama-logits -e 0.02 -k q5_1 "$f16"
    expect "logits, experts" ./llama-logits "$(random_model small-moe f16)"
    # That rounding would also change which experts win, so here each token uses them all.
    expect "logits, experts in Q4_K_M" ./llama-logits -e 0.05 \
        "$(random_model small-moe q4_k_m --used 16)"
    expect "logits, gpt-oss" ./llama-logits -e 0.05 "$(random_model small-gpt-oss mxfp4)"
    expect "logits, Qwen3.5" ./llama-logits "$(random_model small-qwen3.5 f16)"
}

# With 1 GiB of memory, PoCL allows 256 MiB in one piece. Each output matrix and cache here is more.
check_limits() {
    local -x POCL_MEMORY_LIMIT=1 CLATCH_OPENCL_LIBRARY=libpocl.so.2 CLATCH_DEVICE=opencl
    local large
    large=$(small_model f16 --layers 1 --vocabulary 270000)
    expect "limits, weights" ./llama-logits -p 8 -n 1 -g 3 "$large"
    rm "$large"
    expect "limits, KV cache" ./llama-logits -p 8 -n 1 -g 4 -c 540000 -u 8 \
        "$(small_model f16 --layers 1)"
}

# Usage: loads_in_mode MODE POSE
loads_in_mode() {
    generate CLATCH_DEVICE=gpu CLATCH_OPENCL_LIBRARY="$PWD/.libs/fake-wrapper.so" FAKE_OPENCL="$2" \
        LLAMA_ARG_LOG_VERBOSITY=4 >"$work/text" 2>"$work/load.log" &&
        grep Paris "$work/text" && grep -o "load_mode = $1" "$work/load.log"
}

# Peaks are taken on PoCL, since the wrapping driver keeps two copies of all pinned memory.
check_memory() {
    expect "memory, peak" env CLATCH_OPENCL_LIBRARY=libpocl.so.2 CLATCH_DEVICE=opencl \
        "$here/compare_peaks.py" "$bin/llama-completion" "$host/smollm2-f16.gguf"
    expect "memory, integrated GPU" loads_in_mode none unified_memory=1
    expect "memory, discrete GPU" loads_in_mode mmap unified_memory=0
}

# Usage: offers SELECTOR NAMES
offers() {
    CLATCH_DEVICE=$1 "$bin/llama-completion" --list-devices | grep -o 'Clatch[0-9]*:' | xargs |
        grep -x "$2"
}

# Usage: splits_layers OPTION...  The third split is the second device's.
splits_layers() {
    ./llama-logits -v -g 3 "$@" 2>"$work/split.log" &&
        grep -q 'pipeline parallelism enabled' "$work/split.log" &&
        grep -q 'layer *0 assigned to device Clatch0' "$work/split.log" &&
        grep -q 'layer *3 assigned to device Clatch1' "$work/split.log"
}

# Two devices of PoCL alone, which have one name.
check_devices() {
    local f16
    f16=$(small_model f16)
    local -x POCL_DEVICES="pthread pthread" CLATCH_OPENCL_LIBRARY=libpocl.so.2 CLATCH_DEVICE=opencl
    expect "devices, all" offers " OpenCL " "Clatch0: Clatch1:"
    expect "devices, by name" offers pthread "Clatch0: Clatch1:"
    expect "devices, by id" offers " OpenCL:1 " "Clatch0:"
    expect "devices, split layers" splits_layers "$f16"
    expect "devices, overlapping batches" splits_layers -u 16 "$f16"
    expect "devices, split layers and a shifting cache" splits_layers -y -s "$f16"
    expect "devices, one of two" env CLATCH_DEVICE=opencl:1 ./llama-logits "$f16"
    # Without -b, this also splits each tensor over the devices.
    expect "devices, split tensors" "$bin/test-llama-archs" -s 1 -a llama
}

# A prompt has a further split for each weight that is brought to the device, unless it is too short.
check_offload() {
    local moe
    moe=$(random_model small-moe f16)
    expect "offload, some layers" ./llama-logits -l 2 -g 35 "$(small_model f16)"
    expect "offload, some layers and a short prompt" ./llama-logits -l 2 -p 16 "$(small_model f16)"
    expect "offload, experts with the CPU" ./llama-logits -m -g 14 "$moe"
    expect "offload, experts and a short prompt" ./llama-logits -m -p 16 -g 10 "$moe"
}

check_rpc() {
    local split=("$here/over_rpc.sh" "$bin/ggml-rpc-server" -g 3)
    expect "RPC, dense" "${split[@]}" "$(small_model f16)"
    expect "RPC, experts" "${split[@]}" "$(random_model small-moe f16)"
    expect "RPC, experts in Q4_K_M" "${split[@]}" -e 0.05 \
        "$(random_model small-moe q4_k_m --used 16)"
}

check_encoders() {
    expect "BERT" "$host/python/bin/python" "$here/compare_embeddings.py" "$bin/llama-embedding" \
        --model "$host/minilm-f16.gguf"
    expect "Whisper" ./clatch run -- "$host/python/bin/python" "$here/compare_whisper.py" \
        "$host/whisper-tiny.bin"
}

# Usage: perplexity LOG OPTION...
perplexity() {
    "$bin/llama-perplexity" --file "$here/prose.txt" --ctx-size 128 --batch-size 256 --chunks 8 \
        --n-gpu-layers 99 --no-warmup --verbose "${@:2}" >"$1" 2>&1 || tail -n 20 "$1" >&2
    sed -n 's/.*Final estimate: PPL = \([0-9.]*\).*/\1/p' "$1"
}

# Usage: perplexities_agree PERCENT OPTION...
perplexities_agree() {
    local cpu clatch splits
    cpu=$(unset GGML_BACKEND_PATH && perplexity "$work/cpu.log" "${@:2}")
    clatch=$(perplexity "$work/clatch.log" "${@:2}")
    splits=$(sed -n 's/.* splits = \([0-9 \/]*\).*/\1/p' "$work/clatch.log" | sort -u)
    grep -E 'offloaded ([0-9]+)/\1 layers' "$work/clatch.log" &&
        awk -v cpu="$cpu" -v clatch="$clatch" -v splits="$splits" -v limit="$1" 'BEGIN {
            percent = cpu > 0 ? 100 * (clatch / cpu - 1) : 100
            printf "%s, CPU %s (%+.3f%%), %s graph splits\n", clatch, cpu, percent, splits
            exit !(-limit <= percent && percent <= limit && splits == "2")
        }'
}

check_perplexity() {
    local f16=$host/smollm2-f16.gguf q4=$work/smollm2-q4_k_m.gguf
    expect "perplexity, flash attention" perplexities_agree 0.5 --model "$f16" --flash-attn on
    expect "perplexity, no flash attention" perplexities_agree 0.5 --model "$f16" --flash-attn off
    "$bin/llama-quantize" "$f16" "$q4" Q4_K_M >"$work/quantize.log" 2>&1
    expect "perplexity, Q4_K_M" perplexities_agree 1 --model "$q4" --flash-attn on
}

check_formats() {
    expect "perplexity, every format" "$here/formats.sh" "$host"
}

check_splits() {
    expect "graph splits" "$here/splits.sh" "$host" "${LLAMA_ARCHS:-.}"
}

# PoCL compiles on one core, so two processes share the ops, by their first letters.
claimed_ops_pass() {
    local status=0 passed logs=("$work"/all-ops-{1,2}.log)
    "$bin/test-backend-ops" test -b Clatch0 -o '^[A-L]' >"${logs[0]}" 2>&1 &
    "$bin/test-backend-ops" test -b Clatch0 -o '^[^A-L]' >"${logs[1]}" 2>&1 || status=$?
    wait $! || status=$?
    grep -hE 'FAIL|clatch: could not' "${logs[@]}"
    passed=$(awk '/^ *[0-9]+\/[0-9]+ tests passed/ { sum += $1 } END { print sum + 0 }' "${logs[@]}")
    echo "$passed cases passed, of at least $LEAST_OP_CASES"
    [[ $status -eq 0 && $passed -ge $LEAST_OP_CASES ]]
}

check_ops() {
    expect "test-backend-ops" claimed_ops_pass
}

# Usage: architectures_agree OPTION...
architectures_agree() {
    local status=0
    "$bin/test-llama-archs" -b Clatch0 -s 1 "$@" >"$work/all-archs.log" 2>&1 || status=$?
    tail -n 5 "$work/all-archs.log"
    grep -E 'FAIL|clatch: could not' "$work/all-archs.log"
    [[ $status -eq 0 ]] && grep 'Summary: all [0-9]* test' "$work/all-archs.log"
}

# LLAMA_ARCHS is a regular expression that picks some of them.
check_archs() {
    expect "test-llama-archs" architectures_agree -a "${LLAMA_ARCHS:-.}"
}

groups=("${@:2}")
[[ ${#groups[@]} -gt 0 ]] || groups=("${all_groups[@]}")
for group in "${groups[@]}"; do
    case $group in
    configure) check_configure ;;
    refusals) check_refusals ;;
    smoke) check_smoke ;;
    older) check_older ;;
    limits) check_limits ;;
    memory) check_memory ;;
    logits) check_logits ;;
    devices) check_devices ;;
    offload) check_offload ;;
    rpc) check_rpc ;;
    encoders) check_encoders ;;
    perplexity) check_perplexity ;;
    formats) check_formats ;;
    splits) check_splits ;;
    ops) check_ops ;;
    archs) check_archs ;;
    *) expect "group $group, which is none of: ${all_groups[*]}" false ;;
    esac
done
[[ $failures -eq 0 ]]
