"""Seeded cases of the operators on images and signals, for what ONNX's node tests leave out."""

import math
import types

import numpy
import onnx
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from sessions import on_clatch, parse
from single_nodes import (
    Constant,
    assert_close,
    by_the_host,
    by_the_standard,
    draw,
    feeds_of,
    judged,
    model_of,
    results,
)

CASES = {"cpu": 60, "opencl": 1}
# The oldest refuses a one-sided inverse DFT, and miscounts the padding in a mean.
IS_RECENT_HOST = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 32)
TRANSFORMATIONS = [
    "align_corners",
    "asymmetric",
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
]
ROUNDINGS = ["ceil", "floor", "round_prefer_ceil", "round_prefer_floor"]


def check(operator, inputs, device, judge=by_the_host, **details):
    """`judge` may be the list of results."""
    what = f"{operator} {[numpy.shape(x) if numpy.size(x) > 8 else x for x in inputs]} {details}"
    details["stated"] = True
    right = judged(judge, operator, inputs, **details) if callable(judge) else judge
    for actual, expected in zip(results(device, operator, inputs, **details), right, strict=True):
        assert_close(actual, numpy.asarray(expected), what)


def standard_in(least):
    """The reference code computes in the type of its inputs, so this widens them."""

    def run(model, feeds):
        floats = {name: x for name, x in feeds.items() if x.dtype.kind == "f"}
        wide = {name: x.astype(numpy.promote_types(x.dtype, least)) for name, x in floats.items()}
        return [y.astype(feeds["x0"].dtype) for y in by_the_standard(model).run(None, feeds | wide)]

    return lambda model: types.SimpleNamespace(run=lambda _, feeds: run(model, feeds))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def any_floats(rng, *shape):
    return draw(rng, *shape, dtype=pick(rng, "f2", "f4", "f4"))


def scales_or_sizes(rng, x, first):
    """Inputs that change the axes from `first` on, and leave none empty."""
    count = x.ndim - first
    if rng.integers(2):
        return [None, numpy.array([*x.shape[:first], *rng.integers(1, 14, count)])]
    return [numpy.float32([1] * first + [*rng.choice([0.5, 0.75, 1, 1.5, 2, 3], count)])]


def nearest_resizes(rng, device):
    x = (9 * draw(rng, *rng.integers(2, 8, rng.integers(2, 6)))).astype(pick(rng, "f4", "i4"))
    check(
        "Resize",
        [x, None, *scales_or_sizes(rng, x, rng.integers(x.ndim))],
        device,
        coordinate_transformation_mode=pick(rng, *TRANSFORMATIONS),
        nearest_mode=pick(rng, *ROUNDINGS),
    )


def smooth_resizes(rng, device):
    """The reference code misplaces symmetric windows that start within a rounding of a pixel."""
    mode, transformation = pick(rng, "linear", "cubic"), pick(rng, *TRANSFORMATIONS)
    is_plain = transformation == "half_pixel_symmetric"
    x = any_floats(rng, 2, 2, *rng.integers(2, 9, 2 if is_plain else rng.integers(1, 4)))
    antialias = int(transformation != "align_corners" and rng.integers(2))
    check(
        "Resize",
        [x, None, *scales_or_sizes(rng, x, 2 if is_plain else rng.integers(1, x.ndim))],
        device,
        by_the_host if is_plain else standard_in("f4"),
        mode=mode,
        coordinate_transformation_mode=transformation,
        antialias=antialias,
        exclude_outside=int((antialias or mode == "cubic") and rng.integers(2)),
        cubic_coeff_a=pick(rng, -0.5, -0.75),
    )


def crops(rng, device):
    x = draw(rng, 1, 2, *rng.integers(2, 7, 2))
    corners = numpy.float32([0, 0, *rng.uniform(-0.3, 1.3, 2), 1, 1, *rng.uniform(-0.3, 1.3, 2)])
    check(
        "Resize",
        [x, corners, None, numpy.array([1, 2, *rng.choice([1, 7, 8, 11], 2)])],
        device,
        mode=pick(rng, "nearest", "linear", "cubic"),
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=7.0,
    )


def resizes_that_keep_proportions(rng, device):
    check(
        "Resize",
        [draw(rng, 1, 2, *rng.integers(5, 9, 2)), None, None, rng.integers(3, 14, 2)],
        device,
        mode=pick(rng, "nearest", "linear"),
        axes=pick(rng, [2, 3], [3, 2]),
        keep_aspect_ratio_policy=pick(rng, "not_larger", "not_smaller"),
    )


