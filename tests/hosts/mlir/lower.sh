#!/usr/bin/env bash
# Usage: lower.sh FILE...
# Lowers the files, as one module, to the LLVM dialect with their kernels in SPIR-V.
set -euo pipefail

capabilities=${CAPABILITIES:-Addresses,Kernel,Int8,Int16,Int64,Float64}
{
    echo "module attributes {gpu.container_module} {"
    cat "$@"
    echo "}"
} | mlir-opt-22 --pass-pipeline="builtin.module(
    spirv-attach-target{ver=v1.0 caps=$capabilities},
    convert-gpu-to-spirv{use-64bit-index=true},
    gpu.module(spirv.module(spirv-lower-abi-attrs,spirv-update-vce)),
    convert-scf-to-cf,
    gpu-to-llvm{use-bare-pointers-for-kernels=${BARE_POINTERS:-true}},
    gpu-module-to-binary,
    expand-strided-metadata,
    lower-affine,
    convert-to-llvm,
    reconcile-unrealized-casts)"
