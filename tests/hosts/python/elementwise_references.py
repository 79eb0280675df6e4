"""What each elementwise function must give: NumPy's result, or the standard's where they differ."""

import math

import numpy
from drawing import FLOATS, INTEGERS, NUMBERS, TYPES, rounded
from matching import WIDE, assert_matches, numpy_type, promoted_type, roundoff


def _from_math(function):
    return lambda x: numpy.vectorize(function, otypes=[float])(x.astype(float)).astype(WIDE)


def _gelu_tanh_exponent(x):
    return 2 * numpy.sqrt(2 / WIDE(math.pi)) * (x + WIDE("0.044715") * x**3)


def _sigmoid(x):
    return 1 / (1 + numpy.exp(-x))


def _floor_divide(a, b):
    if a.dtype.kind != "f":
        return a // b
    return numpy.where(numpy.isinf(a) | numpy.isinf(b), a / b, a // b)


def _pow(a, b):
    if a.dtype.kind == "f":
        return numpy.pow(a, b)
    cut_to_zero = (b < 0) & (a != 1) & (a != -1)
    return numpy.where(cut_to_zero, 0, numpy.pow(a, numpy.where(b < 0, b & 1, b)))


BEYOND_NUMPY = {
    "erf": _from_math(math.erf),
    "gelu": lambda x: x / 2 * _from_math(math.erfc)(-x / numpy.sqrt(WIDE(2))),
    "gelu_tanh": lambda x: x * _sigmoid(_gelu_tanh_exponent(x)),
    "relu": lambda x: numpy.maximum(x, 0),
    "rsqrt": lambda x: 1 / numpy.sqrt(x),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "swiglu": lambda x, y: x * _sigmoid(x) * y,
}
VALUES = BEYOND_NUMPY | {
    "floor_divide": _floor_divide,
    "pow": _pow,
    "conj": lambda x: x,
    "positive": lambda x: x,
    "round": lambda x: numpy.round(x) if x.dtype.kind == "f" else x,
}
# NumPy functions with the same result types, where the one of the same name will not do.
TYPED_LIKE = dict.fromkeys([*BEYOND_NUMPY, "reciprocal"], numpy.exp) | {
    "swiglu": numpy.hypot,
    **dict.fromkeys(["conj", "positive", "relu", "round"], numpy.abs),
}

# The error allowed, in roundings of the result. One unit in the last place is up to two of them.
NAMES_BY_ROUNDINGS = {
    0: """abs add bitwise_and bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift
        bitwise_xor ceil conj copysign equal floor greater greater_equal isfinite isinf isnan less
        less_equal logical_and logical_not logical_or logical_xor maximum minimum multiply
        negative nextafter not_equal positive relu round sign signbit square subtract trunc""",
    1: "remainder",
    4: "log1p rsqrt",
    6: "divide exp expm1 log log10 log2 reciprocal sqrt",
    8: "acos acosh asin asinh cos cosh floor_divide hypot sin sinh",
    10: "atan atanh tan tanh",
    12: "atan2 gelu_tanh sigmoid silu",
    14: "logaddexp swiglu",
    34: "erf gelu pow",
}
ROUNDINGS = {name: count for count, names in NAMES_BY_ROUNDINGS.items() for name in names.split()}
NAMES = sorted(ROUNDINGS)
ANY_SIGN_OF_ZERO = ["maximum", "minimum", "relu"]


def arity(name):
    return TYPED_LIKE.get(name, getattr(numpy, name, None)).nin


def types_for(name):
    if "shift" in name:
        return INTEGERS
    if "bitwise" in name:
        return ["bool", *INTEGERS]
    refuse_bool = "floor_divide negative pow relu remainder sign square subtract"
    return NUMBERS if name in refuse_bool.split() else TYPES


def result_type(name, *types):
    """Each is the name of a type, or a Python scalar."""
    return numpy_type(TYPED_LIKE.get(name) or getattr(numpy, name), *types)


def _least_normal(dtype):
    return numpy.finfo("float64" if dtype == "float64" else "float32").smallest_normal


def _error(name, dtype, inputs, expected):
    x, size, roundings = inputs[0], abs(expected), ROUNDINGS[name]
    # A steep tail magnifies the rounding of its argument.
    tail = numpy.minimum(x, 0)
    roundings += {"gelu": 2 * tail**2, "gelu_tanh": -6 * _gelu_tanh_exponent(tail)}.get(name, 0)
    if name == "logaddexp":
        larger = numpy.maximum(*inputs)
        size = abs(larger) + (expected - larger) * (1 + numpy.minimum(abs(x - inputs[1]), 1000))
    least = _least_normal(dtype)
    if name in ("gelu", "gelu_tanh", "silu", "swiglu"):
        # The factor beside x may be flushed to zero.
        least = least * numpy.maximum(abs(x), 1) * (1 + abs(inputs[1]) if name == "swiglu" else 1)
    return roundings * roundoff(dtype) * size + least


def _next_after(a, b, dtype):
    a, b = numpy.broadcast_arrays(rounded(a, dtype), rounded(b, dtype))
    moved = numpy.nextafter(a, b)
    if dtype == "bfloat16":
        start = numpy.where(a == 0, numpy.copysign(a, b), a)
        step = numpy.where(abs(moved) > abs(a), 1 << 16, -1 << 16).astype("int32")
        moved = numpy.where(numpy.isnan(moved), moved, (start.view("int32") + step).view("float32"))
    return numpy.where(a == b, b, moved)


def check(name, actual, types, operands):
    """`types` has the name of each array's type, and each Python scalar as it is."""
    dtype = result_type(name, *types)
    working = promoted_type(*types) if dtype == "bool" else dtype
    if working not in FLOATS:
        inputs = [rounded(x, working) for x in operands]
    elif dtype == "bool" and all(x in INTEGERS for x in types):
        # Comparisons of int64 with uint64 are exact.
        inputs = operands
    else:
        # NumPy's own float64 is the reference for an exact op, since a wider one would round twice.
        wide = WIDE if ROUNDINGS[name] else float
        inputs = [rounded(x, working).astype(wide) for x in operands]
    if name == "nextafter":
        expected = _next_after(*inputs, dtype)
    else:
        expected = (VALUES.get(name) or getattr(numpy, name))(*inputs)
    if name == "swiglu":
        # A gate that underflows to zero may meet an infinity.
        gate = _sigmoid(inputs[0]) * numpy.minimum(abs(inputs[0]), 1)
        may_be_nan = (gate < _least_normal(dtype)) & numpy.isinf(inputs[1])
        expected = numpy.where(may_be_nan & numpy.isnan(actual), numpy.nan, expected)
    error = _error(name, dtype, inputs, expected) if dtype in FLOATS and ROUNDINGS[name] else None
    assert_matches(actual, expected, dtype, error, name not in ANY_SIGN_OF_ZERO, inputs)
