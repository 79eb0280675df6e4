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
