#!/usr/bin/env bash
# Help, the version and mistakes on the command line.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

run 0 clatch --version
has out '^clatch [0-9]+\.[0-9]+\.[0-9]+$'
for command in info check bench tune report; do
    run 0 clatch --help
    has out "^  $command "
    run 0 clatch "$command" --help
    has out "^Usage: clatch $command"
    has out '--device'
    has out '--json'
    lacks out '.{81}'
    lacks err .
    run_without_driver 3 clatch "$command" --device gpu --json
    json 'j["command"] == "'$command'"' '"gpu" in j["error"]' 'j["backend"] is None'
    has err 'gpu'
done
run 0 clatch help bench
has out '--size'

# Usage: refused MESSAGE ARGUMENT...
refused() {
    run 2 clatch "${@:2}"
    has err "$1"
    lacks out .
}
refused 'name a command'
refused "did you mean 'check'" chek
refused "unknown command 'frobnicate'$" frobnicate
refused "did you mean '--json'" info --jsno
refused "did you mean '--json'" info -json
refused '--json takes no value' info --json=1
refused '--device needs a value' info --device
refused 'info has no option --seed' info --seed 1
refused 'name a device with --device' info gpu
refused 'whole number' check --seed 1x
refused 'whole number' check --seed -1
refused 'whole number' check --seed 4294967296
refused 'small, medium or large' bench --size huge
refused "no case matches 'gemm.f65'" check add gemm.f65
refused "no case matches ''" bench ''
refused 'no kernel tier "turbo"; the CPU has portable' check --device cpu --tier turbo
refused "no tier 'wgmma'; its tiers are portable" check --device cpu --tier wgmma

run 0 clatch --json ' CHECK ' -d ' CPU ' --tier ' Portable ' --seed ' 7 ' -- ' Scale . F32 '
json 'j["tier"] == "portable" and j["seed"] == 7 and j["passed"] == 1'

run 0 clatch check --js --dev=cpu --seed=8 scale.f32
json 'j["seed"] == 8'
run 0 clatch check -dcpu --list scale.f32
refused "unknown option '--s'" check --s 1
refused '-d needs a value' info -d

run 4 bash -c 'clatch --help >/dev/full'
has err 'cannot write'