def old_resizes(rng, device):
    x, mode = draw(rng, 1, 2, 5, 7), pick(rng, "nearest", "linear")
    scales = numpy.float32([1, 1, *rng.uniform(1, 3, 2)])
    check("Upsample", [x], device, opset=7, mode=mode, scales=scales.tolist())
    check("Upsample", [x, scales], device, opset=9, mode=mode)
    check("Resize", [x, scales ** pick(rng, 1, -1)], device, opset=10, mode=mode)


def any_window(rng, rank):
    window = {"kernel_shape": rng.integers(1, 4, rank), "strides": rng.integers(1, 4, rank)}
    if rng.random() < 0.3:
        window["strides"] = numpy.minimum(window["strides"], window["kernel_shape"])
        return {**window, "auto_pad": pick(rng, "SAME_UPPER", "SAME_LOWER", "VALID")}
    window["pads"] = rng.integers(0, numpy.tile(window["kernel_shape"], 2))
    return {**window, "dilations": rng.integers(1, 3, rank)}


def convolutions_of_volumes(rng, device):
    groups, channels, filters = map(int, rng.integers(1, 3, 3))
    window = any_window(rng, 3)
    x = any_floats(rng, 2, groups * channels, *rng.integers(5, 8, 3))
    weights = draw(rng, groups * filters, channels, *window["kernel_shape"], dtype=x.dtype)
    inputs = [x, Constant(weights), draw(rng, groups * filters, dtype=x.dtype)]
    check("Conv", inputs, device, group=groups, **window)


def transposed_convolutions(rng, device):
    rank, groups = rng.integers(1, 4), pick(rng, 1, 1, 2)
    window = any_window(rng, rank)
    x = any_floats(rng, 2, groups * 3, *rng.integers(5, 8, rank))
    if rng.integers(2):
        window["kernel_shape"] = window["strides"] * rng.integers(1, 4, rank)
        window.pop("dilations", None)
    if "pads" in window:
        window["output_padding"] = rng.integers(0, window["strides"])
    if rng.random() < 0.2:
        window.pop("pads", None)
        window["output_shape"] = (x.shape[2:] - rng.integers(1, 3, rank)) * window["strides"] + 1
    weights = draw(rng, groups * 3, 2, *window["kernel_shape"], dtype=x.dtype)
    inputs = [x, Constant(weights), pick(rng, None, draw(rng, groups * 2, dtype=x.dtype))]
    check("ConvTranspose", inputs, device, opset=17, group=groups, **window)


def poolings(rng, device):
    rank = rng.integers(1, 4)
    window = any_window(rng, rank)
    window["ceil_mode"] = int(window.get("auto_pad") != "VALID" and rng.integers(2))
    x = draw(rng, 2, 3, *rng.integers(5, 9, rank))
    ties = (2 * x).astype("i1").astype(pick(rng, "i1", "f2", "f4"))
    check(
        "MaxPool", [ties], device, outputs="yz", storage_order=pick(rng, 0, 1), opset=12, **window
    )
    check("AveragePool", [x], device, **window)
    if IS_RECENT_HOST:
        check("AveragePool", [x], device, count_include_pad=1, **window | {"dilations": [1] * rank})
    check("LpPool", [x], device, p=pick(rng, 1, 2, 3), **window)
    check("GlobalLpPool", [x], device, p=pick(rng, 1, 2, 3), opset=17)


