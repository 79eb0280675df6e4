#!/usr/bin/env bash
# The command and the example on a real OpenCL driver.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

clatch info --device opencl || skip "there is no OpenCL device"

run 0 clatch info --device opencl --json
json 'j["backend"] == "opencl" and j["fallback_reason"] is None' \
    '(d := next(d for d in j["devices"] if d["id"] == j["device"]))["name"] == j["device_name"]' \
    'd["tiers"][0] == dict(name="portable", enabled=True, off_reason=None, trials=None)' \
    'j["devices"][-1]["id"] == "cpu" and any(s["succeeded"] for s in j["search"])'

run 0 clatch check --device opencl --tier portable --json add.f32.odd rms_norm.f32 gemm.f32.nt
json 'j["backend"] == "opencl" and j["reference"] == "cpu" and j["tier"] == "portable"' \
    'j["passed"] == 3 and j["failed"] == 0'

run 0 clatch bench --device opencl --json tiny
json 'j["backend"] == "opencl" and j["cases"][0]["passed"] and j["cases"][0]["seconds"] > 0'

run 0 CLATCH_STRICT=1 CLATCH_DEVICE=opencl clatch-example "$build/.libs/libclatch.so"
has out '^opencl:0 +[0-9.e-]+ +ok '
has out '^cpu +[0-9.e-]+ +ok '
