#!/usr/bin/env python3
"""Times Clatch's CPU device beside PyTorch and OpenBLAS, and prints Markdown tables.

It needs PyTorch 2.9 or later, threadpoolctl, and a NumPy that uses OpenBLAS, as PyPI's does. Both
sides have the same number of threads and the same memory, and take turns. A time is the least of
all its calls. Every result is checked against float64; only a wrong one is a failure.
"""

import argparse
import ctypes as C
import math
import os
import re
import statistics
import sys
import time

# OpenBLAS reads these as it loads, and they would hold it to an older kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import binding
import cpu_cases
import threadpoolctl
import torch

CALLS_A_TURN = 3
# The peers' idle threads spin for up to 0.2 seconds, on the cores that Clatch is about to use.
SETTLE_SECONDS = 0.25
# Relative to the result's norm: a few roundings to the output's type. Integers are exact.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 5e-6, torch.float16: 1e-3, torch.bfloat16: 4e-3}
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_pages():
    """Or else a peer that allocates its output would spend its time on page faults."""
    C.CDLL(None).mallopt(M_MMAP_MAX, 0)
    C.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def share(cpu, tensor):
    capsule = C.py_object(tensor.__dlpack__(max_version=(1, 0)))
    C.pythonapi.PyCapsule_GetPointer.restype = C.c_void_p
    managed = C.c_void_p(C.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned"))
    shared = cpu.make("tensor", "tensor_from_dlpack", cpu.stream, managed)
    # Without its name, the capsule leaves the memory to its new owner.
    C.pythonapi.PyCapsule_SetName(capsule, None)
    return shared


def least_seconds(run, threads):
    # One thread's own clock leaves out the time that other programs take from it.
    clock = time.thread_time if threads == 1 else time.perf_counter
    least = math.inf
    for _ in range(CALLS_A_TURN):
        start = clock()
        run()
        least = min(least, clock() - start)
    return least


def is_right(case, inputs, out):
    exact = case.peer(*(x.double() if x.is_floating_point() else x for x in inputs)).double()
    return (out.double() - exact).norm() <= TOLERANCES.get(out.dtype, 0) * exact.norm()


def measure(cpu, case, threads, rounds):
    """Our seconds, the peer's, and whether our result is right."""
    inputs = case.make_inputs()
    out = case.peer(*inputs).contiguous()
    shared = [share(cpu, each) for each in (out, *inputs)]
    ours = peer = math.inf
    for _ in range(rounds):
        peer = min(peer, least_seconds(lambda: case.peer(*inputs, out=out), threads))
        out.fill_(math.nan if out.is_floating_point() else 1)
        time.sleep(SETTLE_SECONDS if threads > 1 else 0)
        ours = min(ours, least_seconds(lambda: case.ours(cpu, *shared), threads))
    return ours, peer, is_right(case, inputs, out)


def describe_sides(arguments):
    blas = threadpoolctl.ThreadpoolController().select(internal_api="openblas").info()
    blas = [each for each in blas if "numpy" in each["filepath"]]
    if not blas:
        sys.exit(
            "This NumPy brings no OpenBLAS. Install PyPI's: pip install --force-reinstall numpy"
        )
    with open("/proc/cpuinfo") as file:
        processor = re.search(r"model name\s*: (.*)|$", file.read())[1] or "Unknown processor"
    return (
        f"{processor}; Clatch's {arguments.tier or 'highest'} tier; PyTorch {torch.__version__}"
        f" ({torch.backends.cpu.get_cpu_capability()}); OpenBLAS {blas[0]['version']}"
        f" ({blas[0]['architecture']}); {arguments.side} x {arguments.side} elements."
    )


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def race(cpus, case, rounds):
    """Prints the case's row. Gives its speed at each thread count, and whether all were right."""
    cells, speeds, all_right = [], [], True
    for threads, cpu in cpus.items():
        torch.set_num_threads(threads)
        with threadpoolctl.threadpool_limits(threads, "blas"):
            ours, peer, right = measure(cpu, case, threads, rounds)
        cells += (
            f"{ours * 1e3:.2f}",
            f"{peer * 1e3:.2f}",
            f"{peer / ours:.2f}" if right else "WRONG",
        )
        speeds.append(peer / ours)
        all_right = all_right and right
    print_row(case.name, *cells)
    return speeds, all_right


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libclatch.so")
    cores = sorted({1, len(os.sched_getaffinity(0))})
    parser.add_argument("--threads", type=int, nargs="+", default=cores, help="default: 1 and all")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--side", type=int, default=4096, help="of the inputs, except for GEMM")
    parser.add_argument("--rounds", type=int, default=5, help="how many turns each side takes")
    parser.add_argument("--tier", default="", help="Clatch's highest tier")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    if arguments.side < 1 or arguments.side % cpu_cases.SHORT_ROW:
        parser.error(f"--side must be a positive multiple of {cpu_cases.SHORT_ROW}")
    return arguments


def main():
    arguments = parse_arguments()
    keep_freed_pages()
    torch.manual_seed(1)
    choices = {"device": b"cpu", "tier": arguments.tier.encode()}
    cpus = {
        n: binding.Stream(arguments.library, cpu_threads=n, **choices) for n in arguments.threads
    }
    counts = [f"{n} thread{'s' * (n > 1)}" for n in cpus]
    print(describe_sides(arguments))
    print_heading("Case", *(x for each in counts for x in (f"ms, {each}", "peer's ms", "speed")))

    summary, all_right = [], True
    for family, cases, peer, target in cpu_cases.FAMILIES:
        chosen = [case for case in cases(arguments.side) if re.search(arguments.only, case.name)]
        if not chosen:
            continue
        speeds, rights = zip(*(race(cpus, case, arguments.rounds) for case in chosen), strict=True)
        all_right = all_right and all(rights)
        means = [statistics.geometric_mean(column) for column in zip(*speeds, strict=True)]
        cells = [f"{mean:.2f}{' (missed)' * (mean < target)}" for mean in means]
        summary.append((family, str(len(chosen)), peer, str(target), *cells))
    print_heading("Geometric mean of speed", "Cases", "Peer", "Target", *counts)
    for row in summary:
        print_row(*row)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
