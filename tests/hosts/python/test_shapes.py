"""Indexing, the other views, joining and creation, against NumPy."""

import clatch
import numpy
import pytest
from drawing import (
    NUMPY_TYPES,
    TYPES,
    chance,
    draw,
    draw_axes,
    draw_narrower_shape,
    draw_shape,
    draw_values,
    pick,
)
from matching import assert_matches, call, promoted_type


def draw_entry(rng, length):
    if length and chance(rng, 0.3):
        return pick(rng, [int, numpy.int32])(rng.integers(-length, length))
    start, stop = (pick(rng, [None, int(rng.integers(-length - 2, length + 3))]) for _ in range(2))
    return slice(start, stop, pick(rng, [None, None, 2, -1, -3, 2**62]))


def draw_key(rng, shape):
    entries = [draw_entry(rng, length) for length in shape]
    first, last = sorted(rng.integers(len(shape) + 1, size=2))
    entries = pick(rng, [entries, entries[:first], [*entries[:first], ..., *entries[last:]]])
    if len(shape) < 8 and chance(rng, 0.3):
        entries.insert(rng.integers(len(entries) + 1), None)
    return entries[0] if len(entries) == 1 else tuple(entries)


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float32", "uint64"])
def test_indexing_reads_and_writes(dtype, device, rng, cases):
    for _ in cases:
        shape = draw_shape(rng)
        x, key = draw(rng, dtype, shape, device, special=0.1), draw_key(rng, shape)
        expected, view = x.values.copy(), x.tensor[key]
        assert_matches(view, expected[key], dtype)
        source = draw(rng, dtype, draw_narrower_shape(rng, view.shape), device)
        scalar = draw_values(rng, dtype, (), special=0.5).item()
        choices = [(source.values, source.tensor), (source.values,) * 2, (scalar, scalar)]
        expected[key], x.tensor[key] = pick(rng, choices)
        assert_matches(x.read(), expected, dtype)
        assert_matches(view, expected[key], dtype)


def draw_axis(rng, rank):
    return int(rng.integers(-rank, rank))


def draw_reshaping(rng, shape):
    lengths = [int(length) for length in rng.permutation(shape)]
    cut = rng.integers(len(lengths))
    return (*lengths[:cut], int(numpy.prod(lengths[cut:])) if 0 in shape else -1)


# For each function, its arguments and options for a tensor of that shape.
ARGUMENTS = {
    "reshape": lambda rng, s: ([draw_reshaping(rng, s)], {}),
    "permute_dims": lambda rng, s: ([tuple(rng.permutation(len(s)))], {}),
    "matrix_transpose": lambda rng, s: ([], {}),
    "moveaxis": lambda rng, s: ([tuple(rng.permutation(len(s))[:2]) for _ in range(2)], {}),
    "expand_dims": lambda rng, s: ([], {"axis": draw_axis(rng, len(s) + 1)}),
    "squeeze": lambda rng, s: ([], {"axis": s.index(1) if 1 in s else None}),
    "flip": lambda rng, s: ([], {"axis": draw_axes(rng, len(s))}),
    "broadcast_to": lambda rng, s: ([(2, *(3 if n == 1 else n for n in s))], {}),
    "roll": lambda rng, s: ([draw_axis(rng, 9)], {"axis": pick(rng, [None, -1, (0, 1)])}),
    "tile": lambda rng, s: ([tuple(rng.integers(3, size=rng.integers(len(s) + 2)))], {}),
    "tril": lambda rng, s: ([], {"k": draw_axis(rng, 3)}),
    "triu": lambda rng, s: ([], {"k": draw_axis(rng, 3)}),
}
COPIES = ["roll", "tile", "tril", "triu"]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_rearranging(name, device, rng, cases):
    for _ in cases:
        dtype, shape = pick(rng, TYPES), draw_shape(rng, least_rank=2)[:7]
        x = draw(rng, dtype, shape, device, special=0.1)
        arguments, options = ARGUMENTS[name](rng, shape)
        result = getattr(clatch, name)(x.tensor, *arguments, **options)
        assert (result.dtype, result.device) == (dtype, device)
        assert_matches(result, getattr(numpy, name)(x.values, *arguments, **options), dtype)
        if device.backend == "cpu" and dtype != "bfloat16" and result.size and name != "reshape":
            assert numpy.shares_memory(result, x.tensor) == (name not in COPIES)


