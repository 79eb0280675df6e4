#!/usr/bin/env bash
# Usage: first_run.sh BUILD_FOLDER
# A graph's first run on the simulated H100: with the helper that compiles its kernels side by side,
# without it, and with broken ones. It needs two cores.
set -euo pipefail
built=$(realpath "$1")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
helper=$stage/clatch-compile
cp "$built"/.libs/{libclatch.so.0,libclatch-loader.so.0,clatch-opencl.so,clatch-probe,clatch-compile} "$stage"
export LD_LIBRARY_PATH=$stage CLATCH_OPENCL_LIBRARY=$built/.libs/fake-nvidia.so CLATCH_LOG=debug \
    CLATCH_CACHE_DIR="$stage/it's a cache" CLATCH_TEST_DEVICE=gpu CK_RUN_CASE=a_graph_of_many_kernels

# Usage: expect WANTED UNWANTED  The results are checked too.
expect() {
    if ! "$built/tests/ops/.libs/check-ops" chains >"$stage/output" 2>&1 ||
        ! grep -qE "$1" "$stage/output" || grep -qE "$2" "$stage/output"; then
        cat "$stage/output"
        echo "FAIL: wanted success, with \"$1\" and without \"$2\""
        exit 1
    fi
}

expect_when_empty() {
    rm -rf "$CLATCH_CACHE_DIR"
    expect "$@"
}

expect_when_empty "^progress: .* side by side" "compiling (map|row_norm)|Programs: 0 built"
expect "Programs: 0 built" compiling
CLATCH_PROBE=0 expect_when_empty "compiling map" "side by side"
CLATCH_CACHE_DIR=/dev/null/cache expect "compiling map" "side by side"

for fault in 'exit 1' 'head -c 100 >/dev/null; kill -SEGV $$' 'echo noise, and more noise'; do
    printf '#!/bin/sh\n%s\n' "$fault" >"$helper"
    expect_when_empty "compiling map" "gave way"
done
rm "$helper"
expect_when_empty "left its share: it is not in" "gave way"
