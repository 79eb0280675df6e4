#!/bin/sh
# `make check` links this script beside check-ops as DEVICE.GROUP or DEVICE.GROUP.TIER, so that
# each pair passes, fails or is skipped by itself.
IFS=. read -r device group tier <<END
${0##*/}
END
CLATCH_TEST_DEVICE=$device CLATCH_TIER=${tier:-${CLATCH_TIER-}} exec "${0%/*}/check-ops" "$group"
