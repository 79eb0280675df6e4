#!/bin/sh
# Nothing links libOpenCL or any other outside library, and only the API is exported.
set -eu
cd "${abs_top_builddir:-.}/.libs"
status=0

# Usage: reject MESSAGE ALLOWED_PATTERN NAMES
reject() {
    if [ -z "$3" ] || echo "$3" | grep -vE "$2"; then
        echo "FAIL: $1"
        status=1
    fi
}

check_needs() {
    reject "$1 needs the libraries above, or could not be read" \
        "^(lib(c|m|dl|pthread|[a-z]*san|$2)\.so|ld-)" \
        "$(objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }')"
}

# Type A is the name of a symbol version.
check_exports() {
    reject "$1 exports the symbols above, or none" "$2" \
        "$(nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }')"
}

check_needs libclatch-loader.so c
check_needs libclatch.so clatch-loader
check_needs clatch-probe clatch-loader
check_needs clatch-compile clatch-loader
check_needs clatch-opencl.so clatch-loader
check_needs clatch 'clatch|clatch-loader'
check_exports libclatch-loader.so '^clatch_(cl|loader)_'
check_exports libclatch.so '^clatch_'
check_exports clatch-opencl.so '^clatch_plugin_entry$'
if [ -e libclatch-mlir.so ]; then
    check_needs libclatch-mlir.so 'clatch|clatch-loader'
    check_exports libclatch-mlir.so '^(m?gpu[A-Z]|clatch_mlir_)'
fi
exit $status
