"""Memory lives as long as anyone can reach it and no longer, also among threads and processes."""

import gc
import os
import subprocess
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor

import clatch
import numpy
import pytest


def run_python(source, **variables):
    """The output of a script, which must end well and silently."""
    command = [sys.executable, "-c", "import clatch, numpy\n" + textwrap.dedent(source)]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def bytes_in_use(device):
    gc.collect()
    return device.counters.bytes_in_use


@pytest.mark.parametrize(
    "hold",
    [
        lambda x: x[1:],
        numpy.asarray,
        lambda x: x.__dlpack__(),
        lambda x: x.__dlpack__(max_version=(1, 0)),
        lambda x: clatch.from_dlpack(x.__dlpack__(), device="cpu"),
    ],
)
def test_a_borrowed_array_lives_until_its_last_holder_goes(hold, cpu):
    array = numpy.arange(5)
    watched, holder = weakref.ref(array), hold(clatch.asarray(array, device=cpu))
    del array
    assert watched() is not None
    del holder
    assert watched() is None


def test_an_array_is_let_go_after_an_upload_or_a_refusal(opencl):
    arrays = [numpy.arange(5), numpy.zeros((1,) * 9)]
    watched = list(map(weakref.ref, arrays))
    x = clatch.asarray(arrays.pop(0), device=opencl)
    with pytest.raises(ValueError, match="rank is 9"):
        clatch.asarray(arrays.pop())
    assert [array() for array in watched] == [None, None]
    assert x.tolist() == [0, 1, 2, 3, 4]


def test_exported_memory_outlives_its_tensor_and_is_then_freed(device, cpu, torch):
    before = bytes_in_use(device), bytes_in_use(cpu)
    exports = [
        give(clatch.full(999, 7.0, device=device)) for give in (numpy.asarray, torch.from_dlpack)
    ]
    for _ in range(4):
        numpy.asarray(clatch.zeros(999, device=device))
    assert [float(x.sum()) for x in exports] == [7 * 999] * 2
    del exports
    assert (bytes_in_use(device), bytes_in_use(cpu)) == before
    device.trim()
    assert device.counters.bytes_pooled == 0


def test_a_graph_keeps_its_tensors(cpu):
    array, out = numpy.arange(3.0), clatch.empty(3, dtype="float64", device=cpu)
    watched = weakref.ref(array)
    with clatch.record(cpu) as graph:
        clatch.negative(array, out=out)
    del array
    graph.launch()
    assert out.tolist() == [0, -1, -2]
    del graph
    assert watched() is None


def test_calls_and_refusals_leak_no_objects(cpu):
    def work():
        x = clatch.asarray(numpy.ones((2, 300)), device=cpu)
        numpy.asarray(clatch.sum(clatch.concat([x, x[::-1] * 2]), axis=0))
        with pytest.raises(ValueError):
            x @ x

    counts = []
    for _ in range(3):
        for _ in range(500):
            work()
        gc.collect()
        counts.append(sys.getallocatedblocks())
    assert counts[2] - counts[1] < 250


def test_threads_share_a_device(device):
    def count_up(start):
        x = clatch.asarray(numpy.full(40_000, start, "float32"), device=device)
        for _ in range(50):
            x = x + 1
        return set(x.tolist())

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count_up, range(8))) == [{start + 50} for start in range(8)]


def test_tensors_outlive_their_configuration():
    source = """
        old = clatch.arange(3)
        clatch.configure(device=" CPU ", cpu_threads=1)
        print((old + old).tolist(), (old.to_device("cpu") + clatch.arange(3)).tolist())
    """
    assert run_python(source, CLATCH_DEVICE="cpu") == "[0, 2, 4] [0, 2, 4]"


def test_the_process_may_end_with_work_in_flight_and_memory_on_loan(device):
    source = """
        x = clatch.asarray(numpy.ones(1 << 20, "float32"))
        loans = numpy.asarray(x), x.__dlpack__()
        for _ in range(20):
            x = x + 1
        print(x.device.backend)
    """
    assert run_python(source, CLATCH_DEVICE=device.backend, CLATCH_STRICT="1") == device.backend


def test_a_forked_child_can_use_the_cpu_but_not_its_parents_driver(opencl):
    source = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x, far = clatch.ones(1 << 20, device="cpu"), clatch.arange(3, device="opencl")
        if os.fork() == 0:
            print(clatch.sum(x + x).item())
            try:
                far.tolist()
            except clatch.Error as error:
                print("fork" in str(error))
        else:
            print(os.wait()[1], far.tolist())
    """
    assert run_python(source).splitlines() == ["2097152.0", "True", "0 [0, 1, 2]"]


def test_without_a_driver_the_cpu_runs_and_says_why(tmp_path):
    source = """
        print(clatch.sum(clatch.arange(4)).item(), *clatch.devices(), clatch.fallback_reason())
        try:
            clatch.configure(strict=True)
        except clatch.NoDeviceError:
            print("refused")
    """
    variables = {"CLATCH_DEVICE": "", "CLATCH_OPENCL_LIBRARY": str(tmp_path / "missing.so")}
    first, second = run_python(source, CLATCH_STRICT="", **variables).splitlines()
    assert first.startswith("6 cpu ") and "missing.so" in first and second == "refused"


def test_the_package_brings_the_helper_that_tries_drivers(opencl, tmp_path):
    run_python("clatch.devices()", CLATCH_CACHE_DIR=str(tmp_path), CLATCH_DEVICE="opencl")
    assert len(list(tmp_path.glob("drivers/*"))) == 1
