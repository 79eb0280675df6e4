#!/usr/bin/env bash
# Usage: assemble_for_nvidia.sh VARIANT.cl
# Compiles a source that nvidia-choices wrote to VARIANT.ptx and VARIANT.cubin without a GPU, and
# prints its registers and spills. It needs clang and a ptxas that knows the variant's SM.
# The driver's compiler is another version of LLVM, so the figures are close but not exact.
set -euo pipefail

source=$1
output=${source%.cl}

target=sm_$(sed -n 's/^#define SM //p' "$source")
[[ $target != sm_90 ]] || target=sm_90a

# What the driver makes of reqd_work_group_size, and what the plugin adds for sm_90a.
directives=".reqntid $(sed -n 's/^#define GROUP //p' "$source" | tail -n 1)"
if grep -q 'mbarrier' "$source"; then directives+=" .minnctapersm 1"; fi

builtins() {
    cat <<'BUILTINS'
#define get_local_id(axis) ((size_t)__nvvm_read_ptx_sreg_tid_x())
#define get_group_id(axis) ((size_t)__nvvm_read_ptx_sreg_ctaid_x())
#define get_global_offset(axis) \
    ({ uint at; __asm__("mov.u32 %0, %%envreg3;" : "=r"(at)); (size_t)at; })
#define barrier(flags) __syncthreads()
#define min(a, b) __builtin_elementwise_min(a, b)
#define max(a, b) __builtin_elementwise_max(a, b)
#define clamp(x, low, high) min(max(x, low), high)
#define fmax __builtin_fmaxf
#define fmin __builtin_fminf
#define rint __builtin_rintf
#define fabs __builtin_fabsf
#define fma __builtin_fmaf
#define isnan __builtin_isnan
#define isfinite __builtin_isfinite
#define mul_hi __nvvm_mulhi_ui
#define popcount __builtin_popcount
#define clz __builtin_clz
#define exp2 __nvvm_ex2_approx_f
#define exp(x) exp2((x) * M_LOG2E_F)
#define rsqrt __nvvm_rsqrt_approx_f
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define vload_half(index, from) ((float)(from)[index])
#define vload_half8(index, from) __builtin_convertvector(((const half8 *)(from))[index], float8)
#define vstore_half_rte(value, index, to) ((to)[index] = (value))
#define vstore8(value, index, to) (((float8 *)(to))[index] = (value))
#define vstore2(value, index, to) (((__global float2 *)(to))[index] = (value))
BUILTINS
}

cat <(builtins) "$source" | clang -x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_86 \
    -O3 -S -w -Xclang -target-feature -Xclang +ptx75 -Xclang -cl-ext=+cl_khr_fp16 -o - - |
    sed -e 's|/\*sm90a||; s|sm90a\*/||; s/^\.version.*/.version 8.7/' \
        -e "s/^\.target.*/.target $target/; /\.entry/,/^)/s/^)/)\n$directives/" >"$output.ptx"
ptxas -v -arch="$target" -o "$output.cubin" "$output.ptx"
