"""Operators that write by index, beside the CPU provider."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from sessions import on_both_devices
from single_nodes import by_the_standard, compare_runs, draw, results

REDUCTIONS = ["none", "add", "mul", "max", "min"]


def numbers(rng, shape, dtype):
    return numpy.asarray(rng.integers(-3, 4, shape)).astype(dtype)


@on_both_devices
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_elements_whose_indices_repeat(rng, device, reduction):
    def inputs(shape, reached):
        indices = rng.integers(-shape[1], shape[1], reached)
        return draw(rng, *shape), indices, draw(rng, *reached)

    shapes = [((3, 5, 4), (3, 7, 4)), ((4, 6, 2), (4, 40, 2)), ((5, 9, 3), (5, 70, 3))]
    shapes += [((4, 6, 5), (2, 3, 4)), ((2, 3, 2), (2, 0, 2)), ((1, 1, 1), (1, 1, 1))]
    runs = [inputs(*pair) for pair in shapes]
    compare_runs(device, "ScatterElements", runs, axis=-2, reduction=reduction)


@pytest.mark.smoke
@pytest.mark.filterwarnings("ignore::RuntimeWarning:onnx")
@pytest.mark.parametrize("dtype", ["e", "d", "i1", "u1", "i4", "i8", "?"])
def test_types(rng, dtype):
    inputs = numbers(rng, (4, 3), dtype), rng.integers(0, 4, (9, 3), "i4")
    inputs += (numbers(rng, (9, 3), dtype),)
    compare_runs("cpu", "Scatter", [inputs], opset=9)
    for reduction in REDUCTIONS:
        compare_runs("cpu", "ScatterElements", [inputs], reduction=reduction, judge=by_the_standard)


@on_both_devices
@pytest.mark.parametrize("reduction", ["none", "add"])
def test_rows_by_several_indices(rng, device, reduction):
    def inputs(shape, listed, depth):
        indices = rng.integers(numpy.negative(shape[:depth]), shape[:depth], (*listed, depth))
        return numbers(rng, shape, "f"), indices, numbers(rng, listed + shape[depth:], "f")

    for depth in (1, 2, 3):
        runs = [inputs((5, 3, 2), (n, 9), depth) for n in (2, 3, 5, 0)]
        compare_runs(device, "ScatterND", runs, reduction=reduction, judge=by_the_standard)


@on_both_devices
@pytest.mark.parametrize(("mode", "furthest"), [("linear", 4), ("circular", 20)])
def test_a_cache_is_written_at_each_samples_place(rng, device, mode, furthest):
    runs = [
        (draw(rng, 3, 2, 7, 4), draw(rng, 3, 2, n, 4), rng.integers(0, furthest, 3))
        for n in (1, 2, 3, 4, 0)
    ]
    compare_runs(device, "TensorScatter", runs, opset=24, mode=mode, judge=by_the_standard)
    compare_runs(device, "TensorScatter", [runs[2][:2]], opset=24, mode=mode, judge=by_the_standard)


@on_both_devices
def test_unpooling(rng, device):
    runs = [(draw(rng, 2, 3, n, 3), rng.integers(0, 60, (2, 3, n, 3))) for n in (2, 3, 4)]
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 0, 1]}
    compare_runs(device, "MaxUnpool", runs, **window)
    compare_runs(device, "MaxUnpool", [(*runs[0], numpy.array([2, 3, 5, 6]))], **window)


@pytest.mark.smoke
def test_bad_inputs_are_named(rng):
    x = draw(rng, 4, 3)
    with pytest.raises(InvalidArgument, match="index -5 is out of range"):
        results("cpu", "ScatterElements", (x, numpy.array([[0, -5, 1]]), x[:1]))
    with pytest.raises(InvalidArgument, match="index 3 is out of range"):
        results("cpu", "ScatterND", (x, numpy.array([[0, 3]]), x[0, :1]))
    with pytest.raises(InvalidArgument, match="index 3 is out of range"):
        results("cpu", "TensorScatter", (x, x[:, :2], numpy.array([0, 1, 2, 0])), opset=24, axis=1)
    with pytest.raises(Fail, match="updates do not fit"):
        results("cpu", "ScatterND", (x, numpy.array([[0], [1]]), x[:3, :2]))
    with pytest.raises(Fail, match="differ in their shape"):
        results("cpu", "ScatterElements", (x, numpy.zeros((2, 3), "i8"), x[:1]))
    with pytest.raises(Fail, match="longer than the data along axis 1"):
        results("cpu", "ScatterElements", (x[:, :2], numpy.zeros((1, 3), "i8"), x[:1]))
