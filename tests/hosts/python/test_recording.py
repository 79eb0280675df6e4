"""A graph does at each launch what its block says, or the block is refused."""

import itertools
import signal
import sys
import threading

import clatch
import numpy
import pytest

MAKERS = {
    "arange(4.0, device=device)": [0, 1, 2, 3],
    "linspace(1, 7, 4, device=device)": [1, 3, 5, 7],
    "eye(2, device=device).reshape(4)": [1, 0, 0, 1],
    "asarray([4.0, 3.0, 2.0, 1.0], device=device)": [4, 3, 2, 1],
    "zeros(4, device=device)": [0, 0, 0, 0],
}
# Each other type or layout would compile more kernels.
CPU_MAKERS = {
    "arange(4, device=device)": [0, 1, 2, 3],
    "arange(4, dtype='bfloat16', device=device)": [0, 1, 2, 3],
    "linspace(1, 7, 4, dtype='float64', device=device)": [1, 3, 5, 7],
    "asarray(range(4), device=device)": [0, 1, 2, 3],
    "asarray(5, device=device)": [5, 5, 5, 5],
    "asarray(numpy.float32(5), device=device)": [5, 5, 5, 5],
    "asarray(numpy.arange(4), device=device, copy=True)": [0, 1, 2, 3],
    "from_dlpack(numpy.arange(4), copy=True)": [0, 1, 2, 3],
    "full(4, numpy.int8(3), device=device)": [3, 3, 3, 3],
    "ones_like(out)": [1, 1, 1, 1],
    "tril(ones((2, 2), device=device)).reshape(4)": [1, 0, 1, 1],
}


def test_tensors_made_in_the_block_start_anew_at_each_launch(device):
    out = clatch.empty(4, device=device)
    for maker, values in (MAKERS | (CPU_MAKERS if device.backend == "cpu" else {})).items():
        with clatch.record(device) as graph:
            made = eval(maker, {**vars(clatch), "numpy": numpy, "device": device, "out": out})
            made += 1
            out[...] = made
        for _ in range(2):
            graph.launch()
            assert out.tolist() == [value + 1 for value in values], maker


@pytest.mark.parametrize("take", [clatch.asarray, clatch.from_dlpack])
def test_an_array_is_read_at_each_launch_and_written_only_on_request(cpu, take):
    source, target = numpy.zeros(2), numpy.zeros(2)
    with clatch.record(cpu) as graph:
        shared = take(source, device=cpu)
        with pytest.raises(clatch.InvalidArgumentError, match="imported while recording"):
            shared += 1
        take(target, device=cpu, copy=False)[...] = shared + 1
    source[:] = 4
    graph.launch()
    assert (source.tolist(), target.tolist()) == ([4, 4], [5, 5])


def test_an_array_is_not_uploaded_once_for_all_launches(opencl):
    x = clatch.empty(2, device=opencl)
    with pytest.raises(clatch.Error, match="cannot be uploaded"), clatch.record(opencl):
        x += numpy.ones(2, "float32")


@pytest.mark.parametrize(
    "use",
    [
        "x += 1",
        "x.tolist()",
        "x.to_device(device)",
        "clatch.zeros(1, device=other)",
        "clatch.arange(1, device=other)",
        "graph.launch()",
        "clatch.record(other)",
    ],
)
def test_another_device_is_refused_in_the_block(device, cpu, opencl, use):
    other = opencl if device is cpu else cpu
    x = clatch.asarray([1.0], device=other)
    with clatch.record(other) as graph:
        x += 1
    with pytest.raises(clatch.Error, match=f"on {device}, and cannot use"), clatch.record(device):
        exec(use, {"clatch": clatch, "x": x, "device": device, "other": other, "graph": graph})
    assert x.tolist() == [1]


def test_another_thread_may_use_another_device(cpu, opencl):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(clatch.arange(2, device=cpu).tolist()))
    with clatch.record(opencl):
        thread.start()
        thread.join()
    assert seen == [[0, 1]]


def test_blocks_do_not_nest(cpu):
    x = clatch.zeros(1, device=cpu)
    with clatch.record(cpu) as graph:
        with pytest.raises(RuntimeError, match="already recording"), clatch.record(cpu):
            x += 5
        x += 1
    graph.launch()
    assert x.tolist() == [1]


def record_an_addition(x):
    with clatch.record(x.device):
        x += 1


def assert_works_in_any_thread(x):
    seen = [x.tolist()]
    thread = threading.Thread(target=lambda: seen.append(x.tolist()), daemon=True)
    thread.start()
    thread.join(60)
    assert seen == [[0], [0]]


def interrupt_at_line(number):
    lines = itertools.count()

    def trace(frame, event, argument):
        # Python's own `with` skips the exit of a lock if a tracer raises on its line.
        if event == "line" and frame.f_code.co_name != "_call" and next(lines) == number:
            raise KeyboardInterrupt
        return trace

    return trace


def test_an_interrupt_at_any_line_ends_the_recording(cpu):
    x, tracer = clatch.zeros(1, device=cpu), sys.gettrace()
    for number in itertools.count():
        try:
            sys.settrace(interrupt_at_line(number))
            record_an_addition(x)
        except KeyboardInterrupt:
            assert_works_in_any_thread(x)
        else:
            break
        finally:
            sys.settrace(tracer)
    assert number > 20


def test_a_signal_at_any_time_ends_the_recording(cpu, rng):
    x = clatch.zeros(1, device=cpu)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in rng.uniform(1e-5, 2e-4, 300):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    record_an_addition(x)
                signal.pthread_sigmask(signal.SIG_BLOCK, [])
            except KeyboardInterrupt:
                assert_works_in_any_thread(x)
    finally:
        signal.signal(signal.SIGALRM, handler)
