#!/bin/sh
# Automake has no wildcards, so this writes sources.am, in which a variable such as files_src_core_ops
# names the sources in that folder and below it. A main.c is left for its program to name, and
# the files of one system are in no list but that of their own folder.
set -eu
cd "$(dirname "$0")/.."

list=$(find src kernels -type f \( -name '[a-z]*.[ch]' -o -name '[a-z]*.cl' \) ! -name main.c |
    LC_ALL=C sort | awk -F / '{
        for (name = "files"; ++depth < NF;) {
            name = name "_" $depth
            if ($0 ~ "^src/base/os/.*/" && depth < 4)
                continue
            print name, (seen[name]++ ? "+=" : "="), $0
        }
        depth = 0
    }')
[ -f sources.am ] && [ "$list" = "$(cat sources.am)" ] || echo "$list" >sources.am
