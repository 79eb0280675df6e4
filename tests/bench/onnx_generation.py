#!/usr/bin/env python3
"""Times a Llama in f16 with generated 4-bit weights under ONNX Runtime with Clatch.

Like llama-bench, it feeds random tokens one at a time into an empty cache, and brings each one's
logits to the host. The caches stay on the device: first in buffers that past and present share, and
then as outputs that are fed back. llama_shapes.py makes the same shape in Q4_0 for llama.cpp.
"""

import argparse
import dataclasses
import itertools
import os
import pathlib
import resource
import statistics
import time

import numpy
import onnxruntime
from llama_bench import open_memory_gauge
from llama_families import SHAPES
from onnx_llama import BLOCK, Decoding, write_llama

PROVIDER = "ClatchExecutionProvider"
# Of the norm of the CPU provider's logits.
TOLERANCE = 0.03
CHECKED_STEPS = [[1, 2, 3], [4], [5]]
SHORT_RUN, REPETITIONS, STRETCHES = 128, 5, 4
# Tensors repeat a pool of random elements. A prime count keeps their rows from repeating with it.
POOL_LENGTH = 1048573


class GeneratedWeights:
    """Embeddings, and the product of each matrix with a normalised vector, have a variance of 1."""

    def __init__(self):
        self.random = numpy.random.default_rng(0)

    def floats(self, _name, shape):
        if len(shape) == 1:
            return self.random.uniform(0.8, 1.2, shape)
        return numpy.resize(self.random.standard_normal(POOL_LENGTH).astype(numpy.float16), shape)

    def codes(self, _names, rows, columns):
        # Without 0, the codes centre on the zero point.
        low, high = self.random.integers(1, 16, (2, POOL_LENGTH), numpy.uint8)
        scales = self.random.uniform(0.8, 1.2, rows) / (low.std() * columns**0.5)
        return (
            numpy.resize(low | high << 4, (rows, columns // 2)),
            scales.astype(numpy.float16).repeat(columns // BLOCK),
        )


def open_session(path, library):
    """Gives it with the vendor of its memory."""
    os.environ["CLATCH_STRICT"] = "1"
    onnxruntime.register_execution_provider_library(PROVIDER, str(library.resolve()))
    offered = next(each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER)
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices([offered], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = onnxruntime.InferenceSession(path, options, enable_fallback=False)
    return session, offered.device.vendor_id


def checked_logits(decoding):
    return numpy.array([decoding.step(tokens).astype(float) for tokens in CHECKED_STEPS])


def speed(decoding, tokens):
    start = time.perf_counter()
    for token in tokens:
        decoding.step([token])
    return len(tokens) / (time.perf_counter() - start)


def resident_bytes():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def report(label, start_decoding, tokens, gauge):
    def print_row(span, rate):
        memory = f"{resident_bytes() >> 20} | {gauge() >> 20 if gauge else '-'}"
        print(f"| {label} | {span} | {rate:.1f} | {memory} |", flush=True)

    short = tokens[:SHORT_RUN]
    rates = [speed(start_decoding(), short) for _ in range(REPETITIONS)]
    print_row(f"first {len(short)}, median", statistics.median(rates))
    decoding, rates = start_decoding(), []
    ends = [len(tokens) * part // STRETCHES for part in range(STRETCHES + 1)]
    for first, end in itertools.pairwise(ends):
        rates.append(speed(decoding, tokens[first:end]))
        print_row(f"{first} to {end}", rates[-1])
    print_row(f"all {len(tokens)}", statistics.harmonic_mean(rates, numpy.diff(ends).tolist()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=pathlib.Path, help="the path of libclatch-onnxruntime.so")
    parser.add_argument("shape", choices=["small", "1b", "8b"], type=str.lower)
    parser.add_argument("--layers", type=int, help="instead of the shape's own number")
    parser.add_argument("--tokens", type=int, default=2000)
    parser.add_argument("--folder", default="/dev/shm", help="where the model stays")
    parser.add_argument("--unchecked", action="store_true", help="skip the CPU provider's run")
    arguments = parser.parse_args()
    shape = SHAPES[arguments.shape]
    shape = dataclasses.replace(shape, layers=arguments.layers or shape.layers)
    if not SHORT_RUN <= arguments.tokens <= shape.context:
        parser.error(f"--tokens must be from {SHORT_RUN} to {shape.context}")
    path = pathlib.Path(arguments.folder, f"llama-{arguments.shape}-{shape.layers}.onnx")
    if not path.exists():
        write_llama(path, shape, numpy.float16, GeneratedWeights())

    start = time.perf_counter()
    session, vendor = open_session(path, arguments.library)
    print(f"The session took {time.perf_counter() - start:.1f} s to make.\n")
    ways = {
        "shared": lambda: Decoding(session, vendor, arguments.tokens),
        "fed back": lambda: Decoding(session, vendor),
    }
    tokens = numpy.random.default_rng(0).integers(shape.vocabulary, size=arguments.tokens).tolist()
    gauge = open_memory_gauge()
    print("| Cache | Tokens | Tokens/s | Process, MiB | Device, MiB |\n|---|---|---|---|---|")
    for label, start_decoding in ways.items():
        report(label, start_decoding, tokens, gauge)

    if not arguments.unchecked:
        right = checked_logits(Decoding(onnxruntime.InferenceSession(path)))
        for label, start_decoding in ways.items():
            distance = numpy.linalg.norm(checked_logits(start_decoding()) - right)
            error = distance / numpy.linalg.norm(right)
            print(f"\nError, {label}: {error:.2%}")
            if not error <= TOLERANCE:
                raise RuntimeError("Clatch's logits are wrong")


if __name__ == "__main__":
    main()
