"""The operators of optimised transformers, beside the CPU provider."""

import itertools

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from sessions import groups_of, on_both_devices, on_clatch
from single_nodes import MICROSOFT, Constant, by_the_standard, compare, draw, model_of, results

BATCH, TOKENS, HEADS, SIZE = 2, 5, 4, 16
WIDTH = HEADS * SIZE
pytestmark = on_both_devices


def padding_masks(rng, keys):
    some = rng.integers(0, 2, (BATCH, TOKENS, keys), "i4")
    some[..., 0] = 1
    return [None, numpy.int32([keys, 2]), some[:, 0], some]


def test_attention_that_projects(device, rng):
    x, weights = draw(rng, BATCH, TOKENS, 24), Constant(draw(rng, 24, 3 * WIDTH) / 5)
    bias = Constant(draw(rng, 3 * WIDTH))
    for past, causal in itertools.product([0, 3], [0, 1]):
        cache = draw(rng, 2, BATCH, HEADS, past, SIZE) if past else None
        bounds = numpy.int32([TOKENS + past, 3, 0, 0 if causal else 1])
        for mask in [*padding_masks(rng, TOKENS + past), bounds]:
            compare(
                device,
                f"{MICROSOFT}.Attention",
                [x, weights, bias, mask, cache],
                outputs="yp"[: 1 + bool(past)],
                num_heads=HEADS,
                unidirectional=causal,
            )
    inputs = [x, draw(rng, 24, 48), draw(rng, 48), None, None, draw(rng, 1, 2, TOKENS, TOKENS)]
    compare(
        device, f"{MICROSOFT}.Attention", inputs, 2e-4,
        num_heads=2, qkv_hidden_sizes=[8, 8, 32], scale=0.1,
    )  # fmt: skip


def test_multi_head_attention(device, rng):
    operator = f"{MICROSOFT}.MultiHeadAttention"
    q, k, v = (draw(rng, BATCH, TOKENS, WIDTH) for _ in "qkv")
    bias, past = draw(rng, 3 * WIDTH), [draw(rng, BATCH, HEADS, 3, SIZE) for _ in "kv"]
    for causal, mask in itertools.product([0, 1], padding_masks(rng, TOKENS + 3)):
        inputs = [q, k, v, bias, mask, draw(rng, BATCH, 1, TOKENS, TOKENS + 3), *past]
        compare(device, operator, inputs, outputs="ykv", num_heads=HEADS, unidirectional=causal)
    compare(device, operator, [q, draw(rng, BATCH, 9, WIDTH), draw(rng, BATCH, 9, 8)], num_heads=4)
    compare(device, operator, [q, *past], num_heads=HEADS, scale=0.5)


def test_a_padded_row_is_weighed_like_the_hosts(device, rng):
    inputs = [*(draw(rng, BATCH, TOKENS, WIDTH) for _ in "qkv"), None, numpy.int32([0, 3])]
    compare(device, f"{MICROSOFT}.MultiHeadAttention", inputs, 2e-3, num_heads=HEADS)


def test_heads_too_long_for_one_kernel(device, rng):
    q, k = draw(rng, 1, 4, 3, 600), draw(rng, 1, 2, 3, 600)
    # With a cap and a mask together, ONNX Runtime 1.24 departs from the standard.
    inputs = [q, k, draw(rng, 1, 2, 3, 8)]
    compare(device, "Attention", inputs, 1e-4, judge=by_the_standard, is_causal=1, softcap=3.0)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotation(device, interleaved, rng):
    operator = f"{MICROSOFT}.RotaryEmbedding"
    x, places = draw(rng, BATCH, TOKENS, WIDTH), rng.integers(0, 12, (BATCH, TOKENS))
    whole, part = ([Constant(draw(rng, 12, pairs)) for _ in "cs"] for pairs in (SIZE // 2, 3))
    compare(device, operator, [x, places, *whole], interleaved=interleaved)
    compare(device, operator, [x, numpy.int64([4]), *whole], interleaved=interleaved)
    compare(
        device, operator, [draw(rng, BATCH, HEADS, TOKENS, SIZE), places, *part],
        interleaved=interleaved, num_heads=HEADS, rotary_embedding_dim=6,
    )  # fmt: skip
    with pytest.raises(InvalidArgument, match="index 12 is out of range"):
        results(device, operator, [x, places * 0 + 12, *whole])


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), ("f2", 4e-3)])
def test_norms_and_activations(device, dtype, tolerance, rng):
    x, skip = draw(rng, 2, BATCH, TOKENS, WIDTH, dtype=dtype)
    gain, shift, bias = map(Constant, draw(rng, 3, WIDTH, dtype=dtype))
    summed = {"outputs": ("y", "", "", "sum")}
    for operator, inputs, more in [
        (f"{MICROSOFT}.SkipLayerNormalization", [x, skip, gain, shift, bias], summed),
        (f"{MICROSOFT}.SkipLayerNormalization", [x, skip[:1], gain], {"epsilon": 0.5}),
        (f"{MICROSOFT}.SkipSimplifiedLayerNormalization", [x, skip, gain, bias], summed),
        ("SimplifiedLayerNormalization", [x, gain], {}),
        ("LayerNormalization", [x, gain, shift], {"opset": 14}),
        (f"{MICROSOFT}.BiasGelu", [x, bias], {}),
        (f"{MICROSOFT}.FastGelu", [x, bias], {}),
        (f"{MICROSOFT}.Gelu", [x], {}),
        (f"{MICROSOFT}.QuickGelu", [x], {}),
        (f"{MICROSOFT}.QuickGelu", [x], {"alpha": 1.0}),
        (f"{MICROSOFT}.FusedMatMul", [x, skip], {"transB": 1, "alpha": 0.25}),
    ]:
        compare(device, operator, inputs, tolerance, **more)


