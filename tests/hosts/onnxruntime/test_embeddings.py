"""A real sentence encoder."""

import huggingface_hub
import numpy
import tokenizers
from sessions import groups_of, on_clatch, on_host

MODEL = "Xenova/all-MiniLM-L6-v2"
LEAST_COSINE = 0.9999
SENTENCES = [
    "The ferry leaves the harbour at dawn.",
    "A boat departs from the port early in the morning.",
    "Whisk the eggs with the sugar until they are pale, and then fold in the flour.",
    "No.",
]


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


def test_embeddings_match_the_cpu_providers():
    path = huggingface_hub.hf_hub_download(MODEL, "onnx/model.onnx")
    session, reference = on_clatch(path), on_host(path)
    assert len(groups_of(session)) == 1
    for sentences in SENTENCES[3:], SENTENCES[:2], SENTENCES:
        inputs = encode(sentences)
        embeddings = embed(session, inputs)
        assert (embeddings * embed(reference, inputs)).sum(axis=1).min() >= LEAST_COSINE
    assert (embeddings[1:] @ embeddings[0]).argmax() == 0
