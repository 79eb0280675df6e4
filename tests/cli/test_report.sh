#!/usr/bin/env bash
# clatch report writes one file that can be shown to anyone.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"
cd "$scratch"

run 0 clatch report --device cpu --size small tiny softmax
has out '^[0-9]+ of [0-9]+ cases passed. The report is in clatch-report.json.$'
cp clatch-report.json first.json
run 0 cat clatch-report.json
json 'j["command"] == "report" and j["properties"]["id"] == "cpu" and j["properties"]["tiers"]' \
    'j["check"]["passed"] > 0 and all("softmax" in c["name"] for c in j["check"]["cases"])' \
    'any(c["name"] == "add.f32.tiny" and c["seconds"] > 0 for c in j["bench"]["cases"])' \
    'j["bench"]["size"] == "small" and j["gave_way_at_end"] == []'

run 2 clatch report --device cpu tiny
has err 'clatch-report.json exists; .* --output'
cmp clatch-report.json first.json || fail "an earlier report was changed"
run 4 clatch report --device cpu --output missing/report.json tiny
has err 'cannot write missing/report.json'
run 2 clatch report --output none.json no-such-case
[[ ! -e none.json ]] || fail "a refused command left a file"

run 1 MOCK_FAULT=imprecise clatch-mocked report --device cpu --json --output 'a b.json' tiny
json 'j["file"] == "a b.json" and j["failed"] == 1'
run 0 cat 'a b.json'
json 'j["bench"]["failed"] == 1 and j["bench"]["cases"][0]["failure"]'

# The reason for a fallback names the library, and so the user's folders.
run 0 CLATCH_OPENCL_LIBRARY="$scratch/Ada Byron King/driver.so" clatch report --json --output private.json tiny
json '"Ada Byron King" in j["fallback_reason"]'
run 0 cat private.json
json '"<path>" in j["fallback_reason"]'
lacks out 'Ada|Byron|King|cli-test'
