#!/usr/bin/env bash
# clatch info without a driver, and with text that could break its output.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run_without_driver 0 clatch info --json
json 'j["backend"] == "cpu" and j["error"] is None' '"missing.so" in j["fallback_reason"]' \
    '[(d["id"], d["backend"], d["type"]) for d in j["devices"]] == [("cpu", "cpu", "cpu")]' \
    'j["devices"][0]["name"] == j["device_name"] and j["devices"][0]["memory_bytes"] > 0' \
    'j["devices"][0]["tiers"][0] == dict(name="portable", enabled=True, off_reason=None, trials=None)' \
    'j["devices"][0]["memory_kinds"] == [j["devices"][0]["default_memory"]] == ["host"]' \
    'any("missing.so" in s["subject"] and not s["succeeded"] for s in j["search"])'
run_without_driver 0 clatch info
has out '^cpu .*\(chosen\)$'
has out '^Fallback: .*missing\.so'
lacks out ' $'
lacks err .

# A vendor's driver may be found without being registered, so a device may remain.
run 0 OCL_ICD_VENDORS="$scratch/no-drivers" clatch info --json
json '(j["backend"] == "cpu") == bool(j["fallback_reason"])' 'j["search"]' \
    'not any("PoCL" in d["platform"] for d in j["devices"])'

run 0 clatch info --device cpu --tier portable --json
json 'j["fallback_reason"] is None and j["tier"] == "portable"' \
    'all(t["off_reason"] and not t["enabled"] for t in j["devices"][0]["tiers"][1:])'

# The list and the search are still there when the device is not.
run_without_driver 3 CLATCH_DEVICE=opencl:7 clatch info
has out '^cpu '
has out 'missing\.so'
lacks out 'chosen'
has err 'opencl:7'
run_without_driver 3 CLATCH_STRICT=1 clatch info --json
json 'j["error"] and j["device"] is None and j["devices"] and j["search"]'

# After the well-formed characters: a stray byte, an overlong form, a surrogate and a cut ending.
odd=$'a"b\\c%s%n\n\t\e[2J\xc2\x9b\xc3\xa9\xf0\x9f\x98\x80\xff\xc0\xaf\xed\xa0\x80\xe2\x82'
decoded='"a\"b\\c%s%n\n\t\x1b[2J\x9b\xe9\U0001f600" + 8 * "\ufffd"'
run 0 MOCK_NAME="$odd" clatch-mocked info --device cpu --json
json "j['devices'][0]['name'] == j['device_name'] == $decoded"
run 0 MOCK_NAME="$odd" clatch-mocked info --device cpu
has out $'^cpu  a"b\\\\c%s%n  \\?\\[2J\\?\\?\xc3\xa9\xf0\x9f\x98\x80\\?{8}  \\(chosen\\)$'
run_without_driver 3 clatch info --json --device "$odd"
json '"a\"b\\c%s%n" in j["error"]'
lacks err $'\e'
run 0 CLATCH_OPENCL_LIBRARY="$scratch/$odd" clatch info --json
json '"a\"b\\c%s%n" in j["fallback_reason"]'
