#!/usr/bin/env python3
"""Times Clatch beside PyTorch on an NVIDIA card, and checks every result against float64.

Both sides replay a recorded graph of the same calls, so neither pays for Python. The calls take
copies of the tensors in turn, which together are several times the L2 cache.

OpenCL launches each kernel from the host, which can take longer than a small kernel runs. The main
figure is the card's time, with Clatch's launches queued up behind other work. "With host" starts
from an empty queue.
"""

import argparse
import functools
import itertools
import json
import math
import pathlib
import re
import statistics
import sys
import time

import binding
import torch
import torch_cases
import torch_drawn

ROTATED_BYTES = 300e6
ROUNDS = 7
ROUND_SECONDS = 0.01
# Longer calls hide the launch of the next.
SHORT_SECONDS = 25e-6
MOST_QUEUED = 400
# The words of a case's name before its type or shape.
FAMILY = re.compile(r"\w+( [a-z_]+\b)*")
# Relative to the result's norm: a few roundings to the output's type.
TOLERANCES = {torch.float32: 2e-5, torch.float16: 1e-3, torch.bfloat16: 4e-3, torch.int64: 0}


def seconds_each(replay, wait, replays):
    start = time.perf_counter()
    for _ in range(replays):
        replay()
    wait()
    return (time.perf_counter() - start) / replays


def seconds_each_when_queued(gpu, delay, replay, wait, replays):
    gpu.call("graph_launch", delay)
    started = gpu.make("event", "stream_record_event", gpu.stream)
    for _ in range(replays):
        replay()
    gpu.call("event_synchronize", started)
    start = time.perf_counter()
    wait()
    return (time.perf_counter() - start) / replays


@functools.cache
def delay_for(gpu):
    """A graph that keeps the card busy for longer than it takes to enqueue MOST_QUEUED calls."""
    tensor = gpu.empty(binding.DTYPES[torch.float32], (1 << 29,))
    return gpu.record(lambda: [gpu.op("fill", tensor, float(i)) for i in range(16)])


def race(gpu, ours, peer, calls):
    """Median seconds of a call: ours, the peer's, and ours with the host. They take turns, since
    the card's clock drifts."""
    ours = (
        lambda graph=ours: gpu.call("graph_launch", graph),
        lambda: gpu.op("stream_synchronize"),
    )
    peer = (peer.replay, torch.cuda.synchronize)
    seconds_each(*ours, 1), seconds_each(*peer, 1)
    # Each side fills a round, or the wait at its end would weigh on the faster.
    once = {side: seconds_each(*side, 1) for side in (ours, peer)}
    timers = [
        functools.partial(seconds_each, *side, math.ceil(ROUND_SECONDS / seconds))
        for side, seconds in once.items()
    ]
    if min(once.values()) / calls < SHORT_SECONDS:
        few = math.ceil(MOST_QUEUED / 2 / calls)
        timers.append(functools.partial(seconds_each_when_queued, gpu, delay_for(gpu), *ours, few))
    rounds = [[timer() / calls for timer in timers] for _ in range(ROUNDS)]
    with_host, peers, *queued = (statistics.median(times) for times in zip(*rounds, strict=True))
    return queued[0] if queued else with_host, peers, with_host


def record_ours(gpu, work, like, count, calls):
    """The graph, the last of its outputs, and the inputs that it keeps alive."""
    columns = [gpu.copies(each, count) for each in work.inputs[bool(work.packed) :]]
    if work.packed:
        columns.insert(0, gpu.copies(work.packed[0], count, *work.packed[1:]))
    outs = [gpu.empty(binding.DTYPES[like.dtype], like.shape) for _ in range(count)]
    gpu.op("fill", outs[-1], math.nan if like.is_floating_point() else -1.0)
    sets = list(zip(outs, *columns, strict=True))
    return gpu.record(lambda: [work.ours(gpu, *sets[i % count]) for i in range(calls)]), outs[-1]


def record_peer(work, count, calls):
    sets = [[each.clone() for each in work.inputs] for _ in range(count)]
    outs = [None] * count
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for i in range(calls):
            outs[i % count] = None
            outs[i % count] = work.peer(*sets[i % count])
    return graph, (sets, outs)


def measure(gpu, case):
    work = case.make()
    like = work.peer(*work.inputs)
    stored = [work.packed[0], *work.inputs[1:]] if work.packed else work.inputs
    moved = like.nbytes + sum(each.nbytes for each in stored)
    count = math.ceil(ROTATED_BYTES / moved)
    calls = count * math.ceil(4 / count)
    ours, out = record_ours(gpu, work, like, count, calls)
    peer, _alive = record_peer(work, count, calls)
    seconds = race(gpu, ours, peer, calls)
    exact = (
        work.exact(*work.inputs) if work.exact else work.peer(*(x.double() for x in work.inputs))
    )
    error = ((gpu.read(out, like).double() - exact).norm() / exact.double().norm()).item()
    return {
        "name": case.name,
        "seconds": seconds[0],
        "peer_seconds": seconds[1],
        "seconds_with_host": seconds[2],
        "bytes": moved,
        "flops": work.flops,
        "error": error,
        "correct": error <= TOLERANCES[like.dtype],
        "target_of_peer": case.of_peer,
        "target_of_copy": case.of_copy,
    }


def describe(row):
    speed = row["peer_seconds"] / row["seconds"]
    rate = f"{row['flops'] / row['seconds'] / 1e12:5.0f} TFLOP/s"
    if not row["flops"]:
        rate = f"{row['of_copy']:5.0%} of copy"
    missed = speed < row["target_of_peer"] or row["of_copy"] < row["target_of_copy"]
    verdict = "WRONG" if not row["correct"] else "missed" if missed else ""
    keys = "seconds", "seconds_with_host", "peer_seconds"
    times = " ".join(f"{row[key] * 1e6:9.1f}" for key in keys)
    return f"{row['name']:46}{times} {speed:5.2f} {rate} {row['error']:7.0e} {verdict}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libclatch.so")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--seed", type=int, default=1, help="for the shapes of the drawn cases")
    parser.add_argument("--json", type=pathlib.Path, help="also write the rows to this file")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_tf32 = False
    gpu_for = functools.cache(functools.partial(binding.Gpu, arguments.library))
    card = torch.cuda.get_device_name()
    print(f"{card}, PyTorch {torch.__version__}\n{'':46}Clatch us with host   peer us speed")

    rows = []
    for case in (*torch_cases.all_cases(), *torch_drawn.drawn_cases(arguments.seed)):
        if rows and not re.search(arguments.only, case.name):
            continue
        row = measure(gpu_for(case.tier), case)
        rows.append(row)
        # The first case is the copy, and the ceiling is the faster side's.
        bandwidth = rows[0]["bytes"] / min(rows[0]["seconds"], rows[0]["peer_seconds"])
        row["of_copy"] = row["bytes"] / row["seconds"] / bandwidth
        print(describe(row), flush=True)

    print(f"copy bandwidth: {bandwidth / 1e9:.0f} GB/s")
    for family, members in itertools.groupby(rows, lambda row: FAMILY.match(row["name"])[0]):
        speeds = [row["peer_seconds"] / row["seconds"] for row in members]
        if len(speeds) > 2:
            mean = statistics.geometric_mean(speeds)
            print(f"{family}: geometric mean {mean:.3f}, least {min(speeds):.2f}")
    if arguments.json:
        arguments.json.write_text(json.dumps({"card": card, "rows": rows}, indent=1))
    return 0 if all(row["correct"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
