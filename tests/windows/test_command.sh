#!/usr/bin/env bash
# The command, its cache and its traces, with paths in other scripts.
# shellcheck source=tests/windows/common.sh
source "$(dirname "$0")/common.sh"

run 0 "${clatch[@]}" info --device opencl --json
json 'j["backend"] == "opencl" and j["search"][0]["subject"] == "OpenCL.dll"' \
    'j["search"][-1]["subject"].endswith("данные 模型\\bin\\clatch-opencl.dll")' \
    'not any("untried" in s["outcome"] for s in j["search"])' \
    'j["devices"][-1]["name"] != "CPU" and j["devices"][-1]["memory_bytes"] > 0'
lacks out $'\r'
compgen -G "$WINEPREFIX/drive_c/users/*/AppData/Local/clatch/drivers/*.bin" ||
    fail "the cache is not in the system's folder"

run 0 "${clatch[@]}" check --device cpu --json
json 'j["passed"] > 100 and j["failed"] == 0'

cases=(add.f32.odd 'rms_no?m.f32' 'gemm.f32.n*')
run 0 CLATCH_CACHE_DIR="$scratch/кэш 缓存" CLATCH_TRACE="$scratch/след 跟踪.json" \
    "${clatch[@]}" check --device opencl --json "${cases[@]}"
json 'j["backend"] == "opencl" and j["passed"] >= 3 and j["failed"] == 0'
python3 -c 'import json, sys; assert any(e["ph"] == "X" for e in json.load(open(sys.argv[1])))' \
    "$scratch/след 跟踪.json" || fail "the trace is not as expected"
# A second run finds every program, and so replaces none.
programs=$(stat --format=%i "$scratch/кэш 缓存/programs/"*.bin)
run 0 CLATCH_CACHE_DIR="$scratch/кэш 缓存" "${clatch[@]}" check --device opencl "${cases[@]}"
[[ $programs == "$(stat --format=%i "$scratch/кэш 缓存/programs/"*.bin)" ]] || fail "the cache was not used"

# Only NVIDIA's driver is given helpers, so the orders are made here, of the keys in the cache.
run 0 python3 -c '
import pathlib, struct, subprocess, sys
orders = b""
for path in pathlib.Path(sys.argv[1]).iterdir():
    entry = path.read_bytes()
    key = entry[struct.unpack("<Q", entry[-24:-16])[0]:-24]
    orders += struct.pack("<Q", 1 + len(key)) + b"\0" + key
subprocess.run(sys.argv[2:], input=orders + bytes(8), check=True)' "$scratch/кэш 缓存/programs" \
    wine "$CLATCH_TEST_BIN/clatch-compile.exe" OpenCL.dll 0 "$(windows_path "$scratch/заказ 订单")"
[[ $(ls "$scratch/кэш 缓存/programs") == "$(ls "$scratch/заказ 订单/programs")" ]] ||
    fail "the helper did not compile what it was given"

run 3 "${clatch[@]}" info --device "счёты 算盘"
has err 'счёты 算盘'
run 4 CLATCH_TRACE="$scratch/missing/trace.json" "${clatch[@]}" check --device cpu add.f32
has err 'missing/trace\.json.*No such file'

echo=$build/tests/windows/.libs/echo
# shellcheck disable=SC2016
run 6 "${clatch[@]}" run --device gpu "$echo" '$GGML_BACKEND_PATH' '$CLATCH_DEVICE' '' "a \"b\" \\" '模型 &' --help
has out '^\[Z:.*данные 模型\\bin\\libggml-clatch\.dll\]\[gpu\]\[\]\[a "b" \\\]\[模型 &\]\[--help\]$'
run 4 GGML_BACKEND_PATH=other.dll "${clatch[@]}" run "$echo"
has err 'GGML_BACKEND_PATH names another backend'
run 127 "${clatch[@]}" run "$scratch/absent"
has err 'cannot run .*absent: No such file'
echo 'echo batch' >"$scratch/script.bat"
run 126 "${clatch[@]}" run "$scratch/script.bat"
lacks out batch
