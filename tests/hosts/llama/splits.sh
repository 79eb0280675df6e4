#!/usr/bin/env bash
# Usage: splits.sh HOST_FOLDER [ARCHITECTURES]
# Fails if a model of test-llama-archs has more graph splits on Clatch than on a stand-in that claims
# every case of every op that the host's CUDA backend names. It computes no graph, and needs no CUDA.
# The second argument is a regular expression. The caller sets GGML_BACKEND_PATH and CLATCH_DEVICE.
set -euo pipefail

host=${1:?usage: $0 HOST_FOLDER [ARCHITECTURES]}
architectures=${2:-.}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o "$work/count-splits.so" "$(dirname "$0")/count_splits.c" \
    -isystem "$host/source/include" -isystem "$host/source/ggml/include" \
    -isystem "$host/source/ggml/src" -ldl

cuda_ops=$(sed -n '/^static bool ggml_backend_cuda_device_supports_op/,/^}/s/.*case GGML_OP_\(\w*\):.*/\1/p' \
    "$host/source/ggml/src/ggml-cuda/ggml-cuda.cu" | paste -sd ' ')

# Usage: count NAME [VARIABLE=VALUE]...
# The program's own verdicts mean nothing here, but it must reach its summary.
count() {
    env "${@:2}" TMPDIR="$work" LD_PRELOAD="$work/count-splits.so" "$host/build/bin/test-llama-archs" \
        -b Clatch0 -s 1 -a "$architectures" >"$work/$1" 2>&1 || true
    grep -q 'Summary: ' "$work/$1" || { tail -n 20 "$work/$1" && exit 1; }
}
count stand-in STAND_IN_OPS=" $cuda_ops "
count clatch

awk '$1 != "splits" { next }
    { context = $2 " " $3 }
    FILENAME ~ /stand-in$/ { if ($4 > allowed[context]) allowed[context] = $4; next }
    !($2 in seen) { seen[$2]; count++ }
    $4 > allowed[context] && !($2 in failed) {
        failed[$2]
        failures++
        printf "%s: %d splits, but %d would do. Declined:", $2, $4, allowed[context]
        for (field = 5; field <= NF; field++) printf " %s", $field
        print ""
    }
    END {
        printf "%d of %d architectures have no more splits than with CUDA\n", count - failures, count
        exit failures || !count
    }' "$work/stand-in" "$work/clatch"
