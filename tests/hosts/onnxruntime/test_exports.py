"""Pretrained networks, through both of PyTorch's exporters, with Clatch taking every node."""

import numpy
import pytest
from sessions import groups_of, on_clatch, on_host

LEAST_COSINE = 0.9999
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("dynamo", [False, True])]


def export(model, example, varying, dynamo, path):
    """`varying` is how many leading axes of each input may change."""
    import torch

    class FirstOutput(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *inputs):
            return self.model(**dict(zip(example, inputs, strict=True)))[0]

    axes = {axis: f"axis_{axis}" for axis in range(varying)}
    shapes = (
        {"dynamic_shapes": ((axes,) * len(example),)}
        if dynamo
        else {"dynamic_axes": dict.fromkeys(example, axes)}
    )
    inputs = tuple(map(torch.from_numpy, example.values()))
    torch.onnx.export(
        FirstOutput().eval(), inputs, path, input_names=list(example), dynamo=dynamo, **shapes
    )
    return str(path)


def assert_same_outputs(path, inputs):
    session = on_clatch(path)
    assert len(groups_of(session)) == 1
    ours, theirs = (each.run(None, inputs)[0].astype(float) for each in (session, on_host(path)))
    # GPT-2's logits share a large offset, which would hide any error.
    ours, theirs = (rows - theirs.mean(axis=-1, keepdims=True) for rows in (ours, theirs))
    norms = numpy.linalg.norm(ours, axis=-1) * numpy.linalg.norm(theirs, axis=-1)
    assert ((ours * theirs).sum(axis=-1) / norms).min() >= LEAST_COSINE


def test_resnet_logits(dynamo, rng, tmp_path):
    import transformers

    def images(count):
        return {"pixel_values": rng.standard_normal((count, 3, 224, 224), numpy.float32)}

    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    assert_same_outputs(export(model, images(2), 1, dynamo, tmp_path / "resnet.onnx"), images(3))


def tokens(rng, batch, length):
    mask = numpy.ones((batch, length), numpy.int64)
    mask[0, length // 2 :] = 0
    return {"input_ids": rng.integers(1000, 20000, mask.shape), "attention_mask": mask}


def test_gpt2_logits(dynamo, rng, tmp_path):
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(
        "openai-community/gpt2", use_cache=False
    )
    path = export(model, tokens(rng, 2, 8), 2, dynamo, tmp_path / "gpt2.onnx")
    assert_same_outputs(path, tokens(rng, 3, 13))


def test_bert_states(dynamo, rng, tmp_path):
    import transformers

    model = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    path = export(model, tokens(rng, 2, 8), 2, dynamo, tmp_path / "bert.onnx")
    assert_same_outputs(path, tokens(rng, 3, 13))
