#!/usr/bin/env python3
"""Generates a Llama model with random weights and no tokenizer, as a GGUF file."""

import argparse
import dataclasses
import functools
import zlib
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from llama_gguf import Shape, Tensor, Type, byte_count, write_model

SHAPES = {
    "small": Shape(layers=4, width=512, feed_forward=1536, heads=4, kv_heads=2, vocabulary=4096),
    "8b": Shape(layers=32, width=4096, feed_forward=14336, heads=32, kv_heads=8, vocabulary=128256),
}
FILE_TYPES = {"f16": gguf.LlamaFileType.MOSTLY_F16, "q4_k_m": gguf.LlamaFileType.MOSTLY_Q4_K_M}

# Matrices repeat a pool of random blocks. A prime count keeps their rows from repeating with it.
POOL_BLOCKS = 16411
BLOCK_LENGTH = 256


def with_scale(blocks: np.ndarray, kind: Type, scale: float) -> np.ndarray:
    if kind == Type.Q4_K:
        # The second number scales the minimums, and centres 4-bit values on zero.
        blocks[:, :4] = np.array([scale, 7.5 * scale], np.float16).view(np.uint8)
    else:
        blocks[:, -2:] = np.array([scale], np.float16).view(np.uint8)
    return blocks


@functools.cache
def make_pool(kind: Type, deviation: float) -> np.ndarray:
    """Rows of bytes, each holding BLOCK_LENGTH weights with a mean of 0."""
    random = np.random.default_rng(1)
    if kind == Type.F16:
        values = random.standard_normal((POOL_BLOCKS, BLOCK_LENGTH), np.float32)
        return (values * deviation).astype(np.float16).view(np.uint8)
    blocks = random.integers(0, 256, (POOL_BLOCKS, byte_count((BLOCK_LENGTH,), kind)), np.uint8)
    unscaled = gguf.quants.dequantize(with_scale(blocks[:256], kind, 1.0), kind)
    return with_scale(blocks, kind, deviation / float(unscaled.std()))


def repeat(pool: np.ndarray, start: int, count: int) -> Iterator[np.ndarray]:
    while count > 0:
        piece = pool[start : start + count]
        yield piece
        start, count = 0, count - len(piece)


def q4_k_m_type(name: str, layers: int) -> Type:
    """The mix that llama-quantize gives a Llama whose rows are multiples of 256."""
    if name.endswith(("attn_v", "ffn_down")):
        layer, eighth = int(name.split(".")[1]), layers // 8
        if not eighth <= layer < 7 * layers // 8 or (layer - eighth) % 3 == 2:
            return Type.Q6_K
    return Type.Q6_K if name == "output" else Type.Q4_K


def random_tensor(name: str, size: tuple[int, ...], matrix_type: Type) -> Tensor:
    seed = zlib.crc32(name.encode())
    if len(size) == 1:
        gains = np.random.default_rng(seed).uniform(0.8, 1.2, size).astype(np.float32)
        return Tensor(name, size, Type.F32, [gains])
    # Embeddings, and the product of each matrix with a normalised vector, have a variance of 1.
    pool = make_pool(matrix_type, 1.0 if name == "token_embd" else size[1] ** -0.5)
    pieces = repeat(pool, seed % POOL_BLOCKS, size[0] * size[1] // BLOCK_LENGTH)
    return Tensor(name, size, matrix_type, pieces)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES, type=str.lower, help="8b is Llama-3-8B's")
    parser.add_argument("type", choices=FILE_TYPES, type=str.lower)
    parser.add_argument("--layers", type=int, help="instead of the shape's own number")
    parser.add_argument("--vocabulary", type=int, help="instead of the shape's own size")
    parser.add_argument("--rope-factors", action="store_true", help="as Llama 3.1 has them")
    parser.add_argument("--folder", type=Path, default=Path("/dev/shm"), help="default: /dev/shm")
    arguments = parser.parse_args()

    shape, label = SHAPES[arguments.shape], arguments.shape
    for name in ("layers", "vocabulary"):
        count = getattr(arguments, name)
        if count is None:
            continue
        if count < 1:
            parser.error(f"--{name} must be at least 1")
        shape = dataclasses.replace(shape, **{name: count})
        label += f"-{count}"
    tensors = [
        random_tensor(
            name, size, Type.F16 if arguments.type == "f16" else q4_k_m_type(name, shape.layers)
        )
        for name, size in shape.tensors().items()
    ]
    if arguments.rope_factors:
        pairs = shape.width // shape.heads // 2
        factors = np.linspace(1, 8, pairs, dtype=np.float32)
        tensors.append(Tensor("rope_freqs", (pairs,), Type.F32, [factors]))
        label += "-factors"
    path = arguments.folder / f"llama-{label}-{arguments.type}.gguf"
    file_type = FILE_TYPES[arguments.type]
    write_model(path, shape, file_type, tensors, lambda writer: writer.add_tokenizer_model("none"))
    print(path)


if __name__ == "__main__":
    main()