def test_embedding(device, rng):
    words, segments, places, mask = (
        rng.integers(0, most, (BATCH, TOKENS), "i4") for most in (9, 2, 7, 2)
    )
    tables = [Constant(draw(rng, *shape)) for shape in [(9, 8), (7, 8), (2, 8), (8,), (8,)]]
    operator, mask = f"{MICROSOFT}.EmbedLayerNormalization", -numpy.sort(-mask)
    compare(device, operator, [words, segments, *tables, mask, places], outputs="yms")
    compare(device, operator, [words, None, *tables[:2], None, *tables[3:]], outputs="ym")
    with pytest.raises(InvalidArgument, match="index 9 is out of range"):
        results(device, operator, [words * 0 + 9, segments, *tables], outputs="ym")


def mix(x, logits, first, last, activate, k):
    scores = numpy.exp(logits) / numpy.exp(logits).sum(-1, keepdims=True)
    return numpy.array(
        [
            sum(row[e] * last[e] @ activate(e, first[e] @ token, token) for e in row.argsort()[-k:])
            for token, row in zip(x.astype(float), scores, strict=True)
        ]
    )


def test_experts(device, rng):
    operator, x, logits = f"{MICROSOFT}.MoE", draw(rng, 7, 16), draw(rng, 7, 4)
    first, up, last = draw(rng, 4, 24, 16) / 4, draw(rng, 4, 24, 16) / 4, draw(rng, 4, 16, 24) / 4
    for activation in "relu", "gelu", "silu", "identity":
        inputs = [x, logits, Constant(first), draw(rng, 4, 24), Constant(last), draw(rng, 4, 16)]
        compare(device, operator, inputs, k=2, activation_type=activation)
    compare(
        device, operator, [x[None], logits, numpy.hstack([first, up]), None, last],
        k=3, activation_type="swiglu", swiglu_fusion=1, normalize_routing_weights=1,
        swiglu_limit=1.0, activation_alpha=1.702, activation_beta=1.0,
    )  # fmt: skip
    # The CPU provider has neither of these layouts.
    right = mix(x, logits, first, last, lambda e, h, t: h / (1 + numpy.exp(-h)) * (up[e] @ t), 2)
    for inputs, more in [
        ([first, None, last, None, up], {"activation_type": "silu"}),
        (
            [numpy.hstack([first, up]), None, last],
            {"activation_type": "swiglu", "swiglu_fusion": 2},
        ),
    ]:
        ours = results(device, operator, [x, logits, *inputs], k=2, **more)[0]
        numpy.testing.assert_allclose(ours, right, atol=2e-5)


def test_what_is_not_understood_is_left_to_the_host(device, rng):
    x, gain = draw(rng, BATCH, TOKENS, WIDTH), draw(rng, WIDTH)
    model = model_of(f"{MICROSOFT}.SkipLayerNormalization", [x, x, gain], outputs="ym")
    assert not groups_of(on_clatch(model, alone=False, device=device))
    with pytest.raises(Fail, match="cannot be split into 5 heads"):
        results(device, f"{MICROSOFT}.MultiHeadAttention", [x, x, x], num_heads=5)
