"""SmolLM2 with 4-bit weights runs as one group, and writes what it does on the CPU provider."""

import functools
import json
import types
from pathlib import Path

import huggingface_hub
import numpy
import pytest
import tokenizers
from onnx_llama import BLOCK, Decoding, write_llama
from real_models import distance, kept, on_both_backends, whole_on_clatch
from sessions import offered_devices, on_host

download = functools.partial(huggingface_hub.hf_hub_download, "HuggingFaceTB/SmolLM2-135M-Instruct")
TOLERANCES = {"float32": 1e-3, "float16": 2e-2}
CAPACITY, ANSWER_LENGTH = 64, 8
# With a word of the answer.
QUESTIONS = {"What is the capital of France?": "Paris", "Count from one to five, please.": ""}


class Checkpoint:
    """The weights in a safetensors file of bf16."""

    def __init__(self, path):
        contents = numpy.memmap(path, mode="r")
        start = 8 + int(contents[:8].view("<u8")[0])
        self.entries, self.data = json.loads(bytes(contents[8:start])), contents[start:]

    def floats(self, name, shape):
        entry = self.entries[f"{name.replace('lm_head', 'model.embed_tokens')}.weight"]
        halves = self.data[slice(*entry["data_offsets"])].view("<u2")
        return (numpy.array(halves, numpy.uint32) << 16).view(numpy.float32).reshape(shape)

    def codes(self, names, _rows, _columns):
        """The largest weight of each block becomes code 0, which is 8 steps from zero."""
        blocks = numpy.concatenate([self.floats(name, (-1, BLOCK)) for name in names])
        scales = numpy.take_along_axis(blocks, abs(blocks).argmax(1, keepdims=True), 1) / -8
        codes = (numpy.rint(blocks / scales) + 8).clip(0, 15).astype(numpy.uint8)
        return codes[:, ::2] | codes[:, 1::2] << 4, scales


@kept
def smollm2(path, dtype):
    config = json.loads(Path(download("config.json")).read_text())
    shape = types.SimpleNamespace(
        layers=config["num_hidden_layers"],
        width=config["hidden_size"],
        feed_forward=config["intermediate_size"],
        heads=config["num_attention_heads"],
        kv_heads=config["num_key_value_heads"],
        head=config["hidden_size"] // config["num_attention_heads"],
        vocabulary=config["vocab_size"],
        context=config["max_position_embeddings"],
        rope_base=float(config["rope_theta"]),
        epsilon=config["rms_norm_eps"],
    )
    write_llama(path, shape, dtype, Checkpoint(download("model.safetensors")))


def answer(decoding, question):
    """The greedy text, and the logits of each of its tokens."""
    tokenizer = tokenizers.Tokenizer.from_file(download("tokenizer.json"))
    prompt = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    rows = [decoding.step(tokenizer.encode(prompt).ids).copy()]
    while len(rows) < ANSWER_LENGTH:
        rows.append(decoding.step([rows[-1].argmax()]).copy())
    return tokenizer.decode([row.argmax() for row in rows]), numpy.array(rows)


@functools.cache
def answers_on_host():
    session = on_host(smollm2("float32"))
    return {question: answer(Decoding(session), question) for question in QUESTIONS}


@on_both_backends
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_smollm2(device, dtype):
    session, vendor = whole_on_clatch(smollm2(dtype), device), offered_devices()[0].device.vendor_id
    for capacity in CAPACITY, None:
        for question, (right_text, right_logits) in answers_on_host().items():
            text, logits = answer(Decoding(session, vendor, capacity), question)
            assert text == right_text and QUESTIONS[question] in text
            assert distance(logits, right_logits) <= TOLERANCES[dtype]