def columns(rng, device):
    rank = rng.integers(1, 4)
    sides, block = rng.integers(5, 8, rank), rng.integers(1, 4, rank)
    strides, dilations, before, after = rng.integers([[1], [1], [0], [0]], 3, (4, rank))
    count = ((sides + before + after - dilations * (block - 1) - 1) // strides + 1).prod()
    inputs = [draw(rng, 2, 2 * block.prod(), count), sides, block]
    window = {"strides": strides, "dilations": dilations, "pads": [*before, *after]}
    check("Col2Im", inputs, device, by_the_standard, **window)


def blocks(rng, device):
    side = pick(rng, 1, 2, 3)
    deep, wide = draw(rng, 2, 2 * side**2, 3, 2), draw(rng, 2, 3, 2 * side, side)
    check("DepthToSpace", [deep], device, blocksize=side, mode=pick(rng, "DCR", "CRD"))
    check("SpaceToDepth", [wide], device, blocksize=side)


def pads(rng, device):
    x = draw(rng, *rng.integers(4, 7, rng.integers(1, 5)))
    amounts, mode = rng.integers(-1, 3, 2 * x.ndim), pick(rng, "constant", "edge", "reflect")
    check("Pad", [x, amounts], device, mode=mode)
    check("Pad", [x], device, opset=10, mode=mode, pads=amounts, value=1.5)
    check("Pad", [x, rng.integers(0, 9, 2 * x.ndim)], device, by_the_standard, mode="wrap")
    check("CenterCropPad", [x, rng.integers(1, 9, x.ndim)], device, by_the_standard)


def norms(rng, device):
    groups, each = map(int, rng.integers(1, 4, 2))
    x = any_floats(rng, 2, groups * each, *rng.integers(3, 6, rng.integers(1, 4)))
    weight, bias = draw(rng, 2, groups * each, dtype=x.dtype)
    standard = standard_in("f4")
    check("InstanceNormalization", [x, weight, bias], device, standard, epsilon=0.01)
    check("GroupNormalization", [x, weight, bias], device, num_groups=groups)
    check("LpNormalization", [x], device, opset=17, axis=pick(rng, 0, 1, -1), p=pick(rng, 1, 2))
    check("MeanVarianceNormalization", [x], device, standard, axes=pick(rng, [0, 2], [1, 2]))
    check("LRN", [draw(rng, 2, 5, 3, 2)], device, size=pick(rng, 1, 3, 7), alpha=0.5, beta=0.6)
    inputs = [a.astype("f4") for a in (x, weight, bias, weight + 1, bias**2)]
    check("BatchNormalization", inputs, device, outputs="ymv", training_mode=1, momentum=0.7)


def rankings(rng, device):
    x = (2 * draw(rng, *rng.integers(1, 6, rng.integers(1, 4)))).astype("i8")
    axis = int(rng.integers(-x.ndim, x.ndim))
    k, floats = int(rng.integers(x.shape[axis] + 1)), x.astype("f4")
    check("TopK", [x, [k]], device, outputs="yz", axis=axis, largest=pick(rng, 0, 1))
    check("TopK", [floats], device, opset=9, outputs="yz", axis=axis, k=max(k, 1))
    check("Hardmax", [floats], device, opset=pick(rng, 11, 13), axis=axis)
    check("OneHot", [x, numpy.int64(3), draw(rng, 2)], device, axis=axis)


def reversals(rng, device):
    x, batch = draw(rng, *rng.integers(1, 5, rng.integers(2, 5))), pick(rng, 0, 1)
    lengths = rng.integers(0, x.shape[1 - batch] + 1, x.shape[batch])
    y = x.copy()
    for sequence, length in zip(numpy.moveaxis(y, batch, 0), lengths, strict=True):
        sequence[:length] = sequence[:length][::-1].copy()
    check("ReverseSequence", [x, lengths], device, [y], batch_axis=batch, time_axis=1 - batch)


def einsums(rng, device):
    lengths = dict(zip("abcDe", rng.choice([0, 1, 1, 2, 2, 3, 3, 3, 4, 4], 5), strict=True))
    terms = ["".join(rng.choice([*lengths], rng.integers(4))) for _ in range(rng.integers(1, 4))]
    spread, dtype = pick(rng, "", "..."), pick(rng, "f4", "f8", "i4")
    shapes = [[pick(rng, 1, 2)] * bool(spread) + [lengths[c] for c in term] for term in terms]
    inputs = [(3 * draw(rng, *shape)).astype(dtype) for shape in shapes]
    kept = "".join(c for c in rng.permutation(sorted(set("".join(terms)))) if rng.integers(2))
    equation = ", ".join(spread + term for term in terms) + pick(rng, "", f" -> {spread}{kept}")
    if equation:
        check("Einsum", inputs, device, [numpy.einsum(equation, *inputs)], equation=equation)


def fourier_transforms(rng, device):
    length = pick(rng, 1, 2, 7, 20, 400, 521, 1024, 1042)
    inverse, one_sided, axis = map(int, rng.integers(2, size=3))
    one_sided *= IS_RECENT_HOST or not inverse
    shape = [2, 2, 2 if one_sided and inverse else 1 if one_sided else pick(rng, 1, 2)]
    shape[axis] = max(1, length + pick(rng, -3, 0, 2))
    inputs = [draw(rng, *shape, dtype=pick(rng, "f4", "f8")), numpy.int64(length)]
    wide = standard_in("f8")
    check("DFT", [*inputs, numpy.int64(axis)], device, wide, inverse=inverse, onesided=one_sided)


def short_transforms(rng, device):
    length, step, parts = pick(rng, 5, 20, 400), rng.integers(1, 200), pick(rng, 1, 2)
    x, window = draw(rng, 2, 900, parts), pick(rng, None, draw(rng, length))
    signal = x @ numpy.array([1, 1j])[:parts]
    frames = numpy.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::step]
    spectrum = numpy.fft.fft(frames * (1 if window is None else window))
    spectrum = spectrum[..., : length // 2 + 1] if parts == 1 else spectrum
    expected = numpy.stack([spectrum.real, spectrum.imag], -1).astype("f4")
    inputs = [x, step, window, numpy.int64(length)]
    check("STFT", inputs, device, [expected], onesided=int(parts == 1))


def tables(rng, device):
    window = pick(rng, "HannWindow", "HammingWindow", "BlackmanWindow")
    check(window, [rng.integers(2, 500)], device, periodic=pick(rng, 0, 1))
    sizes = [rng.integers(1, 90), rng.integers(16, 600), numpy.int64(16000)]
    check("MelWeightMatrix", [*sizes, *rng.uniform([0, 3000], [300, 7900]).astype("f4")], device)


def activations(rng, device):
    x, alpha = 3 * any_floats(rng, 40), float(rng.uniform(0.2, 2))
    standard = standard_in("f4")
    check("Celu", [x.astype("f4")], device, alpha=alpha)
    check("Mish", [x], device, standard)
    check("Shrink", [x], device, standard, lambd=alpha, bias=0.3)
    check("Softsign", [x], device, standard)
    check("ThresholdedRelu", [x], device, standard, alpha=alpha)
    check("Softmax", [draw(rng, 3, 4, 5, dtype="f8")], device, opset=pick(rng, 11, 13), axis=1)


def powers_of_integers(rng, device):
    roots = rng.integers(1, 40, 9).astype(pick(rng, "i4", "i8"))
    check("Pow", [roots**2, numpy.float32(0.5)], device, [roots])
    check("Pow", [-roots, numpy.array(5, pick(rng, "f4", "i4", "i8"))], device, [-(roots**5)])


def fused_convolutions(rng, device):
    x, weights, bias = draw(rng, 2, 3, 5, 4), draw(rng, 4, 3, 3, 3), draw(rng, 4)
    details = pick(
        rng,
        *({"activation": name} for name in ["Relu", "Sigmoid", "Tanh"]),
        {"activation": "LeakyRelu", "activation_params": [0.3]},
        {"activation": "Clip", "activation_params": [-1.0, 2.0]},
        {"activation": "HardSigmoid", "activation_params": [0.1, 0.4]},
    )
    inputs = [x, weights, bias, pick(rng, None, draw(rng, 2, 4, 5, 4))]
    check("com.microsoft.FusedConv", inputs, device, pads=[1] * 4, **details)
    window = {"pads": [1, 0, 1, 0], "strides": [2, 1]}
    x, weights, y = (
        numpy.moveaxis(a, 1, -1).copy()
        for a in (x, weights, *results("cpu", "Conv", inputs[:3], **window))
    )
    check("com.microsoft.NhwcConv", [x, Constant(weights), bias], device, [y], **window)


def diffusion_layers(rng, device):
    x, (weight, bias, extra) = draw(rng, 2, 3, 4, 6), draw(rng, 3, 6)
    skip, activation = draw(rng, *pick(rng, x.shape, (2, 1, 1, 6), (2, 6))), pick(rng, 0, 1)
    total = x + (skip if skip.ndim == 4 else skip[:, None, None]) + extra
    grouped = total.reshape(2, -1, 2, 3)
    spread = numpy.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)
    y = ((grouped - grouped.mean((1, 3), keepdims=True)) / spread).reshape(x.shape) * weight + bias
    y = y / (1 + numpy.exp(-y)) if activation else y
    details = {"groups": 2, "activation": activation}
    inputs = [x, weight, bias, skip, extra]
    check("com.microsoft.SkipGroupNorm", inputs, device, [y, total], outputs="yz", **details)
    check("com.microsoft.GroupNorm", [total, weight, bias], device, [y], **details)
    total, y = (numpy.moveaxis(a, -1, 1).copy() for a in (total, y))
    check("com.microsoft.GroupNorm", [total, weight, bias], device, [y], channels_last=0, **details)
    check("com.microsoft.BiasAdd", [x[0], bias, x[1]], device, [x[0] + bias + x[1]])
    value, gate = numpy.split(x[0] + bias, 2, -1)
    gate = gate * (1 + numpy.vectorize(math.erf, "f")(gate / math.sqrt(2))) / 2
    check("com.microsoft.BiasSplitGelu", [x[0], bias], device, [value * gate])


