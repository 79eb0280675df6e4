"""Reductions, running sums and products of matrices, against NumPy."""

import math
import warnings

import clatch
import numpy
import pytest
from drawing import (
    FLOATS,
    NUMBERS,
    TYPES,
    Placed,
    chance,
    draw,
    draw_axes,
    draw_narrower_shape,
    draw_shape,
    draw_values,
    pick,
    rounded,
)
from matching import WIDE, assert_matches, call, numpy_type, promoted_type, roundoff, sum_error

BEYOND_NUMPY = {
    "asum": lambda x, **options: numpy.sum(abs(x), **options),
    "nrm2": lambda x, **options: numpy.sqrt(numpy.sum(x * x, **options)),
    "logsumexp": lambda x, **options: numpy.logaddexp.reduce(x, **options),
}
EXACT = ["all", "any", "argmax", "argmin", "count_nonzero", "max", "min"]


def draw_terms(rng, dtype, shape, device):
    """With a NaN or infinities now and then, and nothing that overflows on the way."""
    values = draw_values(rng, dtype, shape)
    if dtype in FLOATS and values.size and chance(rng, 0.3):
        values.flat[rng.integers(values.size, size=2)] = rng.choice(
            [math.nan, math.inf, -math.inf], 2
        )
    return Placed(rng, values, dtype, device)


def reduced_count(shape, axis):
    axes = range(len(shape)) if axis is None else numpy.atleast_1d(axis)
    return math.prod(shape[at] for at in axes)


