"""Complex numbers, against NumPy."""

import itertools
import pickle

import clatch
import numpy
import pytest
from drawing import NUMPY_TYPES, Placed, draw_axes, draw_shape, draw_values, pick

COMPLEX = ["complex64", "complex128"]
# The manual's bound, in units of the last place of the result's length.
ULPS = 16
# C99 gives each of these its special cases, which NumPy and the standard share.
FROM_C = "acos acosh asin asinh atan atanh cos cosh exp log sin sinh sqrt tan tanh"
OTHERS = "abs conj isfinite isinf isnan log10 log2 negative positive round sign"
REDUCTIONS = "sum prod mean var nrm2 asum all any cumulative_prod"


def draw_complex(rng, dtype, shape, device):
    parts = [draw_values(rng, "float32", shape) for _ in range(2)]
    return Placed(rng, numpy.asarray(parts[0] + 1j * parts[1], dtype), dtype, device)


def grid(dtype, sizes):
    parts = numpy.array([*sizes, *(-size for size in sizes)])
    values = numpy.empty((len(parts), len(parts)), dtype)
    values.real, values.imag = parts[:, None], parts
    return values.ravel()


def edges(dtype):
    info = numpy.finfo(dtype)
    large = numpy.log(info.max) + 0.25
    ends = [info.smallest_normal * 4, info.eps, 2 / info.eps, info.max, numpy.inf, numpy.nan]
    return grid(dtype, [0.0, 0.3, 1.0, 1 + info.eps, 2.0, 25.0, large, *ends])


def wrong_parts(actual, exact, ulps=ULPS):
    """Infinities and NaN must match, and finite parts lie near beside the finite ones' size."""
    info = numpy.finfo(actual.dtype)
    actual, exact = (numpy.stack([x.real, x.imag]) for x in (actual, exact))
    expected = exact.astype(actual.dtype)
    size = numpy.where(numpy.isfinite(exact), abs(exact), 0).max(0)
    is_near = abs(actual - exact) <= ulps * info.eps * size + info.smallest_normal
    return ~(is_near | (actual == expected) | (numpy.isnan(actual) & numpy.isnan(expected)))


def assert_near(actual, exact, dtype, ulps=ULPS):
    assert (actual.dtype, actual.shape) == (dtype, numpy.shape(exact))
    with numpy.errstate(all="ignore"):
        assert not wrong_parts(numpy.asarray(actual), numpy.asarray(exact), ulps).any()


def free_signs(name, x):
    """The parts whose sign the standard leaves open, or gives otherwise than C."""
    turned = x.imag if name in ("sin", "cos", "tan") else x.real
    is_open = ~numpy.isfinite(x.real) & ~numpy.isfinite(x.imag) | numpy.isnan(x)
    if name in ("sin", "cos", "sinh", "cosh"):
        is_open |= ~numpy.isfinite(x) & numpy.isfinite(turned)
    return is_open | (numpy.isinf(turned) if name in ("tan", "tanh", "sign") else False)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", FROM_C.split() + OTHERS.split())
def test_edges_of_a_function(name, dtype, device):
    x = edges(dtype)
    actual = numpy.asarray(getattr(clatch, name)(clatch.asarray(x, device=device)))
    with numpy.errstate(all="ignore"):
        exact = getattr(numpy, name)(x.astype(numpy.clongdouble))
        assert actual.dtype == getattr(numpy, name)(x).dtype
        if actual.dtype == bool:
            return numpy.testing.assert_array_equal(actual, exact)
        if name == "sign":
            exact[numpy.isnan(x)] = complex(numpy.nan, numpy.nan)
        is_open = free_signs(name, x)
        for values in actual, exact:
            if values.dtype.kind == "c":
                values.real[is_open], values.imag[is_open] = (
                    abs(part[is_open]) for part in (values.real, values.imag)
                )
        wrong = wrong_parts(actual, exact).any(0)
    for ours, theirs in (actual.real, exact.real), (actual.imag, exact.imag):
        is_zero = (theirs == 0) & (name != "sign")
        wrong |= is_zero & (numpy.signbit(ours) != numpy.signbit(theirs))
    assert not wrong.any(), list(zip(x[wrong], actual[wrong], exact[wrong], strict=True))[:4]


INF, NAN, PI = numpy.inf, numpy.nan, numpy.pi
SPECIAL = {
    "expm1": [
        ((0, 0), (0, 0)),
        ((1, INF), (NAN, NAN)),
        ((INF, 0), (INF, 0)),
        ((-INF, 2), (-1, 0)),
        ((INF, 2), (-INF, INF)),
        ((-INF, INF), (-1, 0)),
        ((INF, NAN), (INF, NAN)),
        ((NAN, 0), (NAN, 0)),
        ((1e-20, 1e-20), (1e-20, 1e-20)),
    ],
    "log1p": [
        ((-1, 0), (-INF, 0)),
        ((1, INF), (INF, PI / 2)),
        ((1, NAN), (NAN, NAN)),
        ((0, NAN), (NAN, NAN)),
        ((-INF, 1), (INF, PI)),
        ((-INF, INF), (INF, 3 * PI / 4)),
        ((NAN, INF), (INF, NAN)),
        ((1e-20, 1e-20), (1e-20, 1e-20)),
    ],
}


@pytest.mark.parametrize("name", SPECIAL)
def test_special_cases_that_numpy_lacks(name, device):
    x, exact = (numpy.array([complex(*case[side]) for case in SPECIAL[name]]) for side in range(2))
    assert_near(getattr(clatch, name)(clatch.asarray(x, device=device)), exact, "complex128")


