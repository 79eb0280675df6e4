#!/usr/bin/env bash
# Usage: imports.sh FILE...
# Fails if files that were linked with glibc take anything from it that bionic lacks at API 28.
set -euo pipefail
here=$(dirname "$0")

# glibc's headers and start-up code bring these, where bionic's bring others.
own='^(__ctype_\w+_loc|__environ|__errno_location|__libc_start_main|__stack_chk_\w+|__tls_get_addr)$'
# bionic has all of ISO C but one function.
iso_c=$(printf '#include <%s.h>\n' ctype fenv inttypes locale math signal stdio stdlib string time |
    gcc -std=c11 -E -P -x c - | grep -oE '\b[a-z_]\w+' | grep -vxE 'timespec_get|__\w+')
known=$(echo "$iso_c" && grep -v '^#' "$here/bionic-28.txt" | tr ' ' '\n')
imports=$(nm --dynamic --undefined-only "$@" | sed -nE 's/.* (__isoc[0-9]+_)?(\w+)@GLIBC.*/\2/p' | sort -u)
[[ $imports == *dlopen* ]] || { echo "The imports could not be read." && exit 1; }
if grep -vE "$own" <<<"$imports" | grep -vxFf <(echo "$known"); then
    echo "If bionic has the above at API 28, add them to tests/android/bionic-28.txt."
    exit 1
fi

if grep -rnE '"[^"]*%m' "$here/../../src" --include='*.[ch]'; then
    echo "bionic's printf has %m only from API 29."
    exit 1
fi
