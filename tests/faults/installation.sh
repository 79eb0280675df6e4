#!/bin/sh
# The command, laid out as in an installation, under an odd path, without its helper, and set-uid.
set -eu
built=${abs_top_builddir:?}/.libs
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root="$stage/it's \"é\" %s \$HOME"
mkdir -p "$root/bin" "$root/lib/clatch" "$stage/vendors"
cp "$built/clatch" "$root/bin"
cp "$built/libclatch.so.0" "$built/libclatch-loader.so.0" "$root/lib"
cp "$built/clatch-opencl.so" "$built/clatch-probe" "$root/lib/clatch"
export CLATCH_CACHE_DIR="$root/cache" OCL_ICD_VENDORS="$stage/vendors"
# Until they are installed, the files prefer the libraries of the build tree.
export LD_LIBRARY_PATH="$root/lib"

register() {
    cp "$built/fake-harmful.so" "$stage/$1"
    echo "$stage/$1" >"$stage/vendors/$1.icd"
}

# Usage: expect TEXT COMMAND...
expect() {
    text=$1
    shift
    if ! "$@" >"$stage/output" 2>&1 || ! grep -qF "$text" "$stage/output" ||
        grep -qF "must not reach the host" "$stage/output"; then
        cat "$stage/output"
        echo "FAIL: wanted success, and \"$text\""
        exit 1
    fi
}

register crash-on-load
expect "left out, because it crashed" "$root/bin/clatch" info
rm "$stage/vendors/crash-on-load.icd"
register good

: >"$root/lib/clatch/clatch-probe"
expect "drivers are opened untried" "$root/bin/clatch" info
rm "$root/lib/clatch/clatch-probe"
expect "drivers are opened untried" "$root/bin/clatch" info
expect 'platform "good": 1 usable device' "$root/bin/clatch" info

# A set-uid program finds libraries only by absolute paths, so this one is linked for the purpose.
cat >"$stage/guest.c" <<'END'
#include <clatch/clatch.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
int main(void)
{
    clatch_context *context;
    if (!getauxval(AT_SECURE))
        return 77;
    /* As sudo does. The helper then cannot tell that its variables are not to be trusted. */
    if (setregid(getegid(), getegid()))
        return 1;
    if (clatch_context_create(NULL, &context))
        return 1;
    printf("devices: %zu\n", clatch_context_device_count(context));
    clatch_context_release(context);
}
END
if [ "$(id -u)" != 0 ]; then
    echo "SKIP: only root can make a set-gid program of another group"
    [ "${CI-}" != true ] || exit 1
    exit 77
fi
mv "$root/lib" "$stage/lib"
cp "$built/clatch-probe" "$stage/lib/clatch"
# shellcheck disable=SC2086 # Both hold several words.
${CC:-cc} ${CFLAGS-} -I"${abs_top_srcdir:?}/include" "$stage/guest.c" -o "$stage/guest" \
    "$stage/lib/libclatch.so.0" -Wl,--disable-new-dtags,-rpath,"$stage/lib" \
    -Wl,--no-as-needed "$stage/lib/libclatch-loader.so.0"
chgrp 65534 "$stage/guest"
chmod g+s "$stage/guest"
rm -r "$stage/good.loads"
expect "devices:" env CLATCH_OPENCL_LIBRARY="$stage/good" OCL_ICD_FILENAMES="$stage/good" \
    OPENCL_VENDOR_PATH="$stage/vendors" OPENCL_LAYERS="$stage/good" \
    CLATCH_CACHE_DIR="$stage/their-cache" CLATCH_TRACE="$stage/their-trace" "$stage/guest"
for file in good.loads their-cache their-trace; do
    if [ -e "$stage/$file" ]; then
        echo "FAIL: a set-gid program obeyed a variable, and made $file"
        exit 1
    fi
done