@pytest.mark.parametrize("dtype", COMPLEX)
def test_quotients_neither_overflow_nor_vanish(dtype, device):
    info = numpy.finfo(dtype)
    x = grid(dtype, [info.smallest_normal * 4, 1.0, 3.0, info.max])
    with numpy.errstate(all="ignore"):
        exact = x[:, None].astype(numpy.clongdouble) / x
    fits = abs(exact) < info.max / 2
    ours = clatch.asarray(x, device=device)
    assert_near(numpy.asarray(ours[:, None] / ours)[fits], exact[fits], dtype)


def test_whole_powers_are_exact(device):
    x = numpy.array([1 + 2j, -3j, 0, 2], "complex64")
    for power in 0, 1, 3, 6:
        assert (clatch.asarray(x, device=device) ** power).tolist() == (x**power).tolist()
    assert (clatch.asarray(2j, device=device) ** -2).item() == -0.25


def test_promotion(cpu):
    for first, second in itertools.product(COMPLEX, [*NUMPY_TYPES, *COMPLEX, True, 1, 1.0, 1j]):
        assert clatch.result_type(first, second) == numpy.result_type(first, second)
    for name in NUMPY_TYPES:
        x = clatch.ones(2, dtype=name, device=cpu)
        assert (x + 1j).dtype == clatch.result_type(x, 1j) == numpy.result_type(name, 1j), name
        assert (0.1j * x).tolist() == (0.1j * numpy.ones(2, name)).tolist()
    assert clatch.asarray([1j]).dtype == clatch.full(1, 1j).dtype == clatch.complex64
    assert clatch.finfo(clatch.complex128).dtype == clatch.float64


@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_reduction(name, device, rng, cases):
    references = {
        "nrm2": lambda x, axis: numpy.sqrt((abs(x) ** 2).sum(axis)),
        "asum": lambda x, axis: abs(x).sum(axis),
    }
    for _ in cases:
        shape = draw_shape(rng, least_rank=1, may_be_empty=False)
        dtype = pick(rng, COMPLEX)
        turns = numpy.exp(1j * rng.uniform(0, 1.5, shape)) * rng.uniform(0.99, 1.01, shape)
        x = Placed(rng, turns.astype(dtype), dtype, device)
        axis = -1 if name == "cumulative_prod" else draw_axes(rng, len(shape))
        exact = (references.get(name) or getattr(numpy, name))(x.values.astype("G"), axis=axis)
        actual = getattr(clatch, name)(x.tensor, axis=axis)
        assert (actual.shape, actual.dtype.kind) == (exact.shape, exact.dtype.kind)
        terms = x.values.size // exact.size if name != "cumulative_prod" else shape[-1]
        error = 4 * terms * numpy.finfo(dtype).eps
        numpy.testing.assert_allclose(numpy.asarray(actual), exact, error, error)


def test_products(device, rng):
    a, b = (draw_complex(rng, "complex64", shape, device) for shape in [(2, 3, 5), (5, 4)])
    real = rng.standard_normal((5, 4)).astype("float32")
    for function in [
        lambda xp, x, y, r: x @ y,
        lambda xp, x, y, r: x @ r,
        lambda xp, x, y, r: x @ y[:, 0],
        lambda xp, x, y, r: x[0, 0] @ y[:, 1],
        lambda xp, x, y, r: xp.vecdot(x, y[:, 0]),
        lambda xp, x, y, r: xp.tensordot(x, y, axes=1),
        lambda xp, x, y, r: xp.einsum("bik,kj->ji", x, y),
    ]:
        actual = function(clatch, a.tensor, b.tensor, real)
        exact = function(numpy, a.values.astype(complex), b.values, real)
        bound = function(numpy, abs(a.values), abs(b.values), abs(real)) * 2**-20
        assert actual.dtype == "complex64"
        assert (abs(numpy.asarray(actual) - exact) <= bound).all()


@pytest.mark.parametrize("dtype", COMPLEX)
def test_moves_and_parts(dtype, device, rng):
    x = draw_complex(rng, dtype, (3, 4), device)
    for function in [
        lambda xp, x: xp.concat([x, x.real.astype("float32")]),
        lambda xp, x: xp.where(x.imag > 0, x, 2 - 1j),
        lambda xp, x: xp.pad(x, 1),
        lambda xp, x: xp.take(x, xp.asarray([2, 0], device=x.device), axis=1),
        lambda xp, x: (x * (x.real > 0)).astype("bool"),
        lambda xp, x: pickle.loads(pickle.dumps(x)),
    ]:
        actual, expected = function(clatch, x.tensor), function(numpy, x.values)
        numpy.testing.assert_array_equal(numpy.asarray(actual), expected, strict=True)
    x.tensor.imag[1] = 7
    x.tensor[0, ::2] = 3j
    expected = x.values.copy()
    expected.imag[1], expected[0, ::2] = 7, 3j
    numpy.testing.assert_array_equal(x.read(), expected)
    assert complex(x.tensor[0, 0]) == 3j


def test_pytorch_shares_complex_tensors(cpu, torch):
    theirs = torch.tensor([1 + 2j, 3j])
    clatch.from_dlpack(theirs)[0] *= 1j
    assert theirs.tolist() == torch.from_dlpack(clatch.asarray(theirs)).tolist() == [-2 + 1j, 3j]
    with pytest.raises((BufferError, RuntimeError), match="conj"):
        clatch.asarray(theirs.conj())


def test_a_graph_of_complex_ops(device):
    x = clatch.asarray([1 + 1j, 2j, 3], device=device)
    out = clatch.empty((), dtype="complex64", device=device)
    with clatch.record(device) as graph:
        y = x * 1j + x.real
        out[...] = clatch.sum(y) + clatch.prod(y)
    x[2] = 1
    graph.launch()
    assert out.item() == (-1 + 2j) + (2 - 2j)
