#!/usr/bin/env bash
# clatch run, apart from any host. tests/hosts/llama/check.sh has the hosts.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
unset GGML_BACKEND_PATH
# In a build with AddressSanitizer, the preloaded library brings it into programs that have none.
export ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0

run 0 clatch run -- env
has out '^GGML_BACKEND_PATH=/.*/libggml-clatch.so$'
has out '^LD_PRELOAD=.*/clatch-ggml-preload.so$'
lacks err .
run 0 GGML_BACKEND_PATH=other.so clatch run --device gpu --tier portable env
has out '^GGML_BACKEND_PATH=other.so$'
has out '^CLATCH_DEVICE=gpu$'
has out '^CLATCH_TIER=portable$'

# All that follows the program is the program's, as it is.
run 0 clatch run printf '[%s]' --help -- ' a b ' ''
has out '^\[--help\]\[--\]\[ a b \]\[\]$'
run 7 clatch run -- sh -c 'exit 7'

run 2 clatch run --
has err 'name a program'
run 2 clatch run --json env
has err 'run has no option --json'
run 127 clatch run -- "$scratch/absent"
has err 'cannot run .*absent: No such file'
run 126 clatch run -- "$scratch"
has err 'cannot run'
