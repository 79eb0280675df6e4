# shellcheck shell=bash
# tests/cli/common.sh, for the unpacked zip under Wine. .ci/check-windows runs these in its build tree.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

# shellcheck disable=SC2034
clatch=(wine "$CLATCH_TEST_BIN/clatch.exe")

windows_path() {
    echo "Z:${1//\//\\}"
}
