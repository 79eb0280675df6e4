"""Seeded cases beside the CPU provider, for what ONNX's node tests leave out."""

import numpy
import pytest
from single_nodes import Constant, compare, draw

CASES = 150
FAR_PLACES = [-(2**63), -(2**31), 2**63 - 2]


def check(rng, operator, inputs, **attributes):
    """Each input after the first is a constant or not, by chance."""
    rest = [x if rng.random() < 0.5 else Constant(x) for x in inputs[1:]]
    compare("cpu", operator, [inputs[0], *rest], 1e-5, stated=True, **attributes)


def any_tensor(rng, shortest=0):
    return draw(rng, *rng.integers(shortest, 5, rng.integers(1, 5)))


def any_axis(rng, x):
    return int(rng.integers(-x.ndim, x.ndim))


def slices(rng):
    x = any_tensor(rng)
    axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)]
    starts, ends = rng.choice([*range(-6, 7), *FAR_PLACES], (2, len(axes)))
    check(rng, "Slice", [x, starts, ends, axes, rng.choice([-3, -1, 1, 2, 9], len(axes))])


def gathers(rng):
    x = any_tensor(rng, 1)
    axis = any_axis(rng, x)
    indices = rng.integers(-x.shape[axis], x.shape[axis], rng.integers(0, 3, rng.integers(3)))
    check(rng, "Gather", [x, numpy.asarray(indices, rng.choice(["i4", "i8"]))], axis=axis)


def element_gathers(rng):
    x = any_tensor(rng, 1)
    axis = any_axis(rng, x)
    indices = rng.integers(-x.shape[axis], x.shape[axis], rng.integers(1, numpy.add(x.shape, 1)))
    check(rng, "GatherElements", [x, indices], axis=axis)


def nested_gathers(rng):
    x = any_tensor(rng, 1)
    batch = int(rng.integers(x.ndim))
    lengths = numpy.array(x.shape[batch : rng.integers(batch, x.ndim) + 1])
    indices = rng.integers(-lengths, lengths, (*x.shape[:batch], 3, len(lengths)))
    check(rng, "GatherND", [x, indices], batch_dims=batch)


def pads(rng):
    x = any_tensor(rng, 3)
    check(rng, "Pad", [x, rng.integers(-1, 3, 2 * x.ndim), draw(rng)])


def tiles(rng):
    x = any_tensor(rng)
    check(rng, "Tile", [x, rng.integers(0, 3, x.ndim)])


def integer_divisions(rng):
    dtype = rng.choice(["i4", "i8"])
    a, b = rng.integers(-20, 20, 30), rng.choice([-7, -2, -1, 1, 3, 5], rng.choice([1, 30]))
    inputs = [a.astype(dtype), b.astype(dtype)]
    check(rng, "Div", inputs)
    check(rng, "Mod", inputs, fmod=int(rng.integers(2)))


def matmuls(rng):
    m, k, n, batch = rng.integers(1, 6, 4)
    left = [(k,), (m, k), (batch, m, k), (2, 1, m, k)][rng.integers(4)]
    right = [(k,), (k, n), (batch, k, n), (1, k, n)][rng.integers(4)]
    check(rng, "MatMul", [draw(rng, *left), draw(rng, *right)])


def any_window(rng, rank):
    window = {"kernel_shape": rng.integers(1, 4, rank), "strides": rng.integers(1, 4, rank)}
    if rng.random() < 0.3:
        window["strides"] = numpy.minimum(window["strides"], window["kernel_shape"])
        return {**window, "auto_pad": str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))}
    window["pads"] = rng.integers(0, numpy.tile(window["kernel_shape"], 2))
    return {**window, "dilations": rng.integers(1, 3, rank)}


def convolutions(rng):
    rank, groups, channels, filters = rng.integers(1, 3, 4)
    window = any_window(rng, rank)
    x = draw(rng, 2, groups * channels, *rng.integers(5, 9, rank))
    inputs = [x, draw(rng, groups * filters, channels, *window["kernel_shape"])]
    check(rng, "Conv", [*inputs, draw(rng, groups * filters)], group=int(groups), **window)


def poolings(rng):
    rank = rng.integers(1, 3)
    window = any_window(rng, rank)
    window["ceil_mode"] = int("pads" in window and rng.integers(2))
    x = draw(rng, 2, 3, *rng.integers(5, 9, rank))
    check(rng, "MaxPool", [x], **window)
    check(rng, "AveragePool", [x], **window)


def poolings_wider_than_the_image(rng):
    length, stride = map(int, rng.integers(2, 8, 2))
    window = {"kernel_shape": [length + rng.integers(1, stride)], "strides": [stride]}
    x = draw(rng, 2, 3, length)
    check(rng, "MaxPool", [x], ceil_mode=1, **window)
    check(rng, "AveragePool", [x], ceil_mode=1, **window)


def running_sums(rng):
    x = any_tensor(rng)
    exclusive, reverse = map(int, rng.integers(2, size=2))
    check(rng, "CumSum", [x, numpy.array(any_axis(rng, x))], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize(
    "case",
    [
        convolutions,
        element_gathers,
        gathers,
        integer_divisions,
        matmuls,
        nested_gathers,
        pads,
        poolings,
        poolings_wider_than_the_image,
        running_sums,
        slices,
        tiles,
    ],
)
def test_random_cases(case, rng):
    for _ in range(CASES):
        case(rng)
