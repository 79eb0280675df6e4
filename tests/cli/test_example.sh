#!/usr/bin/env bash
# The example host without a driver.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run_without_driver 0 clatch-example "$build/.libs/libclatch.so"
has out '^cpu +[0-9.e-]+ +ok '
has out '^The default device is cpu: .*missing\.so'

run 1 clatch-example "$scratch/libclatch.so"
has err 'libclatch\.so'

run 0 ldd "$build/clatch-example"
has out 'libc\.'
lacks out 'libclatch|libOpenCL'
