#!/bin/sh
# Runs the ops that use local memory on devices with little of it, in strict mode. The wrapping
# driver refuses a launch that needs more than it poses with.
set -eu
cd "${abs_top_builddir:?}"
export CLATCH_OPENCL_LIBRARY="$PWD/.libs/fake-wrapper.so" CLATCH_TEST_DEVICE=opencl

# Usage: run BYTES GROUP TEST TITLE
run() {
    echo "With $1 bytes:"
    output=$(FAKE_OPENCL="local_memory=$1" CK_RUN_CASE=$3 CLATCH_TEST_MATCH=$4 \
        tests/ops/check-ops "$2") || { status=$? && echo "$output" && exit $status; }
    echo "$output" | grep -F -- "$4"
}

for bytes in 16384 4096 1024; do
    run $bytes moves transposing_copies "copy of f32 to 3x64x64"
done
run 16384 attention attention_head_sizes "D=256"
run 4096 attention attention_head_sizes "D=256"
run 1024 attention attention_head_sizes "D=80"
for bytes in 4096 1024; do
    run $bytes quantised every_quantised_type "m=50 n=33 k=96"
    run $bytes gemm gemm_padded_rows_around_tiles "gemm"
done
run 1024 gemm gemv_types_and_options "m=130"
run 1024 reduce reductions_over_inner_and_outer_axes "argmax of f32"
