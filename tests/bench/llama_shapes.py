#!/usr/bin/env python3
"""Generates a model with random weights and no tokenizer, as a GGUF file."""

import argparse
import dataclasses
import functools
import math
import zlib
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from llama_families import SHAPES
from llama_gguf import Tensor, Type, byte_count, write_model

FILE_TYPES = {
    "f16": gguf.LlamaFileType.MOSTLY_F16,
    "q4_0": gguf.LlamaFileType.MOSTLY_Q4_0,
    "q4_k_m": gguf.LlamaFileType.MOSTLY_Q4_K_M,
    "q3_k_m": gguf.LlamaFileType.MOSTLY_Q3_K_M,
    "iq4_xs": gguf.LlamaFileType.MOSTLY_IQ4_XS,
    "iq2_xs": gguf.LlamaFileType.MOSTLY_IQ2_XS,
    "mxfp4": gguf.LlamaFileType.MOSTLY_MXFP4_MOE,
}

# Matrices repeat a pool of random blocks. A prime count keeps their rows from repeating with it.
POOL_BLOCKS = 16411
BLOCK_LENGTH = 256
# Where a block has its f16 scale, if not first.
SCALE_PLACES = {Type.Q2_K: 80, Type.Q3_K: 108, Type.Q6_K: 208}
# The scale of the minimums follows it. At this many times its size, weights centre on zero.
MEAN_CODES = {Type.Q2_K: 1.5, Type.Q4_K: 7.5, Type.Q5_K: 15.5}


def with_scale(blocks: np.ndarray, kind: Type, scale: float) -> np.ndarray:
    if kind == Type.MXFP4:
        blocks[:, 0] = 127 + round(math.log2(scale))
        return blocks
    scales = [scale, MEAN_CODES[kind] * scale] if kind in MEAN_CODES else [scale]
    place = SCALE_PLACES.get(kind, 0)
    blocks[:, place : place + 2 * len(scales)] = np.array(scales, np.float16).view(np.uint8)
    return blocks


@functools.cache
def make_pool(kind: Type, deviation: float) -> np.ndarray:
    """Rows of bytes, each holding BLOCK_LENGTH weights with a mean of 0."""
    random = np.random.default_rng(1)
    if kind == Type.F16:
        values = random.standard_normal((POOL_BLOCKS, BLOCK_LENGTH), np.float32)
        return (values * deviation).astype(np.float16).view(np.uint8)
    pool = random.integers(0, 256, (POOL_BLOCKS, byte_count((BLOCK_LENGTH,), kind)), np.uint8)
    blocks = pool.reshape(-1, gguf.GGML_QUANT_SIZES[kind][1])
    unscaled = gguf.quants.dequantize(with_scale(blocks[:256], kind, 1.0), kind)
    with_scale(blocks, kind, deviation / float(unscaled.std()))
    return pool


def repeat(pool: np.ndarray, start: int, count: int) -> Iterator[np.ndarray]:
    while count > 0:
        piece = pool[start : start + count]
        yield piece
        start, count = 0, count - len(piece)


