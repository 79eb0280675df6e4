#!/usr/bin/env bash
# Usage: compile_for_gpu.sh DEVICE VARIANT.cl
#        compile_for_gpu.sh DEVICE --version
# Compiles a source that vendor-choices wrote to VARIANT.s without a GPU, and prints what it takes.
# DEVICE is one of AMD's, such as gfx1100, or a name that Intel's ocloc knows, such as bmg. The
# compiler is installed on first use. --version prints what tells it from any other.
# Spilled and scratch bytes count for one work-item on AMD, and for one thread of `width` work-items
# on Intel. Scratch memory holds the spills, and the private arrays that are not in registers.
# `matrix` and `dots` count the instructions for matrix units and for dots of bytes.
set -euo pipefail

device=${1:?usage: $0 DEVICE VARIANT.cl}
source=${2:?usage: $0 DEVICE VARIANT.cl}
output=${source%.cl}
ci=$(dirname "$0")/../../.ci
hosts=${CLATCH_HOSTS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/clatch-hosts}

# Usage: field NAME FILE  The sum of a key's values in the compiler's notes, which are YAML.
field() {
    awk -v key="$1:" '$1 == key { sum += $2 } END { print sum + 0 }' "$2"
}

report() {
    printf 'registers %d width %d spilled %d scratch %d local %d matrix %d dots %d\n' "$@" \
        "$(grep -cE '\b(dpas|v_wmma_)' "$output.s")" "$(grep -cE '\b(dp4a|v_dot4)' "$output.s")"
}

install_amd() {
    "$ci/install-packages" clang-22 >&2
    "$ci/install-sid" "$hosts/sid-rocm" rocm-device-libs-21 >&2
    libraries=$hosts/sid-rocm/usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode
}

version_amd() {
    clang-22 --version
    cat "$libraries"/*.bc | sha256sum
}

# With the options that ROCm's runtime adds. Like it, clang takes waves of 32 where there are any.
compile_amd() {
    # shellcheck disable=SC2086 # The options are words.
    clang-22 -x cl -target amdgcn-amd-amdhsa -mcpu="$device" --rocm-device-lib-path="$libraries" \
        -O3 -D__OPENCL_VERSION__=200 -mllvm -amdgpu-prelink -mllvm -amdgpu-internalize-symbols \
        $options -S -o "$output.s" "$source"
    # Spilled scalar registers go to the lanes of a vector register, not to memory.
    report "$(field .vgpr_count "$output.s")" "$(field .wavefront_size "$output.s")" \
        $((4 * $(field .vgpr_spill_count "$output.s"))) \
        "$(field .private_segment_fixed_size "$output.s")" \
        "$(field .group_segment_fixed_size "$output.s")"
}

install_intel() {
    "$ci/install-sid" "$hosts/sid-ocloc" intel-ocloc libigc2 libigdfcl2 >&2
    ocloc=("$hosts/sid-ocloc/run" "$hosts"/sid-ocloc/usr/bin/ocloc-*)
}

version_intel() {
    basename -a "${ocloc[1]}" "$hosts"/sid-ocloc/usr/lib/*/libigc.so.*
}

compile_intel() {
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    "${ocloc[@]}" compile -device "$device" -file "$source" -options "$options" -out_dir "$work" \
        -output kernel -output_no_suffix >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
    "${ocloc[@]}" disasm -device "$device" -file "$work/kernel.bin" -dump "$work/parts" >"$work/log"
    # A program with constants gets a second, empty kernel that holds their symbols.
    local extra=Intel_Symbol_Table_Void_Program notes=$work/notes
    rm -f "$work/parts/.text.$extra.asm"
    cat "$work"/parts/.text.*.asm >"$output.s"
    awk -v extra=$extra '/^  - name:/ { skips = $3 == extra } !skips' "$work/parts/.ze_info" >"$notes"
    sed -n '/per_thread_memory_buffers:/,/^    [a-z]/p' "$notes" >"$work/buffers"
    report "$(field grf_count "$notes")" "$(field simd_size "$notes")" \
        "$(field spill_size "$notes")" "$(field size "$work/buffers")" "$(field slm_size "$notes")"
}

vendor=intel
[[ $device != gfx* ]] || vendor=amd
"install_$vendor"
if [[ $source == --version ]]; then
    "version_$vendor"
else
    options=$(sed -n '1s|^/\* Options: \(.*\) \*/$|\1|p' "$source")
    : "${options:?the first line of $source must be like /* Options: -cl-std=CL1.2 */}"
    "compile_$vendor"
fi
