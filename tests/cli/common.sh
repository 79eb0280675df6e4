# shellcheck shell=bash
# Runs a program as a user would, and asserts things about what it printed.
set -euo pipefail

build=${abs_top_builddir:-$PWD}
PATH=$build:$PATH
scratch=$(mktemp -d "$build/cli-test.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/no-drivers"
unset CLATCH_TIER

fail() {
    printf 'FAILED: %s\n  command: %s\n' "$1" "${last_command-}"
    tail -n 100 "$scratch/out" "$scratch/err"
    exit 1
}

skip() {
    echo "$1"
    [[ ${CI-} == true ]] && exit 1
    exit 77
}

command -v python3 >/dev/null || skip "python3 is needed to read JSON"

# Usage: run EXIT_CODE [VARIABLE=VALUE]... PROGRAM [ARGUMENT]...
run() {
    local code=0
    last_command=${*:2}
    env "${@:2}" >"$scratch/out" 2>"$scratch/err" </dev/null || code=$?
    ((code == $1)) || fail "the exit code is $code, not $1"
}

# Like run, on a machine where no OpenCL library can be opened.
run_without_driver() {
    run "$1" CLATCH_OPENCL_LIBRARY="$scratch/missing.so" "${@:2}"
}

# Like run, with standard error on a terminal of 40 columns.
run_on_terminal() {
    run "$1" python3 -c '
import contextlib, fcntl, os, struct, subprocess, sys, termios
screen, terminal = os.openpty()
fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 40, 0, 0))
child = subprocess.Popen(sys.argv[1:], stderr=terminal)
os.close(terminal)
with contextlib.suppress(OSError):
    while shown := os.read(screen, 4096):
        os.write(2, shown)
sys.exit(child.wait())' "${@:2}"
}

# Usage: has out|err REGEX
has() {
    grep -qaE -- "$2" "$scratch/$1" || fail "std$1 lacks /$2/"
}

lacks() {
    ! grep -qaE -- "$2" "$scratch/$1" || fail "std$1 has /$2/"
}

# Asserts that the output is strict JSON, and that each Python expression holds of that object, j.
json() {
    python3 -c '
import sys, json
j = json.loads(sys.stdin.buffer.read().decode("utf-8"), parse_constant=sys.exit)
for claim in sys.argv[1:]:
    if not eval(claim):
        sys.exit("untrue: " + claim)' \
        'j.keys() >= set("command version error device device_name backend tier".split())' \
        '"fallback_reason" in j' "$@" <"$scratch/out" || fail "the JSON is not as expected"
}
