"""What depends on a process's variables and drivers, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sessions import LIBRARIES

PRELUDE = """
import json, numpy, onnxruntime, sessions
from sessions import *
onnxruntime.register_execution_provider_library(PROVIDER, str(LIBRARY))
model = parse("g (float[N] x) => (float[N] y) { y = Neg(x) }")
"""
REPORT = """
offered = [device.ep_metadata["id"] for device in offered_devices()]
session = on_clatch(model, alone=False, **{options}) if offered else on_host(model)
assert session.run(None, {{"x": numpy.ones(2, "f")}})[0].tolist() == [-1, -1]
print(json.dumps([offered, bool(offered and groups_of(session))]))
"""


def run(script, **variables):
    environment = {**os.environ, "CLATCH_DEVICE": "auto", "CLATCH_STRICT": "0", **variables}
    command = [sys.executable, "-B", "-c", PRELUDE + script]
    return subprocess.run(
        command, cwd=Path(__file__).parent, env=environment, capture_output=True, text=True
    )


def report(options=None, **variables):
    """The ids of the offered devices, whether Clatch ran the model, and what was logged."""
    done = run(REPORT.format(options=options or {}), **variables)
    assert done.returncode == 0, done.stderr
    return *json.loads(done.stdout), done.stderr


def test_without_a_driver_the_cpu_provider_runs():
    offered, ran, log = report(CLATCH_OPENCL_LIBRARY="/no/such/library.so")
    assert (offered, ran) == ([], False)
    assert "Clatch offers no device" in log and "/no/such/library.so" in log


def test_cpu_switches_the_provider_off():
    assert report(CLATCH_DEVICE="cpu") == ([], False, "")


def test_a_cpu_driver_is_used_only_when_asked_for():
    only_pocl = {"CLATCH_OPENCL_LIBRARY": "libpocl.so.2"}
    offered, ran, log = report(**only_pocl)
    assert (offered, ran) == (["opencl:0"], False)
    assert "CLATCH_DEVICE=opencl" in log
    assert report({"device": "opencl"}, **only_pocl) == (["opencl:0"], True, "")


@pytest.mark.parametrize(("options", "used"), [({}, 1), ({"device": "opencl:0"}, 0)])
def test_the_variable_and_the_option_choose_the_device(options, used):
    script = f"""
options = onnxruntime.SessionOptions()
options.log_severity_level = 1
options.add_provider_for_devices(offered_devices(), {options})
open_session(model, options)"""
    done = run(
        script,
        CLATCH_DEVICE="opencl:1",
        CLATCH_OPENCL_LIBRARY="libpocl.so.2",
        POCL_DEVICES="pthread pthread",
    )
    assert f"Clatch runs on opencl:{used}" in done.stderr


def test_a_missing_device_is_an_error():
    done = run("", CLATCH_DEVICE="abacus")
    assert done.returncode == 1 and "abacus" in done.stderr


def test_strict_mode_waits_for_the_option():
    variables = {"CLATCH_OPENCL_LIBRARY": "libpocl.so.2", "CLATCH_STRICT": "1"}
    assert report({"device": "opencl"}, **variables) == (["opencl:0"], True, "")
    done = run("on_clatch(model, alone=False)", **variables)
    assert done.returncode == 1 and "strict mode forbids" in done.stderr


def test_a_forked_child_is_told_why_it_cannot_run():
    done = run(
        """
import os
session, feeds = on_clatch(model), {"x": numpy.ones(2, "f")}
session.run(None, feeds)
if not os.fork():
    try:
        session.run(None, feeds)
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
os.wait()""",
        CLATCH_DEVICE="opencl",
    )
    assert "fork" in done.stdout


def test_registering_again_and_exiting_with_live_objects():
    done = run(
        """
for _ in range(3):
    onnxruntime.unregister_execution_provider_library(PROVIDER)
    onnxruntime.register_execution_provider_library(PROVIDER, str(LIBRARY))
session = on_clatch(model)
vendor = offered_devices()[0].device.vendor_id
x = onnxruntime.OrtValue.ortvalue_from_numpy(numpy.ones(2, "f"), "gpu", 0, vendor)
assert session.run_with_ort_values(None, {"x": x})[0].numpy().tolist() == [-1, -1]""",
        CLATCH_DEVICE="opencl",
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_memory_stays_flat_over_runs_of_varying_shape():
    """PoCL's device memory is the process's. Keeping each shape's tensors would take 4 GB."""
    done = run(
        """
import resource
session, rng = on_clatch(model), numpy.random.default_rng(0)
x = numpy.ones(1 << 20, "f")
def peak_after(runs):
    for length in rng.integers(1, len(x), runs):
        session.run(None, {"x": x[:length]})
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
warm = peak_after(500)
print(peak_after(1000) - warm)""",
        CLATCH_DEVICE="opencl",
        CLATCH_MEMORY="buffer",
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 16 << 10


def test_a_full_device_is_an_error_that_the_session_survives():
    """The fake driver also delays all work until something waits for it."""
    done = run(
        """
model = parse("g (float[N] x, float[M, 1] w) => (float[M, N] y) { y = Mul(x, w) }")
session = on_clatch(model)
for n, m in (1 << 26, 1), (3, 2), (1 << 13, 1 << 13), (3, 2):
    try:
        print(session.run(None, {"x": numpy.ones(n, "f"), "w": numpy.ones((m, 1), "f")})[0].sum())
    except Exception as error:
        print(str(error).replace("\\n", " "))""",
        CLATCH_DEVICE="opencl",
        CLATCH_OPENCL_LIBRARY=str(LIBRARIES / "fake-wrapper.so"),
        FAKE_OPENCL=f"allocation_limit={128 << 20}",
    )
    too_large_input, first, too_large_output, second = done.stdout.splitlines()
    assert str(4 << 26) in too_large_input and str(4 << 26) in too_large_output
    assert (first, second) == ("6.0", "6.0")


def test_weights_that_change_their_layout_are_in_memory_once(tmp_path):
    """PoCL's memory is the process's. The first session brings in the driver and the kernels."""
    done = run(
        f"""
def open_product(columns):
    product = parse(f"g (float[N, 4096] x) => (float[N, {{columns}}] y) {{{{ y = MatMul(x, w) }}}}")
    onnx.save(with_weights(product, w=numpy.ones((4096, columns), "f")), "{tmp_path}/model.onnx")
    return on_clatch("{tmp_path}/model.onnx")
def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
first = open_product(2560)
before = resident()
second = open_product(4096)
print(resident() - before)""",
        CLATCH_DEVICE="opencl",
        CLATCH_OPENCL_LIBRARY="libpocl.so.2",
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 1.5 * 4 * 4096 * 4096
