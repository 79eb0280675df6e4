"""Softmax, norms, attention, convolution, pooling and graphs, against PyTorch in float64."""

import clatch
import numpy
import pytest
from drawing import NARROW_FLOATS, Placed, chance, draw, draw_shape, pick, rounded
from matching import assert_matches, call, roundoff, sum_error

UNIT = roundoff("float32")


@pytest.fixture
def peer(torch):
    """Calls a function of torch.nn.functional on NumPy's arrays."""

    def widened(x):
        is_array = isinstance(x, numpy.ndarray)
        return torch.tensor(x.copy() if x.dtype == bool else x.astype(float)) if is_array else x

    def run(name, *arguments, **options):
        options = {key: widened(value) for key, value in options.items()}
        return getattr(torch.nn.functional, name)(*map(widened, arguments), **options).numpy()

    return run


def draw_pair(rng, least, most):
    return tuple(map(int, rng.integers(least, most + 1, 2)))


def test_softmax(device, rng, cases, peer):
    for _ in cases:
        dtype, shape = pick(rng, NARROW_FLOATS), draw_shape(rng, 1, may_be_empty=False)
        x, mask = draw(rng, dtype, shape, device), draw(rng, "bool", shape[-1:], device)
        axis, is_masked = int(rng.integers(-len(shape), len(shape))), chance(rng, 0.5)
        scores = numpy.where(mask.values | (not is_masked), x.values.astype(float) / 2, -numpy.inf)
        expected = numpy.nan_to_num(peer("softmax", scores, dim=axis))
        error = expected * (sum_error(shape[axis], dtype) + (32 + 4 * abs(x.values).max()) * UNIT)
        options = {"axis": axis, "scale": 0.5, "mask": mask.tensor if is_masked else None}
        actual = call(rng, device, dtype, shape, clatch.softmax, x.tensor, **options)
        assert_matches(actual, expected, dtype, error)


@pytest.mark.parametrize("name", ["rms_norm", "layer_norm"])
def test_norms(name, device, rng, cases, peer):
    for _ in cases:
        dtype, shape = pick(rng, NARROW_FLOATS), draw_shape(rng, 1, may_be_empty=False)
        x = draw(rng, dtype, shape, device)
        factors = [draw(rng, dtype, shape[-1:], device) for _ in range(1 + (name == "layer_norm"))]
        values, tensors = [y.values for y in factors], [y.tensor for y in factors]
        expected = peer(name, x.values, shape[-1:], *values, eps=0.25)
        # Taking away the mean cancels, so the error goes by the row's largest element.
        size = abs(expected) + abs(values[0]) * abs(x.values).max(-1, keepdims=True).astype(float)
        error = (sum_error(shape[-1], dtype) + 17 * UNIT) * size
        actual = call(
            rng, device, dtype, shape, getattr(clatch, name), x.tensor, *tensors, eps=0.25
        )
        assert_matches(actual, expected, dtype, error, signed_zeros=False)


def test_attention(device, rng, cases, peer):
    for _ in cases:
        (groups, share), (tokens, past), (depth, width) = (draw_pair(rng, 1, n) for n in (2, 9, 20))
        keys, causal = tokens + past, chance(rng, 0.5)
        shapes = [(groups * share, tokens, depth), (groups, keys, depth), (groups, keys, width)]
        q, k, v = (
            Placed(rng, rng.uniform(-1, 1, (2, *shape)).astype("float32"), "float32", device)
            for shape in shapes
        )
        mask = (rng.random((tokens, keys)) < 0.7) | (numpy.arange(keys) == 0)
        seen = mask & numpy.tri(tokens, keys, past if causal else keys, bool)
        inputs = (q.values, k.values, v.values)
        expected = peer("scaled_dot_product_attention", *inputs, attn_mask=seen, enable_gqa=True)
        actual = clatch.attention(q.tensor, k.tensor, v.tensor, mask=mask, causal=causal)
        scores_error = 2 * depth**0.5 * sum_error(depth, "float32")
        error = scores_error + 2 * sum_error(keys, "float32") + 32 * UNIT
        assert_matches(actual, expected, "float32", error)


def test_conv2d(device, rng, cases, peer):
    for _ in cases:
        dtype, groups = pick(rng, NARROW_FLOATS), pick(rng, [1, 1, 2, 3])
        channels, filters = draw_pair(rng, 1, 4)
        x = draw(rng, dtype, (2, groups * channels, *draw_pair(rng, 5, 12)), device)
        weight = draw(rng, dtype, (groups * filters, channels, *draw_pair(rng, 1, 3)), device)
        placed = [x, weight, draw(rng, dtype, (groups * filters,), device)][: pick(rng, [2, 3])]
        ranges = {"stride": (1, 3), "padding": (0, 2), "dilation": (1, 2)}
        options = {key: draw_pair(rng, *ends) for key, ends in ranges.items()} | {"groups": groups}
        expected = peer("conv2d", *[y.values for y in placed], **options)
        size = peer("conv2d", *[abs(y.values) for y in placed], **options)
        tensors = [y.tensor for y in placed]
        actual = call(rng, device, dtype, expected.shape, clatch.conv2d, *tensors, **options)
        error = sum_error(weight.values[0].size + 1, dtype) * size
        assert_matches(actual, expected, dtype, error, signed_zeros=False)


@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
def test_pooling(name, device, rng, cases, peer):
    for _ in cases:
        dtype, size = pick(rng, NARROW_FLOATS), draw_pair(rng, 1, 3)
        x = draw(rng, dtype, (2, 3, *draw_pair(rng, 5, 12)), device)
        options = {
            "stride": pick(rng, [None, 1, draw_pair(rng, 1, 3)]),
            "padding": int(rng.integers(min(size) // 2 + 1)),
            "ceil_mode": chance(rng, 0.5),
        }
        if name == "max_pool2d":
            options["dilation"] = draw_pair(rng, 1, 2)
        else:
            options["count_include_pad"] = chance(rng, 0.5)
        expected, function = peer(name, x.values, size, **options), getattr(clatch, name)
        actual = call(rng, device, dtype, expected.shape, function, x.tensor, size, **options)
        error = (
            0 if name == "max_pool2d" else 14 * UNIT * peer(name, abs(x.values), size, **options)
        )
        assert_matches(actual, expected, dtype, error, signed_zeros=False)


def test_a_graph_fuses_a_composed_norm_and_replays_it_on_new_values(device, rng, peer):
    x, out = (clatch.empty((3, 64), dtype="float16", device=device) for _ in range(2))
    weight = draw(rng, "float16", (64,), device)
    with clatch.record(device) as graph:
        scale = clatch.rsqrt(clatch.mean(x**2, axis=-1, keepdims=True) + 0.25)
        clatch.multiply(x * scale, weight.tensor, out=out)
    assert graph.op_count <= 2
    for _ in range(2):
        x[...] = values = rounded(rng.standard_normal(x.shape), "float16")
        graph.launch()
        expected = peer("rms_norm", values, (64,), weight.values, eps=0.25)
        assert_matches(out, expected, "float16", 4 * 2.0**-11 * abs(expected))


def test_a_recording_refuses_reads_and_ends_with_an_exception(device):
    x = clatch.asarray([1.0], device=device)
    with pytest.raises(clatch.Error, match="recording"), clatch.record(device) as graph:
        x += 1
        assert "unreadable" in repr(x)
        x.item()
    with pytest.raises(RuntimeError, match="recording failed"):
        graph.launch()
    assert x.item() == 1
