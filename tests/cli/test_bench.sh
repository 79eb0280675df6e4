#!/usr/bin/env bash
# The figures of clatch bench agree with each other. Their values are not tested.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run 0 clatch bench --device cpu --size small --json rms_norm gemm.f32.small
json '[c["name"] for c in j["cases"]] == [
        "copy.f32.large", "rms_norm.f32.rows", "gemm.f32.nn", "gemm.f32.nt", "gemm.f32.small"]' \
    '[(c["name"], c["unit"]) for c in j["ceilings"]] == [("copy", "B/s"), ("gemm.f32", "FLOP/s")]' \
    'all(0 < c["fastest_seconds"] <= c["seconds"] <= c["slowest_seconds"] for c in j["cases"])' \
    'all(c["passed"] and c["rounds"] >= 3 for c in j["cases"])' \
    'all(c["copies"] * c["bytes_per_second"] * c["seconds"] > 2**26 - 1 for c in j["cases"])' \
    'round((c := j["cases"][1])["bytes_per_second"] * c["seconds"]) == 4 * 3072 * (2 * 384 + 1)' \
    'round((c := j["cases"][4])["flops_per_second"] * c["seconds"]) == 2 * 50 * 1024 * 768' \
    'j["ceilings"][1]["value"] == max(c["flops_per_second"] for c in j["cases"][2:4])' \
    'abs(c["share_of_ceiling"] * j["ceilings"][1]["value"] / c["flops_per_second"] - 1) < 1e-9'
lacks err .

run_on_terminal 0 clatch bench --device cpu --size small copy
has out '^copy\.f32\.large +2048x4096 +[0-9.]+ .?s +[0-9.]+ .B/s +100% +copy$'
has err '0/1 copy'

# A wrong result gets no time.
run 1 MOCK_FAULT=imprecise clatch-mocked bench --device cpu --json tiny
json 'j["failed"] == 1 and j["cases"][0]["seconds"] is None'
run 1 MOCK_FAULT=unwritten clatch-mocked bench --device cpu tiny
has out '^FAILED add\.f32\.tiny: .*not written'
