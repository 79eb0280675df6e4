#!/usr/bin/env python3
"""Downloads whisper-tiny and converts it to whisper.cpp's format, in F16.

whisper.cpp's own converter needs PyTorch.
"""

import argparse
import json
import struct
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "openai/whisper-tiny"
MAGIC, HAS_HALVES = 0x67676D6C, 1
# In the order of the file's header.
SIZES = [
    "vocab_size",
    *("max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"),
    "num_mel_bins",
]
# Applied in this order.
RENAMED = {
    "model.": "",
    "layers.": "blocks.",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "final_layer_norm": "mlp_ln",
    "encoder.layer_norm": "encoder.ln_post",
    "layer_norm": "ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def download_json(name: str) -> dict:
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text(encoding="utf-8"))


def integers(*values: int) -> bytes:
    return struct.pack(f"{len(values)}i", *values)


def vocabulary() -> Iterator[bytes]:
    byte_of = {letter: byte for byte, letter in gguf.vocab.bytes_to_unicode().items()}
    numbers = download_json("vocab.json")
    yield integers(len(numbers))
    for token in sorted(numbers, key=numbers.get):
        yield integers(len(token)) + bytes(byte_of[letter] for letter in token)


def tensors() -> Iterator[bytes]:
    path = Path(hf_hub_download(MODEL, "model.safetensors"))
    with gguf.utility.SafetensorsLocal(path) as checkpoint:
        for name, stored in checkpoint.items():
            for old, new in RENAMED.items():
                name = name.replace(old, new)
            values = stored.mmap_bytes().view(np.float32).reshape(stored.shape)
            is_half = values.ndim > 1 and "positional" not in name
            if "conv" in name and values.ndim == 1:
                values = values[:, None]
            yield integers(values.ndim, len(name), is_half, *values.shape[::-1]) + name.encode()
            yield values.astype(np.float16 if is_half else np.float32).tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output

    config = download_json("config.json")
    filters = np.array(download_json("preprocessor_config.json")["mel_filters"], np.float32)
    header = integers(MAGIC, *(config[key] for key in SIZES), HAS_HALVES, *filters.shape)
    output.write_bytes(b"".join([header, filters.tobytes(), *vocabulary(), *tensors()]))


if __name__ == "__main__":
    main()
