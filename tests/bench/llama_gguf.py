"""Writes Llama models as GGUF files. Needs gguf-py, from llama.cpp's source tree."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int = 8192
    rope_base: float = 500000.0
    epsilon: float = 1e-5

    def tensors(self) -> dict[str, tuple[int, ...]]:
        """Names and NumPy shapes."""
        kv_width = self.width // self.heads * self.kv_heads
        layer = {
            "attn_norm": (self.width,),
            "attn_q": (self.width, self.width),
            "attn_k": (kv_width, self.width),
            "attn_v": (kv_width, self.width),
            "attn_output": (self.width, self.width),
            "ffn_norm": (self.width,),
            "ffn_gate": (self.feed_forward, self.width),
            "ffn_up": (self.feed_forward, self.width),
            "ffn_down": (self.width, self.feed_forward),
        }
        return {
            "token_embd": (self.vocabulary, self.width),
            **{f"blk.{i}.{name}": size for i in range(self.layers) for name, size in layer.items()},
            "output_norm": (self.width,),
            "output": (self.vocabulary, self.width),
        }


def byte_count(size: tuple[int, ...], kind: Type) -> int:
    block_length, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    return math.prod(size) // block_length * block_bytes


@dataclass(frozen=True)
class Tensor:
    name: str
    size: tuple[int, ...]
    kind: Type
    # Contiguous arrays that hold the tensor's bytes, in order.
    pieces: Iterable[np.ndarray]


def describe(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(shape.context)
    writer.add_rope_dimension_count(shape.width // shape.heads)
    writer.add_rope_freq_base(shape.rope_base)
    writer.add_layer_norm_rms_eps(shape.epsilon)


def write_tensor(path: Path, offset: int, tensor: Tensor) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        written = sum(file.write(piece.data) for piece in tensor.pieces)
    if written != byte_count(tensor.size, tensor.kind):
        raise ValueError(f"{tensor.name} does not have the shape {tensor.size}")


def write_model(
    path: Path,
    shape: Shape,
    file_type: gguf.LlamaFileType,
    tensors: list[Tensor],
    add_tokenizer: Callable[[gguf.GGUFWriter], None],
) -> None:
    """The file appears only once it is complete."""
    partial = path.with_name(path.name + ".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_file_type(file_type)
    describe(writer, shape)
    add_tokenizer(writer)
    sizes = [byte_count(tensor.size, tensor.kind) for tensor in tensors]
    for index, tensor in enumerate(tensors):
        name = f"{tensor.name}.weight"
        writer.add_tensor_info(name, tensor.size, np.dtype("f4"), sizes[index], tensor.kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        writer.close()
        offsets = [0]
        for size in [partial.stat().st_size, *sizes]:
            offsets.append(offsets[-1] + writer.ggml_pad(size, writer.data_alignment))
        os.truncate(partial, offsets[-1])
        with ThreadPoolExecutor() as threads:
            list(threads.map(write_tensor, [partial] * len(tensors), offsets[1:], tensors))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
