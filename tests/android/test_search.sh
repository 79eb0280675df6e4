#!/usr/bin/env bash
# Android's search for a driver. .ci/check-android runs this in its build tree.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

# Like a mobile driver, the system's ICD loader exports the API and is no ICD.
library=$(gcc -print-file-name=libOpenCL.so.1)
mkdir "$scratch/vendor"
ln -s "$(gcc -print-file-name=libm.so.6)" "$scratch/vendor/libOpenCL.so"
export LD_LIBRARY_PATH=$scratch/vendor:$LD_LIBRARY_PATH CLATCH_CACHE_DIR=$scratch/cache
export POCL_CACHE_DIR=${POCL_CACHE_DIR:-$build/../test-cache/pocl}
run 0 OPENCL_VENDOR_PATH="$scratch/no-drivers" clatch info --json
json 'j["backend"] == "cpu" and "No OpenCL library was found" in j["fallback_reason"]'

for name in libOpenCL_adreno.so libGLES_mali.so libPVROCL.so; do
    ln -s "$library" "$scratch/vendor/$name"
    run 0 clatch info --json
    json "any(s['subject'] == '$name' and s['succeeded'] for s in j['search'])"
    rm "$scratch/vendor/$name"
done
run 0 clatch check --device opencl --json add.f32.odd rms_norm.f32
json 'j["backend"] == "opencl" and j["passed"] == 2'