@pytest.mark.parametrize("device", ["cpu", pytest.param("opencl", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "case",
    [
        activations,
        blocks,
        columns,
        convolutions_of_volumes,
        crops,
        diffusion_layers,
        einsums,
        fourier_transforms,
        fused_convolutions,
        nearest_resizes,
        norms,
        old_resizes,
        pads,
        poolings,
        powers_of_integers,
        rankings,
        resizes_that_keep_proportions,
        reversals,
        short_transforms,
        smooth_resizes,
        tables,
        transposed_convolutions,
    ],
)
def test_random_cases(case, device, rng):
    for _ in range(CASES[device]):
        case(rng, device)


def zeros(*shape):
    return numpy.zeros(shape, "f4")


HUGE = numpy.int64(2**62)
IMAGE, FILTERS, TWO = zeros(1, 2, 4, 4), zeros(2, 2, 3, 3), zeros(2)


def unstated(operator, inputs, **details):
    """Runs a model that states no lengths, so that the host cannot object to them."""
    model, feeds = model_of(operator, inputs, stated=True, **details), feeds_of(inputs)
    for value in model.graph.input:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            for axis in value.type.tensor_type.shape.dim:
                axis.Clear()
    return on_clatch(model, rewritten=False, device="cpu").run(None, feeds)[0]


@pytest.mark.parametrize(
    ("operator", "inputs", "details", "shape"),
    [
        ("Resize", [zeros(0, 2, 4), None, numpy.float32([1, 1, 1.5])], {}, (0, 2, 6)),
        ("Resize", [zeros(2, 0, 4), None, numpy.float32([1, 2, 2])], {}, (2, 0, 8)),
        ("Resize", [IMAGE, None, numpy.float32([1, 1, 0.1, 2])], {"mode": "cubic"}, (1, 2, 0, 8)),
        ("ConvTranspose", [zeros(0, 2, 4, 4), FILTERS], {}, (0, 2, 6, 6)),
        ("ConvTranspose", [zeros(1, 0, 4, 4), zeros(0, 2, 3, 3)], {}, (1, 2, 6, 6)),
        ("ConvTranspose", [zeros(1, 0, 2, 2, 2), zeros(0, 2, 1, 2, 3)], {}, (1, 2, 2, 3, 4)),
        ("MaxPool", [zeros(0, 2, 3, 3, 3)], {"kernel_shape": [2] * 3}, (0, 2, 2, 2, 2)),
        ("MaxPool", [zeros(0, 2, 3)], {"kernel_shape": [2], "outputs": "yz"}, (0, 2, 2)),
        ("InstanceNormalization", [zeros(0, 2, 3), TWO, TWO], {}, (0, 2, 3)),
        ("GroupNormalization", [zeros(1, 2, 0), TWO, TWO], {"num_groups": 2}, (1, 2, 0)),
        ("LRN", [zeros(0, 2, 3, 3)], {"size": 3}, (0, 2, 3, 3)),
        ("DepthToSpace", [zeros(1, 4, 0, 2)], {"blocksize": 2}, (1, 1, 0, 4)),
        ("Col2Im", [zeros(0, 4, 4), [3, 3], [2, 2]], {}, (0, 1, 3, 3)),
        ("DFT", [zeros(0, 600, 1)], {}, (0, 600, 2)),
        ("DFT", [zeros(2, 0, 1), numpy.int64(4)], {}, (2, 4, 2)),
        ("STFT", [zeros(0, 9, 1), numpy.int64(2), zeros(4)], {}, (0, 3, 3, 2)),
        ("Hardmax", [zeros(2, 0)], {}, (2, 0)),
        ("OneHot", [zeros(0), numpy.int64(3), TWO], {}, (0, 3)),
        ("EyeLike", [zeros(0, 3)], {}, (0, 3)),
        ("LpNormalization", [zeros(2, 0)], {}, (2, 0)),
        ("ReverseSequence", [zeros(0, 2), [0, 0]], {}, (0, 2)),
        ("Pad", [zeros(0, 2), [0, 1, 0, 1]], {"mode": "edge"}, (0, 4)),
    ],
)
def test_empty_tensors(operator, inputs, details, shape):
    numpy.testing.assert_array_equal(unstated(operator, inputs, **details), zeros(*shape))


@pytest.mark.parametrize(
    ("operator", "inputs", "details", "cause"),
    [
        ("Resize", [IMAGE, None, numpy.float32([1, 1, 2])], {}, "scales must have 4"),
        ("Resize", [IMAGE, None, numpy.float32([1, 1, 2, 0])], {}, "positive scale"),
        ("Resize", [IMAGE, None, numpy.float32([1, 1, 2, "nan"])], {}, "nan elements"),
        ("Resize", [IMAGE, None, None, [1, 2, 4, HUGE]], {}, "from 0 to"),
        ("Resize", [zeros(0), None, None, [3]], {}, "elements to scale"),
        ("ConvTranspose", [IMAGE, zeros(3, 2, 3, 3)], {}, "has 2 channels"),
        ("ConvTranspose", [IMAGE, FILTERS], {"pads": [9] * 4}, "without its padding"),
        ("ConvTranspose", [IMAGE, FILTERS], {"strides": [2**30] * 2}, "less than 2"),
        ("InstanceNormalization", [IMAGE, zeros(3), TWO], {}, "number of elements"),
        ("GroupNormalization", [IMAGE, TWO, TWO], {"num_groups": 3}, "groups is 3"),
        ("DepthToSpace", [IMAGE], {"blocksize": 2}, "number of elements"),
        ("SpaceToDepth", [IMAGE], {"blocksize": 3}, "number of elements"),
        ("Col2Im", [zeros(1, 4, 8), [3, 3], [2, 2]], {}, "number of elements"),
        ("Col2Im", [zeros(1, 4, 4), [3, 3], [-2, -2]], {}, "out of range"),
        ("Einsum", [zeros(2, 3), zeros(4, 2)], {"equation": "ij,jk"}, "has length 3"),
        ("DFT", [zeros(1, 4, 3)], {}, "1 or 2"),
        ("DFT", [zeros(1, 4, 1), HUGE], {}, "length is"),
        ("STFT", [zeros(1, 3, 1), numpy.int64(1), zeros(4)], {}, "frames that fit"),
        ("HannWindow", [numpy.int64(-1)], {}, "out of range"),
        ("HannWindow", [HUGE], {}, "out of range"),
        ("MelWeightMatrix", [8, 16, 100, *numpy.float32([0, 900])], {}, "within the spectrum"),
        ("MelWeightMatrix", [HUGE, 1, 100, *numpy.float32([0, 9])], {}, "out of range"),
        ("TopK", [TWO, [3]], {"outputs": "yz"}, "k is 3"),
        ("OneHot", [TWO, numpy.int64(0), TWO], {}, "depth must be"),
        ("ReverseSequence", [zeros(2, 2), [1, 3]], {}, "index 3 is out of range"),
        ("Pad", [TWO, [-HUGE - HUGE, 0]], {"mode": "edge"}, "Pad"),
        ("CenterCropPad", [TWO, [-1]], {}, "cannot gain"),
    ],
)
def test_bad_input_is_named(operator, inputs, details, cause):
    with pytest.raises((Fail, InvalidArgument), match=f"Clatch: .*{cause}"):
        unstated(operator, inputs, **details)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize(("opset", "shape"), [(11, (1, 3, 1)), (13, (2, 3)), (13, (1, 3, 2))])
@pytest.mark.parametrize(("dtype", "gap"), [("f2", 9), ("bfloat16", 18), ("f4", 18), ("f8", 40)])
def test_log_probabilities_near_zero_keep_their_digits(device, opset, shape, dtype, gap):
    kind = onnx.helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype))
    if dtype == "bfloat16" and opset < 13:
        kind = onnx.TensorProto.FLOAT
    model = parse(
        f"""g (double{list(shape)} x) => (double{list(shape)} y) {{
            scores = Cast <to = {kind}> (x)
            logs = LogSoftmax <axis = 1> (scores)
            y = Cast <to = 11> (logs)
        }}""",
        opset,
    )
    x = numpy.full(shape, 5.0)
    x[:, 1] += gap
    y = on_clatch(model, rewritten=False, device=device).run(None, {"x": x})[0]
    digits = {"f2": 1e-3, "bfloat16": 4e-3, "f4": 1e-5, "f8": 1e-13}[dtype]
    numpy.testing.assert_allclose(y[:, 1], -math.log1p(2 * math.exp(-gap)), rtol=digits)
