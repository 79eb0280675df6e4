"""Writes models as GGUF files. Needs gguf-py, from llama.cpp's source tree."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
# Names and NumPy shapes.
Sizes = dict[str, tuple[int, ...]]
Metadata = dict[str, int | float | list[int]]


@dataclass(frozen=True)
class Shape:
    """A Llama."""

    architecture: ClassVar[str] = "llama"
    second_norm: ClassVar[str] = "ffn_norm"
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int = 8192
    rope_base: float = 500000.0
    epsilon: float = 1e-5
    # With 0, the heads share the width.
    head_size: int = 0

    @classmethod
    def from_config(cls, config: dict, **others) -> "Shape":
        """From the config.json of a checkpoint."""
        return cls(
            layers=config["num_hidden_layers"],
            width=config["hidden_size"],
            feed_forward=config["intermediate_size"],
            heads=config["num_attention_heads"],
            kv_heads=config.get("num_key_value_heads", config["num_attention_heads"]),
            vocabulary=config["vocab_size"],
            context=config["max_position_embeddings"],
            **others,
        )

    @property
    def head(self) -> int:
        return self.head_size or self.width // self.heads

    def metadata(self) -> Metadata:
        """The keys that follow the architecture's name."""
        return {
            "block_count": self.layers,
            "embedding_length": self.width,
            "feed_forward_length": self.feed_forward,
            "vocab_size": self.vocabulary,
            "context_length": self.context,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.key_length": self.head,
            "attention.value_length": self.head,
            "attention.layer_norm_rms_epsilon": float(self.epsilon),
            "rope.dimension_count": self.head,
            "rope.freq_base": float(self.rope_base),
        }

    def attention_sizes(self, _layer: int) -> Sizes:
        return {
            "attn_q": (self.heads * self.head, self.width),
            "attn_k": (self.kv_heads * self.head, self.width),
            "attn_v": (self.kv_heads * self.head, self.width),
            "attn_output": (self.width, self.heads * self.head),
        }

    def feed_forward_sizes(self, _layer: int) -> Sizes:
        return {
            "ffn_gate": (self.feed_forward, self.width),
            "ffn_up": (self.feed_forward, self.width),
            "ffn_down": (self.width, self.feed_forward),
        }

    def tensors(self) -> Sizes:
        sizes: Sizes = {"token_embd": (self.vocabulary, self.width)}
        for i in range(self.layers):
            layer = {
                "attn_norm": (self.width,),
                **self.attention_sizes(i),
                self.second_norm: (self.width,),
                **self.feed_forward_sizes(i),
            }
            sizes |= {f"blk.{i}.{name}": size for name, size in layer.items()}
        return sizes | {"output_norm": (self.width,), "output": (self.vocabulary, self.width)}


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
    adders = {int: writer.add_uint32, float: writer.add_float32, list: writer.add_array}
    for key, value in shape.metadata().items():
        adders[type(value)](f"{shape.architecture}.{key}", value)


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
    writer = gguf.GGUFWriter(partial, shape.architecture)
    writer.add_file_type(file_type)
    describe(writer, shape)
    add_tokenizer(writer)
    sizes = [byte_count(tensor.size, tensor.kind) for tensor in tensors]
    for index, tensor in enumerate(tensors):
        name = tensor.name + ("" if tensor.name.endswith((".bias", "ssm_a")) else ".weight")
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