def mixed_type(file_type: str, name: str, layers: int) -> Type:
    """The mix that llama-quantize gives a model with grouped queries."""
    layer = int(name.split(".")[1]) if name.startswith("blk.") else 0
    role, eighth = name.rsplit(".", 1)[-1].removesuffix("_exps").removesuffix("_shexp"), layers // 8
    is_spared = not eighth <= layer < 7 * layers // 8 or (layer - eighth) % 3 == 2
    q4_k_m = Type.Q6_K if is_spared else Type.Q4_K
    usual, others = {
        "f16": (Type.F16, {"output": Type.F16}),
        # As with --pure, so that it has the bytes of onnx_generation.py's model.
        "q4_0": (Type.Q4_0, {"output": Type.Q4_0}),
        "q4_k_m": (Type.Q4_K, {"attn_v": q4_k_m, "attn_qkv": Type.Q5_K, "ffn_down": q4_k_m}),
        "q3_k_m": (
            Type.Q3_K,
            {
                "attn_v": Type.Q5_K if layer < 2 else Type.Q4_K,
                "attn_output": Type.Q4_K,
                "ffn_down": Type.Q5_K if layer < layers // 16 else Type.Q4_K,
            },
        ),
        "iq4_xs": (Type.IQ4_XS, {"attn_v": Type.Q5_K}),
        "iq2_xs": (
            Type.IQ2_XS,
            {
                "attn_v": Type.Q4_K,
                "ffn_down": Type.Q2_K if layer < eighth else Type.IQ2_XS,
                "token_embd": Type.Q2_K,
                "output": Type.Q5_K,
            },
        ),
        "mxfp4": (Type.MXFP4 if name.endswith("_exps") else Type.Q8_0, {"output": Type.Q8_0}),
    }[file_type]
    return ({"output": Type.Q6_K} | others).get(role, usual)


def random_tensor(name: str, size: tuple[int, ...], kind: Type) -> Tensor:
    seed = zlib.crc32(name.encode())
    random = np.random.default_rng(seed)
    if name.endswith((".bias", "_inp", "_conv1d")):
        deviation = 0.1 if name.endswith(".bias") else size[-1] ** -0.5
        return Tensor(name, size, Type.F32, [random.normal(0, deviation, size).astype(np.float32)])
    if len(size) == 1:
        gains = random.uniform(0.8, 1.2, size).astype(np.float32)
        return Tensor(name, size, Type.F32, [-gains if name.endswith("ssm_a") else gains])
    if size[-1] % gguf.GGML_QUANT_SIZES[kind][0]:
        kind = Type.Q8_0 if kind == Type.Q6_K else Type.Q5_0
    # Embeddings, and the product of each matrix with a normalised vector, have a variance of 1.
    pool = make_pool(kind, 1.0 if name == "token_embd" else size[-1] ** -0.5)
    return Tensor(
        name, size, kind, repeat(pool, seed % POOL_BLOCKS, math.prod(size) // BLOCK_LENGTH)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES, type=str.lower, help="1b and 8b are Llama 3's")
    parser.add_argument("type", choices=FILE_TYPES, type=str.lower)
    parser.add_argument("--layers", type=int, help="instead of the shape's own number")
    parser.add_argument("--vocabulary", type=int, help="instead of the shape's own size")
    parser.add_argument("--used", type=int, help="instead of a mixture's own experts for a token")
    parser.add_argument("--rope-factors", action="store_true", help="as Llama 3.1 has them")
    parser.add_argument("--folder", type=Path, default=Path("/dev/shm"), help="default: /dev/shm")
    arguments = parser.parse_args()

    shape, label = SHAPES[arguments.shape], arguments.shape
    for name in ("layers", "vocabulary", "used"):
        count = getattr(arguments, name)
        if count is None:
            continue
        if count < 1:
            parser.error(f"--{name} must be at least 1")
        if not hasattr(shape, name):
            parser.error(f"--{name} does not apply to {arguments.shape}")
        shape = dataclasses.replace(shape, **{name: count})
        label += f"-{count}"
    tensors = [
        random_tensor(name, size, mixed_type(arguments.type, name, shape.layers))
        for name, size in shape.tensors().items()
    ]
    if arguments.rope_factors:
        pairs = shape.head // 2
        factors = np.linspace(1, 8, pairs, dtype=np.float32)
        tensors.append(Tensor("rope_freqs", (pairs,), Type.F32, [factors]))
        label += "-factors"
    path = arguments.folder / f"llama-{label}-{arguments.type}.gguf"
    file_type = FILE_TYPES[arguments.type]
    write_model(path, shape, file_type, tensors, lambda writer: writer.add_tokenizer_model("none"))
    print(path)


if __name__ == "__main__":
    main()
