#!/usr/bin/env bash
# The example that blurs an image on two sub-devices.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

run 2 clatch-split-image 0
has err 'SIDE must be from 1 to'
run_without_driver 77 clatch-split-image
has err 'no OpenCL device that splits in two'

export CLATCH_DEVICE=opencl CLATCH_OPENCL_LIBRARY=libpocl.so.2 POCL_MAX_PTHREAD_COUNT=2
clatch info || skip "PoCL is not installed"
for memory in fine-svm buffer; do
    run 0 CLATCH_MEMORY=$memory clatch-split-image 131 1
    has out "in $memory memory"
    has out '^two sub-devices .* ok$'
    has out ' 0 bytes copied'
done
