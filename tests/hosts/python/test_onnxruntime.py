"""The manual's lines for ONNX Runtime, each time in a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

MODEL = """<ir_version: 10, opset_import: ["" : 17]>
    g (float[N] x) => (float[N] y) { y = Neg(x) }"""


def example_in(page):
    text = (Path(__file__).parents[3] / page).read_text()
    return re.search(r"```python\n(.*?)```", text, re.DOTALL).group(1)


@pytest.fixture
def run(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "model.onnx")

    def run(*parts, **variables):
        script = "\n".join(["import numpy; inputs = dict(x=numpy.ones(2, 'f'))", *parts])
        return subprocess.run(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )

    return run


def test_the_example_runs_on_the_device(run, opencl):
    done = run(
        example_in("README.md"),
        "clatch.onnxruntime.register(device='cpu'); print(outputs[0], session.get_providers()[0])",
        CLATCH_DEVICE="opencl",
        CLATCH_LOG="debug",
    )
    assert done.stdout == "[-1. -1.] ClatchExecutionProvider\n"
    assert "map negative" in done.stderr


def test_the_example_runs_without_a_driver(run):
    done = run(
        example_in("README.md"),
        "print(outputs[0], session.get_providers()); clatch.onnxruntime.register(device='gpu')",
        CLATCH_OPENCL_LIBRARY="/no/such/library.so",
    )
    assert done.stdout == "[-1. -1.] ['CPUExecutionProvider']\n"
    assert "clatch.NoDeviceError" in done.stderr


def test_strict_mode_needs_a_device_to_be_named(run, opencl):
    done = run(
        "import clatch.onnxruntime",
        "clatch.onnxruntime.register(device='opencl'); print('named')",
        "clatch.onnxruntime.register()",
        CLATCH_DEVICE="auto",
        CLATCH_OPENCL_LIBRARY="libpocl.so.2",
        CLATCH_STRICT="1",
    )
    assert done.stdout == "named\n"
    assert "clatch.NoDeviceError" in done.stderr and "strict mode" in done.stderr


def test_the_steps_by_hand_choose_a_device(run, opencl):
    done = run(
        "import clatch.onnxruntime, onnxruntime",
        "path, options = clatch.onnxruntime.library_path(), onnxruntime.SessionOptions()",
        example_in("docs/onnxruntime.md"),
        "session = onnxruntime.InferenceSession('model.onnx', options)",
        "print(session.run(None, inputs)[0])",
        CLATCH_LOG="debug",
    )
    assert done.stdout == "[-1. -1.]\n"
    assert "map negative" in done.stderr


@pytest.mark.parametrize(
    ("variables", "is_on_device"),
    [
        ({"CLATCH_DEVICE": "opencl"}, True),
        ({"CLATCH_OPENCL_LIBRARY": "/no/such/library.so"}, False),
    ],
)
def test_an_output_of_unknown_shape_is_fed_back(run, opencl, tmp_path, variables, is_on_device):
    growing = MODEL.replace("float[N] y", "float[M] y").replace(
        "y = Neg(x)", "n = Neg(x) y = Concat<axis = 0>(x, n)"
    )
    onnx.save(onnx.parser.parse_model(growing), tmp_path / "model.onnx")
    done = run(
        "inputs = dict(x=numpy.arange(1, 5, dtype='f')[::2])",
        example_in("docs/python.md"),
        "print(state.device_name() != 'cpu', state.shape(), state.numpy()[-4:], inputs['x'])",
        **variables,
    )
    assert done.stdout == f"{is_on_device} [16] [ 1.  3. -1. -3.] [1. 3.]\n", done.stderr


def test_options_serve_several_sessions_on_one_device(run, opencl):
    done = run(
        "from clatch.onnxruntime import register, session",
        "import onnxruntime",
        "own, model = onnxruntime.SessionOptions(), open('model.onnx', 'rb').read()",
        "for options, device in (own, 'cpu'), (own, 'cpu'), (own, None), (register(), None):",
        "    made = session(model, options, device=device)",
        "    print(made.get_providers()[0], made.run(None, inputs)[0])",
        "session(model, own, device='opencl')",
        CLATCH_DEVICE="opencl",
    )
    assert done.stdout == "ClatchExecutionProvider [-1. -1.]\n" * 4
    assert "ValueError: the options are for device='cpu'" in done.stderr


def test_a_session_fails_where_the_host_would_move_to_the_cpu(run, opencl):
    done = run(
        "import clatch.onnxruntime",
        "clatch.onnxruntime.session('model.onnx', device='no such device')",
        CLATCH_DEVICE="opencl",
    )
    assert done.returncode and 'no device answers to "no such device"' in done.stderr
