#!/usr/bin/env python3
"""Times vision, audio and text networks in f16 under ONNX Runtime with Clatch, beside PyTorch.

PyTorch replays a CUDA graph, with channels last and cudnn.benchmark. Inputs and outputs stay on the
device on both sides, and each run is waited for. Both outputs are compared with the same network's
in f32. Each network has a process of its own, whose first run finds the caches empty.
"""

import argparse
import concurrent.futures
import copy
import itertools
import os
import pathlib
import statistics
import tempfile
import time

import numpy
import onnx_networks
import onnxruntime
import torch

PROVIDER = "ClatchExecutionProvider"
# Of the f32 result's norm.
TOLERANCE = 0.02


def offered_device():
    return next(each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER)


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices([offered_device()], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)


def bind(session, inputs, like):
    place = {"device_type": "gpu", "vendor_id": offered_device().device.vendor_id}
    binding = session.io_binding()
    for name, x in inputs.items():
        value = onnxruntime.OrtValue.ortvalue_from_numpy(x.numpy(), **place)
        binding.bind_ortvalue_input(name, value)
    out = onnxruntime.OrtValue.ortvalue_from_shape_and_type(like.shape, numpy.float16, **place)
    binding.bind_ortvalue_output("out", out)
    return binding, out


def record_peer(network, inputs):
    """Returns the function that runs it, and the tensor that gets the result."""
    torch.backends.cudnn.benchmark = True
    network.to(memory_format=torch.channels_last)
    inputs = [x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in inputs]
    network(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = network(*inputs)

    def replay(_alive=inputs):
        graph.replay()
        torch.cuda.synchronize()

    return replay, out


def seconds_of(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_seconds(runs, rounds):
    """They take turns, since the card's clock drifts."""
    times = [[seconds_of(run) for run in runs] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def report_memory(session, largest_batch):
    """The first run has the largest shape, and does not count."""
    batch, length = largest_batch, 128
    numpy.random.seed(0)
    for runs in range(2001):
        inputs = onnx_networks.sentences(batch, length)
        session.run(None, {name: x.numpy() for name, x in inputs.items()})
        batch, length = numpy.random.randint((1, 2), (largest_batch + 1, 129))
        if runs % 500 == 0:
            free, total = torch.cuda.mem_get_info()
            print(f"After {runs} runs of varying shape: {(total - free) >> 20} MiB in use")


@torch.no_grad()
def race(name, arguments):
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    path = pathlib.Path(arguments.folder, name)
    inputs = onnx_networks.NETWORKS[name][1](arguments.batch)
    network = torch.load(path.with_suffix(".pt"), "cuda", weights_only=False)
    on_card = [x.cuda() for x in inputs.values()]
    wide = [x.float() if x.is_floating_point() else x for x in on_card]
    right = copy.deepcopy(network).float()(*wide).cpu()
    run_peer, peer_out = record_peer(network, on_card)

    onnxruntime.register_execution_provider_library(PROVIDER, arguments.library)
    session = open_session(path.with_suffix(".onnx"))
    binding, out = bind(session, inputs, right)
    runs = [lambda: session.run_with_iobinding(binding), run_peer]
    first = seconds_of(runs[0])
    ours, theirs = median_seconds(runs, arguments.rounds)
    errors = [
        float((result.float() - right).norm() / right.norm())
        for result in (torch.from_numpy(out.numpy()), peer_out.cpu())
    ]
    print(
        f"| {name} | {ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f} "
        f"| {errors[0]:.2%}, {errors[1]:.2%} | {first:.1f} |"
    )
    if not errors[0] <= TOLERANCE:
        raise RuntimeError(f"{name}: Clatch's result is wrong")
    if name == "bert_base" and arguments.memory:
        report_memory(session, arguments.batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libclatch-onnxruntime.so")
    parser.add_argument("networks", nargs="*", default=list(onnx_networks.NETWORKS))
    parser.add_argument("--folder", default="/dev/shm", help="where the exported networks stay")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--memory", action="store_true", help="vary BERT's shapes 2,000 times")
    arguments = parser.parse_args()
    with concurrent.futures.ProcessPoolExecutor(
        initializer=torch.set_num_threads, initargs=[1]
    ) as pool:
        list(pool.map(onnx_networks.export, arguments.networks, itertools.repeat(arguments.folder)))

    print("| Network | Clatch, ms | PyTorch, ms | Speed | Error: Clatch, PyTorch | First run, s |")
    print("|---|---|---|---|---|---|", flush=True)
    for name in arguments.networks:
        with (
            tempfile.TemporaryDirectory() as cache,
            concurrent.futures.ProcessPoolExecutor(1) as own,
        ):
            os.environ.update(CLATCH_STRICT="1", CLATCH_CACHE_DIR=cache, CUDA_CACHE_PATH=cache)
            own.submit(race, name, arguments).result()


if __name__ == "__main__":
    main()
