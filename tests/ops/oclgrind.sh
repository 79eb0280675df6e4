#!/bin/sh
# Usage: oclgrind.sh GROUP, in the build tree.
# Runs the group's small cases on Oclgrind's simulated device. Any report of Oclgrind's is a failure.
set -eu

reports=tests/ops/oclgrind-$1.log
rm -f "$reports"
# Oclgrind stands in for OpenCL by preloading its library, which Clatch would not look in.
# shellcheck disable=SC2016
CLATCH_TEST_DEVICE=opencl CLATCH_TIER=${CLATCH_TIER:-portable} \
    CLATCH_TEST_MAX_WORK=${CLATCH_TEST_MAX_WORK:-20000} \
    oclgrind --data-races --check-api --log "$reports" \
    sh -c 'CLATCH_OPENCL_LIBRARY=${LD_PRELOAD%%:*} exec tests/ops/check-ops "$1"' sh "$1"
if [ -s "$reports" ]; then
    head -n 60 "$reports"
    echo "Oclgrind's reports are in $reports"
    exit 1
fi
