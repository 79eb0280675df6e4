#!/bin/sh
# The command names a fast kernel that the wrapping driver will not build.
set -eu
cd "${abs_top_builddir:?}"
export CLATCH_OPENCL_LIBRARY="$PWD/.libs/fake-wrapper.so" CLATCH_DEVICE=opencl FAKE_OPENCL=cpu=1
export FAKE_OPENCL_UNBUILDABLE="KERNEL gemm_simd("

output=$(./clatch check gemm.f32.nt) || { status=$? && echo "$output" &&
    if [ $status = 3 ] && [ "${CI-}" != true ]; then exit 77; else exit 1; fi; }
echo "$output" | grep "^Gave way: *gemm_simd: its self-test failed"
./clatch info | grep "^Gave way: *gemm_simd"
./clatch info --json | tr -d ' \n' | grep -o '"gave_way":\["gemm_simd'
