#!/usr/bin/env python3
"""Downloads all-MiniLM-L6-v2 and converts it to an F16 GGUF file."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from llama_gguf import Metadata, Shape, Tensor, Type, write_model

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Bert(Shape):
    architecture = "bert"

    def metadata(self) -> Metadata:
        return super().metadata() | {"attention.layer_norm_epsilon": self.epsilon}


def download(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def read_tensors(layers: int) -> list[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    tensors = []
    with gguf.utility.SafetensorsLocal(download("model.safetensors")) as checkpoint:
        for key, stored in checkpoint.items():
            if key.startswith(("pooler.", "embeddings.position_ids")):
                continue
            name = names.get_name(key, (".weight", ".bias")).removesuffix(".weight")
            values = stored.mmap_bytes().view(np.float32).reshape(stored.shape)
            kind = Type.F16 if values.ndim == 2 and name.startswith("blk.") else Type.F32
            tensors.append(Tensor(name, values.shape, kind, [gguf.quants.quantize(values, kind)]))
    return tensors


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    """WordPiece marks the pieces that continue a word, and llama.cpp those that begin one."""
    pieces = download("vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    writer.add_tokenizer_model("bert")
    writer.add_token_list(
        [p[2:] if p.startswith("##") else p if p[0] + p[-1] == "[]" else f"▁{p}" for p in pieces]
    )
    writer.add_token_type_count(2)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output

    config = json.loads(download("config.json").read_text())
    shape = Bert.from_config(config, epsilon=config["layer_norm_eps"])
    file_type = gguf.LlamaFileType.MOSTLY_F16
    write_model(output, shape, file_type, read_tensors(shape.layers), add_tokenizer)


if __name__ == "__main__":
    main()
