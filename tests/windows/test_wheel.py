"""The wheel's command, and its adapters in their hosts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import clatch.onnxruntime
import numpy
import onnx
import onnxruntime

MODEL = """<ir_version: 10, opset_import: ["" : 17]>
    g (float[N, 8] x, float[8, 4] w) => (float[N, 4] y) { p = MatMul(x, w) y = Relu(p) }"""
GENERATE = """
import sys, clatch.ggml, llama_cpp
print(*clatch.ggml.register())
model = llama_cpp.Llama(sys.argv[1], n_gpu_layers=-1, n_ctx=256)
print(model("The capital of France is", max_tokens=1, temperature=0)["choices"][0]["text"])
"""


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        # ggml logs paths in the code page.
        errors="replace",
    )


def test_the_command_gets_its_arguments_and_gives_its_status():
    done = python("-m", "clatch", "info", "--json", "--device", 'no "such" 设备')
    assert done.returncode == 3
    assert 'no "such" 设备' in json.loads(done.stdout)["error"]


def test_without_a_driver_tensors_are_on_the_cpu():
    script = "import clatch; x = clatch.ones(3) * 2; print(x.device.id, float(clatch.sum(x)))"
    done = python("-c", script, CLATCH_OPENCL_LIBRARY="absent.dll")
    assert done.stdout.split() == ["cpu", "6.0"], done.stderr


def test_llama_cpp_python_runs_a_model_on_the_device():
    host = Path(os.environ["LLAMA_HOST"])
    done = python(
        "-c",
        GENERATE,
        str(host / "smollm2-f16.gguf"),
        LLAMA_CPP_LIB_PATH=str(host / "windows/bin"),
        CLATCH_DEVICE="opencl",
        CLATCH_STRICT="1",
    )
    assert done.stdout.split() == ["Clatch0", "Paris"], done.stderr[-2000:]
    assert "Clatch0 compute buffer size" in done.stderr


def test_onnxruntime_runs_a_model_on_the_device():
    options = clatch.onnxruntime.register(device="opencl")
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    model = onnx.parser.parse_model(MODEL).SerializeToString()
    session = onnxruntime.InferenceSession(model, options)
    assert session.get_providers()[0] == clatch.onnxruntime.PROVIDER
    w = numpy.arange(-16, 16, dtype="f").reshape(8, 4)
    for rows in 2, 5, 3:
        x = numpy.arange(8 * rows, dtype="f").reshape(rows, 8) - 9
        (y,) = session.run(None, {"x": x, "w": w})
        numpy.testing.assert_array_equal(y, numpy.maximum(x @ w, 0))
