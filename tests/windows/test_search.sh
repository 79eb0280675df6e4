#!/usr/bin/env bash
# The search for drivers, with mock drivers in the registry and where none may be taken from.
# shellcheck source=tests/windows/common.sh
source "$(dirname "$0")/common.sh"

vendors='HKLM\SOFTWARE\Khronos\OpenCL\Vendors'
unregister_all() {
    wine reg delete "$vendors" /f &>/dev/null || true
}
trap 'unregister_all; rm -rf "$scratch"' EXIT

# Usage: register NAME [VALUE]
register() {
    wine reg add "$vendors" /v "$1" /t REG_DWORD /d "${2-0}" /f >/dev/null
}

# Prints the path of a new mock driver.
driver() {
    cp "$build/.libs/fake-windows.dll" "$scratch/$1"
    windows_path "$scratch/$1"
}

# Usage: search [VARIABLE=VALUE]...
search() {
    run 0 CLATCH_CACHE_DIR="$scratch/cache" "$@" "${clatch[@]}" info --json
}

# Usage: step SUBJECT OUTCOME  Takes parts of both.
step() {
    json "any(r'$1' in s['subject'] and r'$2' in s['outcome'] for s in j['search'])"
}

# This reaches the ICD loader behind Wine's OpenCL.dll, which then has no platform.
export OCL_ICD_VENDORS=$scratch/no-drivers
search
json 'j["backend"] == "cpu" and "Install the graphics driver" in j["fallback_reason"]'
step "the registry" "no driver is registered here"
run 0 "${clatch[@]}" check add.f32
run 3 "${clatch[@]}" info --device gpu

# Nothing comes from the working folder or PATH, on a machine that lacks OpenCL.dll.
mkdir "$scratch/planted"
for name in OpenCL.dll bare.dll clatch-opencl.dll libclatch-loader-0.dll clatch-probe.exe; do
    driver "planted/$name" >/dev/null
done
register bare.dll
register '.\bare.dll'
(
    cd "$scratch/planted"
    export WINEPATH=$scratch/planted
    search WINEDLLOVERRIDES=opencl=n
    json 'j["backend"] == "cpu" and "No OpenCL library was found" in j["fallback_reason"]'
    step 'bare.dll (from HKLM' 'system32\bare.dll: there is no such file'
    step Vendors 'depends on the working folder'
    run 0 env -u OCL_ICD_VENDORS "${clatch[@]}" check --device opencl add.f32.odd
)
! compgen -G "$scratch/planted/*.loads" || fail "a library of the working folder was loaded"
unregister_all

register "$(driver "хороший 好.dll")"
register "$(driver off.dll)" 1
search
step 'platform "хороший 好.dll"' "1 usable device"
json 'not any("off.dll" in s["subject"] for s in j["search"])'
# The helper loads it once, and each host once. After a change, the helper does again.
search
[[ $(<"$scratch/хороший 好.dll.loads") == ... ]] || fail "the verdict was not remembered"
touch --date=yesterday "$scratch/хороший 好.dll"
search
[[ $(<"$scratch/хороший 好.dll.loads") == ..... ]] || fail "the verdict outlived the file"

search OCL_ICD_FILENAMES="$(driver a.dll);$(driver b.dll)"
step 'platform "a.dll"' usable
step 'platform "b.dll"' usable
search CLATCH_OPENCL_LIBRARY="$(driver named.dll)"
step 'platform "named.dll"' usable
lacks out хороший
search CLATCH_OPENCL_LIBRARY=kernel32.dll
step kernel32.dll "is not an OpenCL library"
cp "$CLATCH_TEST_BIN/libclatch-onnxruntime.dll" "$scratch/needy.dll"
sed -i 's/libclatch-0\.dll/libmissing0.dll/' "$scratch/needy.dll"
search CLATCH_OPENCL_LIBRARY="$scratch/needy.dll"
step needy.dll "a library that it needs is missing"

for harm in "crash-on-platforms:crashed (exception 0xC0000005)" "exit-on-load:exited with status 0" \
    "exit-on-devices:exited with status 0" "hang-on-load:did not answer" "hang-on-devices:did not answer"; do
    unregister_all
    register "$(driver "${harm%%:*}.dll")"
    register "$(driver good.dll)"
    search CLATCH_PROBE_SECONDS=20
    step "${harm%%:*}.dll" "left out, because it ${harm#*:}"
    step OpenCL.dll "not opened, as it would open a harmful driver"
    step 'platform "good.dll"' usable
    lacks out 'must not reach'
done
