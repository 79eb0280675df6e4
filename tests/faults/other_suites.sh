#!/bin/sh
# Runs suites that were written for any driver on the wrapping one, which shows missing waits,
# flushes and mappings.
set -eu
cd "${abs_top_builddir:?}"
export CLATCH_OPENCL_LIBRARY="$PWD/.libs/fake-wrapper.so" CLATCH_TEST_DEVICE=opencl

for pose in "svm=2" "version=12 unified_memory=0"; do
    echo "The driver poses as: $pose"
    export FAKE_OPENCL="$pose"
    tests/interop/check-interop
    tests/group/check-group sub-devices
    tests/ops/check-ops answers
done

echo "Launches are cut into pieces of one work-group"
FAKE_OPENCL="compute_units=1" CLATCH_LAUNCH_MICROSECONDS=1 ./clatch check --device gpu \
    copy.f32.transposed mean.f16.all cumulative_sum.f32.long top_k.f32.many_long \
    rms_norm.f32.weighted softmax.f32.masked rope.f32.interleaved gemm.f32.long_k gemv.q4_0.exact \
    attention.f32.masked_prompt experts.f16.exact recurrence.f32.delta conv2d.f32.strided
