"""The elementwise functions and the operators, against NumPy."""

import itertools
import operator

import clatch
import elementwise_references as references
import numpy
import pytest
from drawing import (
    FLOATS,
    INTEGERS,
    TYPES,
    chance,
    draw,
    draw_narrower_shape,
    draw_shape,
    draw_values,
    pick,
    rounded,
    special_values,
)
from matching import WIDE, assert_matches, call, promoted_type, roundoff

OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    "neg": "negative",
    "pos": "positive",
    "abs": "abs",
    "invert": "bitwise_invert",
}


def draw_types(rng, name):
    """Types that the function takes together."""
    allowed = references.types_for(name)
    while True:
        first = pick(rng, allowed)
        types = [first, first if chance(rng, 0.5) else pick(rng, allowed)][: references.arity(name)]
        if promoted_type(*types) in allowed:
            return types


def draw_scalar(rng, name, beside):
    """A Python scalar: one of the same kind, or now and then of another."""
    if "bitwise" not in name and chance(rng, 0.2):
        return pick(rng, [3, 0.1, -2.5])
    return draw_values(rng, beside, (), special=0.5).item()


def test_every_op_of_the_library_is_a_function_with_a_reference():
    assert sorted(clatch._native.ops) == sorted([*references.NAMES, "clip", "where"])
    assert all(getattr(clatch, name).__name__ == name for name in clatch._native.ops)


@pytest.mark.parametrize("name", references.NAMES)
def test_random_operands(name, device, rng, cases):
    for _ in cases:
        types, shape = draw_types(rng, name), draw_shape(rng)
        shapes = [draw_narrower_shape(rng, shape), shape][-len(types) :]
        placed = [draw(rng, *pair, device, special=0.3) for pair in zip(types, shapes, strict=True)]
        operands = [(t, x.values, x.tensor) for t, x in zip(types, placed, strict=True)]
        if len(types) == 2 and chance(rng, 0.25):
            operands[0] = (draw_scalar(rng, name, types[1]),) * 3
        types, values, tensors = zip(*operands[:: pick(rng, [1, -1])], strict=True)
        dtype, function = references.result_type(name, *types), getattr(clatch, name)
        if dtype == types[0] and numpy.shape(values[0]) == shape and chance(rng, 0.3):
            function(*tensors, out=tensors[0])
            actual = next(x for x in placed if x.tensor is tensors[0]).read()
        else:
            actual = call(rng, device, dtype, shape, function, *tensors)
        references.check(name, actual, types, values)


def check_special_values(name, dtype, device):
    values = numpy.meshgrid(*[special_values(dtype)] * references.arity(name))
    tensors = [clatch.asarray(x, dtype=dtype, device=device) for x in values]
    with numpy.errstate(all="ignore"):
        references.check(name, getattr(clatch, name)(*tensors), [dtype] * len(values), values)


@pytest.mark.parametrize("name", references.NAMES)
def test_all_special_values_of_every_type_on_the_cpu(name, cpu):
    for dtype in references.types_for(name):
        check_special_values(name, dtype, cpu)


@pytest.mark.parametrize("name", references.NAMES)
def test_all_special_values_of_one_type_on_opencl(name, opencl):
    check_special_values(name, "int32" if "bitwise" in name else "float32", opencl)


@pytest.mark.parametrize("name", references.NAMES)
def test_result_types_and_refusals(name, cpu):
    allowed, function = references.types_for(name), getattr(clatch, name)
    for types in itertools.product([*TYPES, True, 1, 1.0], repeat=references.arity(name)):
        operands = [clatch.ones(1, dtype=x, device=cpu) if x in TYPES else x for x in types]
        if not any(x in TYPES for x in types):
            continue
        if promoted_type(*types) in allowed:
            assert function(*operands).dtype == references.result_type(name, *types), types
        else:
            with pytest.raises(TypeError, match=f"{name}: the inputs promote to"):
                function(*operands)


@pytest.mark.parametrize(("method", "name"), OPERATORS.items())
def test_operators(method, name, cpu, rng):
    plain, in_place = (getattr(operator, f"__{i}{method}__", None) for i in ("", "i"))
    dtype = "int32" if "bitwise" in name else "float32"
    a, b = (rng.integers(1, 5, (3, 4)).astype(dtype) for _ in range(2))
    x, y = (clatch.asarray(values, device=cpu, copy=True) for values in (a, b))
    if references.arity(name) == 1:
        references.check(name, plain(x - 3), [dtype], [a - 3])
        return
    three = a.dtype.type(3)
    for left, right, values in [
        (x, y, (a, b)),
        (x, b, (a, b)),
        (x, 3, (a, three)),
        (3, y, (three, b)),
        (x, numpy.int64(3), (a, three)),
        (numpy.int64(3), y, (three, b)),
    ]:
        result = plain(left, right)
        assert isinstance(result, clatch.Tensor)
        references.check(name, result, [dtype] * 2, values)
    if in_place:
        assert in_place(x, y) is x
        references.check(name, x, [dtype] * 2, [a, b])


