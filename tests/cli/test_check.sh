#!/usr/bin/env bash
# clatch check on the CPU device, sound and with planted faults.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run_without_driver 0 clatch check --json
json 'j["reference"] == "self" and j["fallback_reason"]' \
    'j["failed"] == 0 and j["passed"] == len({c["name"] for c in j["cases"]}) >= 200' \
    'all(c["passed"] and c["max_error"] <= c["tolerance"] for c in j["cases"])'
lacks err .
run_without_driver 3 CLATCH_STRICT=1 clatch check

# Every op in the headers has a case. Those of ops are these, and what ops.h includes.
headers=$(dirname "$0")/../../include/clatch
mapfile -t op_headers < <(sed -nE "/stream|tensor/d; s|^#include <clatch(/.*)>|$headers\\1|p" "$headers/ops.h")
run 0 clatch check --list
while read -r op; do
    has out "^$op\."
done < <(
    sed -nE 's/^ *X\(CLATCH_OP_[^"]*"([a-z0-9_]+)".*/\1/p' "$headers/op_list.h"
    sed -nE 's/^ *CLATCH_REDUCE_([A-Z0-9]+) =.*/\L\1/p' "$headers/reduce.h"
    sed -nE '/_(unary|binary|elementwise|reduce)\(/d; s/.* clatch_(\w+)\(clatch_stream.*/\1/p' \
        "$headers"/{einsum,fourier,image,ops,sampling}.h "${op_headers[@]}"
)
for type in bool {i,u}{8,16,32,64} f16 bf16 f32 f64; do
    has out "\.$type\."
done

run 0 MOCK_FAULT=no_f64 clatch-mocked check --device cpu --json sum
json 'j["skipped"] == 1 and [c["name"] for c in j["cases"]] == ["sum.f32.rows", "sum.i32.rows"]'
run 0 MOCK_FAULT=no_f64 clatch-mocked check --device cpu sum
has out 'no f64, so 1 more did not run'

run 0 clatch check --list --json rope.f16 'gemv.q?_k.exact'
json '[c["name"] for c in j["cases"]] == ["rope.f16.partial_halves"] + [
    f"gemv.q{bits}_K.exact" for bits in range(2, 7)]'

run 0 clatch check --device cpu scale
has out '^scale\.f32\.odd .* ok$'
has out 'compared with itself'

# Usage: caught FAULT CASE MESSAGE
caught() {
    run 1 MOCK_FAULT="$1" clatch-mocked check --device cpu "$2" scale
    has out "^FAILED $2: .*$3"
    has out '^1 of 2 passed'
}
caught unwritten add.f32.odd 'element 0 .*not written'
caught unwritten add.f32.in_place 'on the CPU'
caught imprecise add.f32.odd 'on the CPU'
caught last_element add.f32.odd 'element 38146 is 100,'
caught before add.f32.odd 'outside the output'
caught after add.f32.odd 'outside the output'
caught between_rows multiply.f32.views 'outside the output'
caught unwritten bitwise_xor.i32.odd 'is -1, and .* on the CPU'
caught unwritten less.f32.odd 'is 255, and 0 on the CPU'
caught refused add.f32.odd 'NULL'
run 1 MOCK_FAULT=unwritten clatch-mocked check --device cpu --json add.f32.odd
json 'j["failed"] == 1 and j["cases"][0]["failure"] and j["cases"][0]["max_error"] is None'

# The message quotes a value, which shows that the seed alone decides the inputs.
message_for_seed() {
    run 1 MOCK_FAULT=last_element clatch-mocked check --device cpu --seed "$1" add.f32.odd
    grep '^FAILED' "$scratch/out"
}
first=$(message_for_seed 5)
[[ $first == "$(message_for_seed 5)" ]] || fail "one seed gave two sets of inputs"
[[ $first != "$(message_for_seed 6)" ]] || fail "two seeds gave the same inputs"

run_on_terminal 0 clatch check --device cpu --json rms_norm
json 'j["passed"] == 2'
has err '\[#{10}\.{10}\] 1/2 rms_norm'
lacks err $'[^\r]{43}'
has err $'\r\e\\[K$'
