#!/usr/bin/env python3
"""Downloads SmolLM2-135M-Instruct and converts it to an F16 GGUF file.

llama.cpp's own converter handles every model, but needs PyTorch: several gigabytes for this one.
"""

import argparse
import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from llama_gguf import Shape, Tensor, Type, write_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def download_model() -> Path:
    """Asks for each file by name: a mirror that serves them may not list the repository."""
    paths = [Path(hf_hub_download(MODEL, name)) for name in FILES]
    return paths[0].parent


def read_json(path: Path) -> dict:
    return json.loads(path.read_text(encoding="utf-8"))


def interleave_pairs(matrix: np.ndarray, heads: int) -> np.ndarray:
    """The checkpoint rotates the two halves of each head; llama.cpp rotates neighbours."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def read_tensors(path: Path, shape: Shape) -> list[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    rotated_heads = {"attn_q": shape.heads, "attn_k": shape.kv_heads}
    tensors = []
    with gguf.utility.SafetensorsLocal(path) as checkpoint:
        for key, stored in checkpoint.items():
            if stored.dtype != "BF16":
                raise ValueError(f"{key} is {stored.dtype}, and only BF16 is converted")
            name = names[key.removesuffix(".weight")]
            values = gguf.quants.dequantize(stored.mmap_bytes(), Type.BF16).reshape(stored.shape)
            if heads := rotated_heads.get(name.split(".")[-1]):
                values = interleave_pairs(values, heads)
            kind = Type.F32 if values.ndim == 1 else Type.F16
            tensors.append(Tensor(name, values.shape, kind, [gguf.quants.quantize(values, kind)]))
    return tensors


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output

    folder = download_model()
    config = read_json(folder / "config.json")
    shape = Shape.from_config(
        config, rope_base=config["rope_theta"], epsilon=config["rms_norm_eps"]
    )
    tensors = read_tensors(folder / "model.safetensors", shape)
    file_type = gguf.LlamaFileType.MOSTLY_F16
    write_model(output, shape, file_type, tensors, lambda writer: add_tokenizer(writer, folder))


if __name__ == "__main__":
    main()
