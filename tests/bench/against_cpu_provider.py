#!/usr/bin/env python3
"""Times convolutional networks on Clatch's CPU device beside ONNX Runtime's CPU provider.

It needs ONNX Runtime, ONNX, PyTorch and torchvision. The networks are in f32, with generated
weights. Both sides get the same cores and a thread for each, and take turns. A time is the least of
all its runs. Clatch's result is checked against the CPU provider's; only a wrong one is a failure.
"""

import argparse
import concurrent.futures
import functools
import math
import multiprocessing
import os
import pathlib
import sys
import tempfile
import time

import numpy
import onnxruntime

PROVIDER = "ClatchExecutionProvider"
RUNS_A_TURN = 3
# The CPU provider's idle threads spin, on the cores that Clatch is about to use.
SETTLE_SECONDS = 0.25
# Of the result's norm.
TOLERANCE = 1e-4
# The side of each network's images.
SIDES = {
    "resnet18": 224,
    "resnet50": 224,
    "resnext50_32x4d": 224,
    "mobilenet_v2": 224,
    "efficientnet_b0": 224,
    "unet": 256,
    "yolov8s": 640,
}


def export(name, batch, path):
    import cpu_networks

    cpu_networks.export(name, (batch, 3, SIDES[name], SIDES[name]), path)


def open_sessions(library, path, threads):
    """Clatch's, and the CPU provider's with all its optimisations."""
    onnxruntime.register_execution_provider_library(PROVIDER, library)
    ours, theirs = onnxruntime.SessionOptions(), onnxruntime.SessionOptions()
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER]
    if not devices:
        sys.exit("The provider offers no device. It needs an OpenCL driver for that, such as PoCL.")
    ours.add_provider_for_devices(devices, {"device": "cpu"})
    ours.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    ours.intra_op_num_threads, theirs.intra_op_num_threads = 1, threads
    return (
        onnxruntime.InferenceSession(path, ours, enable_fallback=False),
        onnxruntime.InferenceSession(path, theirs, providers=["CPUExecutionProvider"]),
    )


def least_seconds(run, threads):
    # One thread's own clock leaves out the time that other programs take from it.
    clock = time.thread_time if threads == 1 else time.perf_counter
    time.sleep(SETTLE_SECONDS if threads > 1 else 0)
    least = math.inf
    for _ in range(RUNS_A_TURN):
        start = clock()
        run()
        least = min(least, clock() - start)
    return least


def race(library, path, threads, rounds):
    """Our seconds, the peer's, and how far apart the results are."""
    # Clatch makes a thread for each core that the process may run on.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    sessions = open_sessions(library, path, threads)
    shape = sessions[0].get_inputs()[0].shape
    inputs = {"images": numpy.random.default_rng(0).standard_normal(shape, numpy.float32)}
    runs = [functools.partial(each.run, None, inputs) for each in sessions]
    times = [[least_seconds(run, threads) for run in runs] for _ in range(rounds)]
    ours, theirs = (run()[0] for run in runs)
    return *numpy.min(times, 0), numpy.linalg.norm(ours - theirs) / numpy.linalg.norm(theirs)


def in_own_process(function, *arguments):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own:
        return own.submit(function, *arguments).result()


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libclatch-onnxruntime.so")
    parser.add_argument("networks", nargs="*", default=list(SIDES), help=", ".join(SIDES))
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, cores}))
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7, help="how many turns each side takes")
    parser.add_argument("--folder", default=tempfile.gettempdir(), help="keeps the networks")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.batch, *arguments.threads) < 1:
        parser.error("--rounds, --batch and --threads must be at least 1")
    if max(arguments.threads) > cores:
        parser.error(f"there are only {cores} cores")
    if unknown := set(arguments.networks) - set(SIDES):
        parser.error(f"no such network: {', '.join(sorted(unknown))}")
    return arguments


def main():
    arguments = parse_arguments()
    library = os.path.abspath(arguments.library)
    print(f"ONNX Runtime {onnxruntime.__version__}; batches of {arguments.batch}.\n")
    print("| Network | Threads | Clatch, ms | CPU provider, ms | Speed | Difference |")
    print("|---|---|---|---|---|---|", flush=True)
    all_right = True
    for name in arguments.networks:
        path = pathlib.Path(arguments.folder, f"{name}-f32-{arguments.batch}.onnx")
        if not path.exists():
            in_own_process(export, name, arguments.batch, path)
        for threads in arguments.threads:
            ours, theirs, error = in_own_process(race, library, path, threads, arguments.rounds)
            all_right = all_right and error <= TOLERANCE
            speed = f"{theirs / ours:.2f}" if error <= TOLERANCE else "WRONG"
            times = f"{ours * 1e3:.1f} | {theirs * 1e3:.1f}"
            print(f"| {name} | {threads} | {times} | {speed} | {error:.0e} |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
