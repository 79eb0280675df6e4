#!/bin/sh
# `make check` links this script beside check-ops as DEVICE.GROUP[.TIER[.LIMIT]], so that each run
# passes, fails or is skipped by itself. LIMIT is the largest work-group that PoCL will allow, or
# the number of threads of the CPU device.
IFS=. read -r device group tier limit <<END
${0##*/}
END
if [ -n "$limit" ]; then
    export POCL_MAX_WORK_GROUP_SIZE="$limit" CLATCH_TEST_THREADS="$limit"
fi
CLATCH_TEST_DEVICE=$device CLATCH_TIER=${tier:-${CLATCH_TIER-}} exec "${0%/*}/check-ops" "$group"