@pytest.mark.parametrize("name", ["where", "clip"])
def test_functions_of_three_operands(name, device, rng, cases):
    for _ in cases:
        shape, dtype = draw_shape(rng), pick(rng, TYPES)
        types = ["bool", dtype, pick(rng, TYPES)] if name == "where" else [dtype] * 3
        shapes = [shape, draw_narrower_shape(rng, shape), draw_narrower_shape(rng, shape)]
        placed = [draw(rng, *pair, device, special=0.3) for pair in zip(types, shapes, strict=True)]
        dtype, tensors = promoted_type(*types[1:]), [x.tensor for x in placed]
        if chance(rng, 0.3) and dtype == types[1] == types[2]:
            placed[2].values = draw_values(rng, dtype, ())
            tensors[2] = placed[2].values.item()
        expected = getattr(numpy, name)(*[x.values for x in placed])
        actual = call(rng, device, dtype, shape, getattr(clatch, name), *tensors)
        assert_matches(actual, expected, dtype, signed_zeros=name == "where")


def test_clip_takes_one_bound_or_bounds_outside_the_type(cpu):
    x = clatch.asarray([0, 100, 255], dtype="uint8", device=cpu)
    assert clatch.clip(x).tolist() == clatch.clip(x, -5, 1000).tolist() == [0, 100, 255]
    assert clatch.clip(x, min=50).tolist() == [50, 100, 255]
    assert clatch.clip(x, max=50).tolist() == [0, 50, 50]


def test_scalars_alone_have_the_default_types(cpu):
    condition = clatch.asarray([True, False], device=cpu)
    assert clatch.where(condition, 1.0, 0.5).dtype == clatch.float32
    assert clatch.where(condition, 1, 0).dtype == clatch.int64


def test_an_integer_of_any_size_goes_with_floats(cpu):
    assert (clatch.ones(1, dtype="float64", device=cpu) * 10**30).item() == 1e30


def cast(values, dtype):
    if values.dtype.kind != "f" or dtype not in INTEGERS:
        return values if dtype in FLOATS else values.astype(dtype)
    info = numpy.iinfo(dtype)
    whole = [0 if x != x else int(max(info.min, min(info.max, x))) for x in values.ravel().tolist()]
    return numpy.array(whole, dtype).reshape(values.shape)


@pytest.mark.parametrize("source", TYPES)
def test_casts(source, device, rng, cases):
    for _ in cases:
        dtype, x = pick(rng, TYPES), draw(rng, source, draw_shape(rng), device, special=0.4)
        result = clatch.astype(x.tensor, dtype)
        assert (result.dtype, result.device) == (dtype, device)
        assert_matches(result, cast(x.values, dtype), dtype, inputs=[x.values])


def test_axpy(device, rng, cases):
    for _ in cases:
        dtype, shape, alpha = pick(rng, FLOATS), draw_shape(rng), pick(rng, [0.1, -2, 0])
        x, y = (draw(rng, dtype, s, device) for s in (draw_narrower_shape(rng, shape), shape))
        assert clatch.axpy(alpha, x.tensor, y.tensor) is y.tensor
        term = alpha * x.values.astype(WIDE)
        error = 3 * roundoff(dtype) * (abs(term) + abs(y.values))
        assert_matches(y.read(), term + y.values, dtype, error, signed_zeros=False)


@pytest.mark.parametrize(
    "statement",
    [
        "x[1:] += x[:-1]",
        "x[:] = x[::-1]",
        "x -= x.T",
        "x *= x[0]",
        "x @= x",
        "library.sum(x, axis=0, out=x[0])",
    ],
)
def test_an_output_that_overlaps_an_input_gives_what_numpy_gives(statement, device):
    expected = numpy.arange(16, dtype="float32").reshape(4, 4)
    x = clatch.asarray(expected, device=device, copy=True)
    exec(statement, {"library": numpy, "x": expected})
    exec(statement, {"library": clatch, "x": x})
    assert x.tolist() == expected.tolist()


def test_axpy_and_concat_read_overlapping_inputs_first(cpu):
    x = clatch.asarray([1.0, 2.0, 3.0], device=cpu)
    assert clatch.axpy(10, x[::-1], x).tolist() == [31, 22, 13]
    assert clatch.concat([x[1:], x[:1]], out=x).tolist() == [22, 13, 31]


def test_bfloat16_rounds_as_in_pytorch(cpu, rng, torch):
    values = draw_values(rng, "float32", 1000, special=0.2)
    expected = torch.from_numpy(values).bfloat16().float().numpy()
    numpy.testing.assert_array_equal(rounded(values, "bfloat16"), expected)
    assert_matches(clatch.asarray(values, dtype="bfloat16", device=cpu), expected, "bfloat16")
