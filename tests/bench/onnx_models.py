#!/usr/bin/env python3
"""Times BERT-base and ResNet-50 in f16 under ONNX Runtime with Clatch, beside PyTorch eager.

The weights are generated. Inputs and outputs stay on the device on both sides, and each run is
waited for. Both outputs are compared with the same network's in f32.
"""

import argparse
import copy
import os
import statistics
import sys
import time

import numpy
import onnxruntime
import torch
import transformers

PROVIDER = "ClatchExecutionProvider"
# Of the f32 result's norm.
TOLERANCE = 0.02


class FirstOutput(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, *inputs):
        return self.network(*inputs)[0]


def bert_inputs(batch, length=128):
    mask = (torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))).long()
    return {"ids": torch.randint(30000, mask.shape), "mask": mask}


def bert():
    return transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)


def resnet_inputs(batch):
    return {"images": torch.randn(batch, 3, 224, 224).half()}


def resnet():
    """One pass sets the statistics of the batch norms, which keeps the values within f16."""
    network = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            # As in a trained network, a block adds little to its input.
            if name.endswith("layer.2.normalization"):
                module.weight.fill_(0.2)
    network.train()(resnet_inputs(4)["images"].float())
    return network


def open_session(network, inputs, varying):
    axes = {axis: f"axis_{axis}" for axis in range(varying)}
    exported = torch.onnx.export(
        network,
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=["out"],
        dynamic_shapes=((axes,) * len(inputs),),
        verbose=False,
    )
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices([offered_device()], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    model = exported.model_proto.SerializeToString()
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def offered_device():
    return next(each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER)


def bind(session, inputs, like):
    place = {"device_type": "gpu", "vendor_id": offered_device().device.vendor_id}
    binding = session.io_binding()
    for name, x in inputs.items():
        value = onnxruntime.OrtValue.ortvalue_from_numpy(x.cpu().numpy(), **place)
        binding.bind_ortvalue_input(name, value)
    out = onnxruntime.OrtValue.ortvalue_from_shape_and_type(like.shape, numpy.float16, **place)
    binding.bind_ortvalue_output("out", out)
    return binding, out


def median_seconds(runs, rounds):
    """They take turns, since the card's clock drifts."""
    times = [[] for _ in runs]
    for _ in range(rounds + 1):
        for run, seconds in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[1:]) for seconds in times]


def kernel_seconds(run):
    """The card's share of a run in PyTorch, whose eager mode may be bound by its launches."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run()
    return sum(kernel.device_time_total for kernel in profile.key_averages()) * 1e-6


def race(name, network, make_inputs, varying, arguments):
    peer = arguments.peer
    half = FirstOutput(network).eval().to(peer).half()
    inputs = {name: x.to(peer) for name, x in make_inputs(arguments.batch).items()}
    wide = [x.float() if x.is_floating_point() else x for x in inputs.values()]
    right = copy.deepcopy(half).float()(*wide).cpu()
    session = open_session(half, {name: x[:2] for name, x in inputs.items()}, varying)
    binding, out = bind(session, inputs, right)

    def run_peer():
        result = half(*inputs.values())
        if peer == "cuda":
            torch.cuda.synchronize()
        return result

    ours, theirs = median_seconds(
        [lambda: session.run_with_iobinding(binding), run_peer], arguments.rounds
    )
    errors = [
        float((result.float() - right).norm() / right.norm())
        for result in (torch.from_numpy(out.numpy()), run_peer().cpu())
    ]
    print(
        f"{name}: Clatch {ours * 1e3:.2f} ms, PyTorch {theirs * 1e3:.2f} ms, "
        f"speed {theirs / ours:.2f}; errors {errors[0]:.1e} and {errors[1]:.1e}"
    )
    if not errors[0] <= TOLERANCE:
        sys.exit(f"{name}: Clatch's result is wrong")
    return session, run_peer


def report_memory(session, largest_batch):
    """The first run has the largest shape, and does not count."""
    batch, length = largest_batch, 128
    for runs in range(2001):
        session.run(None, {name: x.numpy() for name, x in bert_inputs(batch, length).items()})
        batch, length = numpy.random.randint((1, 2), (largest_batch + 1, 129))
        if runs % 500 == 0:
            free, total = torch.cuda.mem_get_info()
            print(f"After {runs} runs of varying shape: {(total - free) >> 20} MiB in use")


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libclatch-onnxruntime.so")
    parser.add_argument("--peer", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=50)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    numpy.random.seed(0)
    os.environ["CLATCH_STRICT"] = "1"
    onnxruntime.register_execution_provider_library(PROVIDER, arguments.library)
    print(offered_device().ep_metadata["name"])
    _, run_resnet = race("ResNet-50", resnet(), resnet_inputs, 1, arguments)
    session, run_bert = race("BERT-base", bert(), bert_inputs, 2, arguments)
    if arguments.peer == "cuda":
        report_memory(session, arguments.batch)
        # Last, since a profiler that has once run may slow PyTorch's launches.
        for name, run in ("ResNet-50", run_resnet), ("BERT-base", run_bert):
            print(f"{name}: PyTorch's kernels alone {kernel_seconds(run) * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
