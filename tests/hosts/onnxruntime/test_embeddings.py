"""A real sentence encoder, as published and after ONNX Runtime's own tools."""

import huggingface_hub
import numpy
import onnx
import pytest
import tokenizers
from real_models import distance, kept, on_both_backends, whole_on_clatch
from sessions import on_host

MODEL = "Xenova/all-MiniLM-L6-v2"
LEAST_COSINE = 0.9999
SENTENCES = [
    "The ferry leaves the harbour at dawn.",
    "A boat departs from the port early in the morning.",
    "Whisk the eggs with the sugar until they are pale, and then fold in the flour.",
    "No.",
]
BATCHES = SENTENCES[3:], SENTENCES[:2], SENTENCES


def encode(sentences):
    path = huggingface_hub.hf_hub_download(MODEL, "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(path)
    rows = [tokenizer.encode(sentence).ids for sentence in sentences]
    ids = numpy.zeros((len(rows), max(map(len, rows))), numpy.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return {"input_ids": ids, "attention_mask": numpy.sign(ids), "token_type_ids": 0 * ids}


def embed(session, inputs):
    states = session.run(None, inputs)[0].astype(float)
    sums = (states * inputs["attention_mask"][..., None]).sum(axis=1)
    return sums / numpy.linalg.norm(sums, axis=1, keepdims=True)


def published(name="model"):
    return huggingface_hub.hf_hub_download(MODEL, f"onnx/{name}.onnx")


def operators_in(path):
    return {node.op_type for node in onnx.load(path).graph.node}


@kept
def minilm_in_4_bits(path):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # It declares the opset of 4-bit types, and leaves the nodes as they are.
    model = onnx.version_converter.convert_version(onnx.load(published()), 21)
    settings = {"block_size": 32, "op_types_to_quantize": ("MatMul", "Gather")}
    quantiser = MatMulNBitsQuantizer(model, **settings)
    quantiser.process()
    quantiser.model.save_model_to_file(path)
    assert {"MatMulNBits", "GatherBlockQuantized"} <= operators_in(path)


@kept
def minilm_optimised(path):
    from onnxruntime.transformers import optimizer

    optimised = optimizer.optimize_model(published(), num_heads=12, hidden_size=384, opt_level=0)
    optimised.save_model_to_file(path)
    fused = {"Attention", "BiasGelu", "EmbedLayerNormalization", "SkipLayerNormalization"}
    assert fused <= operators_in(path)


def assert_same_embeddings(path, device):
    session, reference = whole_on_clatch(path, device), on_host(path)
    for sentences in BATCHES:
        inputs = encode(sentences)
        embeddings = embed(session, inputs)
        assert (embeddings * embed(reference, inputs)).sum(axis=1).min() >= LEAST_COSINE
    assert (embeddings[1:] @ embeddings[0]).argmax() == 0


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_embeddings_match_the_cpu_providers(device):
    assert_same_embeddings(published(), device)


@on_both_backends
def test_embeddings_in_8_bits(device):
    """One activation that rounds the other way changes many, also between the CPU provider's own
    levels of optimisation. So the measure is what quantising costs."""
    path = published("model_quantized")
    sessions = whole_on_clatch(path, device), on_host(path), on_host(published())
    for sentences in BATCHES:
        ours, quantised, exact = (embed(session, encode(sentences)) for session in sessions)
        assert distance(ours, quantised) <= distance(quantised, exact)
    assert (ours[1:] @ ours[0]).argmax() == 0


@pytest.mark.slow
@on_both_backends
@pytest.mark.parametrize("rewrite", [minilm_in_4_bits, minilm_optimised])
def test_embeddings_after_the_hosts_tools(device, rewrite):
    assert_same_embeddings(rewrite(), device)