def reference(name, x, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return numpy.asarray((BEYOND_NUMPY.get(name) or getattr(numpy, name))(x, **options))


def error_bound(name, x, expected, dtype, **options):
    count, unit = reduced_count(x.shape, options["axis"]), roundoff(dtype)
    share = sum_error(count, dtype) + 8 * unit
    if name == "prod":
        return count * unit * abs(expected)
    if name == "logsumexp":
        return share + 8 * unit * (abs(expected) + math.log(count + 1))
    if name in ("var", "std"):
        # The mean is off by a share of the terms' size, which counts squared and with the spread.
        drift = share * numpy.sqrt(reference("mean", x * x, **options))
        return share * expected + 2 * (drift if name == "std" else drift * (expected**0.5 + drift))
    return share * reference(name, abs(x), **options)


@pytest.mark.parametrize("name", EXACT)
def test_exact_reductions(name, device, rng, cases):
    for _ in cases:
        source = pick(rng, TYPES)
        shape = draw_shape(rng, may_be_empty=not name.endswith(("max", "min")))
        x = draw(rng, source, shape, device, special=pick(rng, [0, 0.02, 0.5]))
        axis = draw_axes(rng, len(shape))
        axis = None if name.startswith("arg") and isinstance(axis, tuple) else axis
        options = {"axis": axis, "keepdims": chance(rng, 0.5)}
        expected = reference(name, x.values, **options)
        dtype = source if name in ("max", "min") else expected.dtype.name
        actual = call(
            rng, device, dtype, expected.shape, getattr(clatch, name), x.tensor, **options
        )
        assert_matches(actual, expected, dtype, signed_zeros=False)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", *BEYOND_NUMPY])
def test_arithmetic_reductions(name, device, rng, cases):
    for _ in cases:
        source, shape = pick(rng, TYPES + FLOATS), draw_shape(rng)
        dtype = numpy_type(getattr(numpy, name, numpy.mean), source)
        if name == "prod" and source in FLOATS:
            factors = rng.choice([-1, 1], shape) * numpy.exp(rng.standard_normal(shape) / 32)
            x = Placed(rng, rounded(factors, source), source, device)
        else:
            x = draw_terms(rng, source, shape, device)
        options = {"axis": draw_axes(rng, len(shape)), "keepdims": chance(rng, 0.5)}
        spread = {"correction": pick(rng, [0, 1, 0.5])} if name in ("var", "std") else {}
        values = x.values.astype(WIDE) if dtype in FLOATS else x.values
        expected = reference(name, values, **options, **spread)
        error = error_bound(name, values, expected, dtype, **options) if dtype in FLOATS else None
        function = getattr(clatch, name)
        actual = call(rng, device, dtype, expected.shape, function, x.tensor, **options, **spread)
        assert_matches(actual, expected, dtype, error, signed_zeros=False)


def test_cumulative_sum(device, rng, cases):
    for _ in cases:
        source, shape = pick(rng, TYPES), draw_shape(rng, least_rank=1)
        dtype, x = numpy_type(numpy.sum, source), draw_terms(rng, source, shape, device)
        axis = int(rng.integers(-len(shape), len(shape)))
        options = {"axis": axis, "include_initial": chance(rng, 0.3)}
        values = x.values.astype(WIDE if dtype in FLOATS else dtype)
        expected = numpy.cumulative_sum(values, **options)
        error = sum_error(shape[axis], dtype) * numpy.cumulative_sum(abs(values), **options)
        actual = call(
            rng, device, dtype, expected.shape, clatch.cumulative_sum, x.tensor, **options
        )
        assert_matches(actual, expected, dtype, error, signed_zeros=False)


def check_product(name, shapes, rng, device, **options):
    first = pick(rng, NUMBERS + FLOATS * 2)
    types = [first, first if chance(rng, 0.7) else pick(rng, NUMBERS)]
    dtype = promoted_type(*types)
    a, b = (draw(rng, *pair, device) for pair in zip(types, shapes, strict=True))
    values = [x.values.astype(WIDE if dtype in FLOATS else dtype) for x in (a, b)]
    expected = numpy.asarray(getattr(numpy, name)(*values, **options))
    count = shapes[0][options.get("axis", -1)]
    size = getattr(numpy, name)(*map(abs, values), **options)
    function = getattr(clatch, name)
    actual = call(rng, device, dtype, expected.shape, function, a.tensor, b.tensor, **options)
    # Three more roundings: of each product, and of 64-bit integers that become floats.
    error = (sum_error(count, dtype) + 3 * roundoff(dtype)) * size
    assert_matches(actual, expected, dtype, error, signed_zeros=False)


@pytest.mark.parametrize("ranks", ["matrix matrix", "matrix vector", "vector matrix"])
def test_matmul(ranks, device, rng, cases):
    for _ in cases:
        m, k, n = (pick(rng, [0, *[1, 2, 7, 16, 37] * 4]) for _ in range(3))
        batch = tuple(map(int, rng.integers(1, 4, rng.integers(3))))
        a = (k,) if ranks.startswith("vector") else (*draw_narrower_shape(rng, batch), m, k)
        b = (k,) if ranks.endswith("vector") else (*draw_narrower_shape(rng, batch), k, n)
        check_product("matmul", [a, b], rng, device)


def test_vecdot(device, rng, cases):
    for _ in cases:
        shape = draw_shape(rng, least_rank=1)
        axis = -int(rng.integers(1, len(shape) + 1))
        other = (*draw_narrower_shape(rng, shape[:axis]), *shape[axis:])
        check_product("vecdot", [shape, other], rng, device, axis=axis)


@pytest.mark.parametrize("shapes", [[(5,), (5,)], [(3, 5), (5,)], [(3, 5), (5, 2)]])
def test_dot(shapes, cpu, rng):
    check_product("dot", shapes, rng, cpu)


def test_terms_are_cast_to_the_given_type_first(cpu):
    x = clatch.asarray([1.5, 2.5, 100.5], device=cpu)
    assert clatch.sum(x, dtype="int32").item() == 103
    assert clatch.prod(x, dtype="uint8").item() == 200
    assert clatch.cumulative_sum(x, dtype="int8").tolist() == [1, 3, 103]
    assert clatch.sum(x, dtype="float64").dtype == clatch.float64


def test_results_survive_what_would_overflow_or_stall_on_the_way(device):
    def vector(values, dtype):
        return clatch.asarray(values, dtype=dtype, device=device)

    assert clatch.sum(vector([1] * 4096, "float16")).item() == 4096
    assert clatch.std(vector([-1000, 1000], "float16")).item() == 1000
    assert clatch.nrm2(vector([3e30, 4e30], "float32")).item() == pytest.approx(5e30)
    assert clatch.logsumexp(vector([1000, 1000], "float32")).item() == pytest.approx(1000.693147)
