#!/bin/sh
# Usage: linkage.sh FOLDER
# The files for Windows need only each other and what comes with the system, and export only the API.
set -eu
cd "$1"
status=0

# Usage: check FILE SED_SCRIPT ALLOWED_PATTERN COMPLAINT
check() {
    names=$(x86_64-w64-mingw32-objdump -p "$1" | sed -n "$2")
    if [ -z "$names" ] || echo "$names" | grep -viE "$3"; then
        echo "FAIL: $1 $4"
        status=1
    fi
}

check_needs() {
    check "$1" 's/.*DLL Name: //p' "^(advapi32|cfgmgr32|kernel32|msvcrt${2:+|$2})\.dll$" \
        "needs the libraries above, or could not be read"
}

check_exports() {
    check "$1" '/Name Pointer\] Table/,/^$/s/^\s*\[ *[0-9]*\].* //p' "$2" \
        "exports the symbols above, or none"
}

check_needs libclatch-loader-0.dll
check_needs libggml-clatch.dll
for file in libclatch-0.dll clatch-opencl.dll clatch-probe.exe clatch-compile.exe; do
    check_needs $file libclatch-loader-0
done
check_needs clatch.exe libclatch-0
check_needs libclatch-onnxruntime.dll libclatch-0
check_exports libclatch-loader-0.dll '^clatch_(cl|loader)_'
check_exports libclatch-0.dll '^clatch_'
check_exports clatch-opencl.dll '^clatch_plugin_entry$'
check_exports libggml-clatch.dll '^(clatch_|ggml_backend_(init|score)$)'
check_exports libclatch-onnxruntime.dll '^(CreateEpFactories|ReleaseEpFactory)$'
exit $status