def test_reshape_copies_only_if_it_must_or_is_told_to(cpu):
    x = clatch.reshape(clatch.arange(6, device=cpu), (2, 3))
    assert numpy.shares_memory(x, x.reshape(3, 2))
    assert not numpy.shares_memory(x, clatch.reshape(x, (3, 2), copy=True))
    assert x.T.reshape(-1).tolist() == [0, 3, 1, 4, 2, 5]
    with pytest.raises(ValueError, match="clatch_tensor_reshape"):
        clatch.reshape(x.T, (6,), copy=False)


@pytest.mark.parametrize("name", ["concat", "stack"])
def test_joining(name, device, rng, cases):
    for _ in cases:
        shape, types = draw_shape(rng, least_rank=1)[:7], [pick(rng, NUMPY_TYPES) for _ in range(2)]
        axis, parts = draw_axis(rng, len(shape)), []
        for dtype in types:
            lengths = list(shape)
            lengths[axis] = int(rng.integers(4)) if name == "concat" else shape[axis]
            parts.append(draw(rng, dtype, tuple(lengths), device))
        axis = None if name == "concat" and chance(rng, 0.2) else axis
        expected = getattr(numpy, name)([x.values for x in parts], axis=axis)
        dtype, tensors = promoted_type(*types), [x.tensor for x in parts]
        actual = call(rng, device, dtype, expected.shape, getattr(clatch, name), tensors, axis=axis)
        assert_matches(actual, expected, dtype)


def test_taking_apart(cpu):
    x = clatch.asarray([[1, 2, 3], [4, 5, 6]], device=cpu)
    assert (len(x), x.ndim, x.size, x.mT.shape) == (2, 2, 6, (3, 2))
    assert [row.tolist() for row in x] == x.tolist()
    assert [column.tolist() for column in clatch.unstack(x, axis=1)] == [[1, 4], [2, 5], [3, 6]]
    assert [y.shape for y in clatch.broadcast_arrays(x[0], x[:, :1])] == [(2, 3), (2, 3)]
    assert 5 in x and 7 not in x
    assert (int(x[1, 1]), float(x[0, 1]), bool(x[0, 0]), "abc"[x[0, 1]]) == (5, 2.0, True, "c")
    assert f"{x[1, 2]:03}" == "006"


@pytest.mark.parametrize("dtype", TYPES)
def test_filling(dtype, device, rng):
    value = draw_values(rng, dtype, ())
    x = clatch.full((2, 3), value.item(), dtype=dtype, device=device)
    assert (x.dtype, x.device) == (dtype, device)
    assert_matches(x, numpy.full((2, 3), value), dtype)


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("zeros((2, 0, 3))", "float32"),
        ("ones(3)", "float32"),
        ("full((), True)", "bool"),
        ("full(2, -(2**63))", "int64"),
        ("full(2, -0.0)", "float32"),
        ("full(2, 2**64 - 1, dtype='uint64')", "uint64"),
        ("zeros_like(numpy.ones(2, 'int8'))", "int8"),
        ("ones_like(numpy.zeros(2), dtype='bool')", "bool"),
        ("full_like(numpy.ones(2, 'float16'), 0.1)", "float16"),
        ("arange(5)", "int64"),
        ("arange(5, 0, -2, dtype='int16')", "int16"),
        ("arange(0, 1, 0.25)", "float32"),
        ("linspace(0, 1, 7)", "float32"),
        ("linspace(0, 1, 7, endpoint=False, dtype='float64')", "float64"),
        ("eye(2, 4, k=1)", "float32"),
        ("asarray([[1, 2.5]])", "float32"),
        ("asarray([True, False])", "bool"),
        ("asarray(range(3))", "int64"),
        ("asarray([])", "float32"),
        ("asarray([0.1], dtype='float64')", "float64"),
        ("asarray(numpy.float64(0.1))", "float64"),
    ],
)
def test_creation(expression, dtype, as_default, device):
    x = eval(f"clatch.{expression}")
    assert (x.dtype, x.device) == (dtype, device)
    assert_matches(x, eval(f"numpy.{expression}"), dtype)
