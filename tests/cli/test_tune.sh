#!/usr/bin/env bash
# clatch tune on the CPU device, and on a scripted search.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run 0 clatch tune --device cpu
has out 'nothing to tune'
run 0 clatch tune --device cpu --json
json 'j["winners"] == j["rejected"] == [] and j["candidates"] == 0 and not j["interrupted"]'

run 0 clatch-mocked tune --device cpu
has out '^Rejected: +gemm, 8x"8": wrong result$'
has out '^gemm +128x64 +1\.00 ms +4\.00 ms +4\.00 x$'
has out '^gemv +256 +20\.0 us +20\.0 us +1\.00 x$'
has out 'tried: 4\. Rejected: 1\. Winners stored: 2\.'
lacks err .

run_on_terminal 0 clatch-mocked tune --device cpu --json
has err '3/4 gemm'
json 'j["winners"][0] == dict(problem="gemm", candidate="128x64", seconds=1e-3,
                              default_seconds=4e-3)' \
    'j["rejected"] == [dict(problem="gemm", candidate="8x\"8\"", reason="wrong result")]'

run 130 MOCK_FAULT=interrupt clatch-mocked tune --device cpu --json
json 'j["interrupted"] and [w["problem"] for w in j["winners"]] == ["gemm"]'
run 130 MOCK_FAULT=interrupt clatch-mocked tune --device cpu
has out '^Interrupted\..*Winners stored: 1\.'

run 4 MOCK_FAULT=refused clatch-mocked tune --device cpu --json
json 'j["error"] and len(j["winners"]) == 1'
has err 'clatch_device_tune'
