"""The manual's lines for llama-cpp-python, and the command, each time in a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import clatch.ggml
import pytest
from conftest import missing

MANUAL = (Path(__file__).parents[3] / "docs/ggml-hosts.md").read_text()
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL).group(1)
COMMAND = Path(sys.executable).with_name("clatch")


@pytest.fixture
def run(tmp_path, opencl):
    if "LLAMA_HOST" not in os.environ:
        missing("llama.cpp")
    host = Path(os.environ["LLAMA_HOST"])
    (tmp_path / "model.gguf").symlink_to(host / "smollm2-f16.gguf")
    usual = {
        "LLAMA_CPP_LIB_PATH": str(host / "build/bin"),
        "CLATCH_DEVICE": "opencl",
        "CLATCH_STRICT": "1",
        "OMP_WAIT_POLICY": "passive",
    }

    def run(*parts, **variables):
        done = subprocess.run(
            [sys.executable, "-c", "\n".join(parts)],
            cwd=tmp_path,
            env=os.environ | usual | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-2000:]
        return done

    return run


@pytest.mark.parametrize("before", ["", "import _pywhispercpp"], ids=["alone", "beside whisper"])
def test_the_example_runs_on_the_device(run, before):
    done = run(before, EXAMPLE, "print(clatch.ggml.register())")
    assert "Paris" in done.stdout and "['Clatch0']" in done.stdout
    assert "layer   0 assigned to device Clatch0" in done.stderr
    assert " splits = 2," in done.stderr


def test_without_a_driver_the_example_runs_on_the_cpu(run):
    variables = {"CLATCH_DEVICE": "auto", "CLATCH_STRICT": "", "CLATCH_OPENCL_LIBRARY": "absent.so"}
    done = run(EXAMPLE, "print(clatch.ggml.register())", **variables)
    assert "Paris" in done.stdout and "[]" in done.stdout
    assert re.search("offering no device: .*absent.so", done.stderr)


def test_a_second_copy_of_ggml_is_refused(run):
    done = run(
        "import ctypes, clatch.ggml, _pywhispercpp",
        "assert clatch.ggml.register() == ['Clatch0']",
        "whisper = ctypes.CDLL(_pywhispercpp.__file__)",
        "assert not whisper.ggml_backend_load(clatch.ggml.library_path().encode())",
    )
    assert "this process has another copy of ggml" in done.stderr


def test_the_command_puts_the_adapter_in_place():
    script = 'test -f "$LD_PRELOAD" && realpath "$GGML_BACKEND_PATH"; exit 7'
    done = subprocess.run([COMMAND, "run", "sh", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (7, "")
    assert Path(done.stdout.strip()).samefile(clatch.ggml.library_path())
