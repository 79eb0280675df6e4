"""Sorting, searching, sets and the standard's other compositions, against NumPy."""

import clatch
import numpy
import pytest
from drawing import INTEGERS, NUMPY_TYPES, Placed, chance, draw, draw_shape, draw_values, pick


def assert_same(actual, expected):
    numpy.testing.assert_array_equal(numpy.asarray(actual), expected, strict=True)


def draw_with_ties(rng, dtype, shape, device):
    return Placed(rng, rng.choice(draw_values(rng, dtype, 9, special=0.4), shape), dtype, device)


def test_sort(device, rng, cases):
    for _ in cases:
        shape = draw_shape(rng, least_rank=1)
        x, axis = (
            draw_with_ties(rng, pick(rng, NUMPY_TYPES), shape, device),
            -rng.integers(len(shape)),
        )
        rising = numpy.argsort(x.values, axis, stable=True)
        backwards = numpy.flip(numpy.argsort(numpy.flip(x.values, axis), axis, stable=True), axis)
        for descending, order in (False, rising), (True, shape[axis] - 1 - backwards):
            assert_same(clatch.argsort(x.tensor, axis=axis, descending=descending), order)
            expected = numpy.take_along_axis(x.values, order, axis)
            assert_same(clatch.sort(x.tensor, axis=axis, descending=descending), expected)


def test_top_k(device):
    values, indices = clatch.top_k(clatch.asarray([3.0, 9, 1, 9], device=device), 3)
    assert (values.tolist(), indices.tolist()) == ([9, 9, 3], [1, 3, 0])


def test_searchsorted(device, rng, cases):
    for _ in cases:
        dtype, side = pick(rng, NUMPY_TYPES[1:]), pick(rng, ["left", "right"])
        known = draw_with_ties(rng, dtype, pick(rng, [0, 1, 2, 7, 8, 33]), device)
        wanted = draw(rng, dtype, draw_shape(rng), device, special=0.5)
        sorter = numpy.argsort(known.values)
        expected = numpy.searchsorted(known.values, wanted.values, side, sorter)
        assert_same(
            clatch.searchsorted(known.tensor, wanted.tensor, side=side, sorter=sorter), expected
        )
    assert clatch.searchsorted(clatch.arange(5.0, device=device), 2.5).item() == 3


def test_sets(device, rng, cases):
    for _ in cases:
        dtype = pick(rng, NUMPY_TYPES)
        x = draw_with_ties(rng, dtype, draw_shape(rng), device)
        for actual, expected in zip(
            clatch.unique_all(x.tensor), numpy.unique_all(x.values), strict=True
        ):
            assert_same(actual, expected)
        known, invert = draw_with_ties(rng, dtype, rng.integers(6), device), chance(rng, 0.5)
        expected = numpy.isin(x.values, known.values, invert=invert)
        assert_same(clatch.isin(x.tensor, known.tensor, invert=invert), expected)


def test_the_parts_of_unique_all(device):
    x = clatch.asarray([2j, 1, 2j, 1 - 1j], device=device)
    assert clatch.unique_values(x).tolist() == [2j, 1 - 1j, 1]
    assert clatch.unique_counts(x).counts.tolist() == [2, 1, 1]
    assert clatch.unique_inverse(x).inverse_indices.tolist() == [0, 2, 0, 1]
    assert clatch.isin(x, 1).tolist() == [False, True, False, False]


def draw_arguments(rng, name, x):
    axis = int(rng.integers(-x.ndim, x.ndim))
    if name == "repeat":
        counts = pick(
            rng, [int(rng.integers(3)), rng.integers(0, 4, x.shape[axis]), numpy.array([2])]
        )
        return [counts], {"axis": axis}
    if name == "diff":
        return [], {"axis": axis, "n": int(rng.integers(1, 4)), pick(rng, ["prepend", "append"]): x}
    if name == "tensordot":
        axes = [int(at) for at in rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)]]
        return [x], {"axes": (axes, axes) if x.ndim < 5 else (range(x.ndim),) * 2}
    if name == "pad":
        modes = ["constant", "edge", "reflect", "wrap"] if x.size else ["constant"]
        return [rng.integers(0, 3, (x.ndim, 2)) * (x.ndim < 5), pick(rng, modes)], {}
    return [], {"axis": axis, "include_initial": chance(rng, 0.5)}


@pytest.mark.parametrize("name", ["repeat", "diff", "tensordot", "pad", "cumulative_prod"])
def test_function(name, device, rng, cases):
    for _ in cases:
        x = draw(rng, pick(rng, INTEGERS), draw_shape(rng, least_rank=1), device)
        args, kwargs = draw_arguments(rng, name, x.values)
        expected = getattr(numpy, name)(x.values, *args, **kwargs)
        assert_same(getattr(clatch, name)(x.tensor, *args, **kwargs), expected)


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(indexing, cpu):
    for count in range(4):
        lines = [numpy.arange(2 + at) for at in range(count)]
        actual = clatch.meshgrid(*(clatch.asarray(x, device=cpu) for x in lines), indexing=indexing)
        assert [x.tolist() for x in actual] == [
            x.tolist() for x in numpy.meshgrid(*lines, indexing=indexing)
        ]
