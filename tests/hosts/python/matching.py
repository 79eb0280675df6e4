"""Compares results with references that were computed in a wider type."""

import clatch
import numpy
from drawing import FLOATS, draw_output, host_type, rounded

WIDE = numpy.longdouble


def roundoff(dtype):
    """One rounding of the arithmetic that Clatch uses for a type."""
    return 2.0**-53 if dtype == "float64" else 2.0**-24


def sum_error(count, dtype):
    """The manual's bound for a sum, as a share of its terms' absolute values."""
    return min(count, 2 * count**0.5 + 2) * roundoff(dtype)


def numpy_type(function, *types):
    """The type of NumPy's result. bfloat16 promotes as float16 does, and with it to float32."""
    stand_in = "float32" if "float16" in types else "float16"
    samples = [
        numpy.ones(1, stand_in if x == "bfloat16" else x) if isinstance(x, str) else type(x)(1)
        for x in types
    ]
    with numpy.errstate(all="ignore"):
        name = numpy.asarray(function(*samples)).dtype.name
    return "bfloat16" if name == "float16" and "bfloat16" in types else name


def promoted_type(*types):
    return numpy_type(lambda *samples: numpy.empty(0, numpy.result_type(*samples)), *types)


def assert_matches(actual, expected, dtype, error=None, signed_zeros=True, inputs=()):
    """Each element is the rounding to `dtype` of a value within `error` of the expected one."""
    actual, expected = numpy.asarray(actual), numpy.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, host_type(dtype))
    with numpy.errstate(all="ignore"):
        nearest = rounded(expected, dtype)
        right = actual == nearest
        if dtype in FLOATS:
            if error is not None:
                error = numpy.where(numpy.isfinite(expected), error, 0)
                low, high = (rounded(expected.astype(WIDE) + s * error, dtype) for s in (-1, 1))
                right |= (low <= actual) & (actual <= high)
            if signed_zeros:
                right &= (expected != 0) | (numpy.signbit(actual) == numpy.signbit(expected))
            right |= numpy.isnan(actual) & numpy.isnan(expected)
    if not right.all():
        at = tuple(map(int, numpy.argwhere(~right)[0]))
        given = [numpy.broadcast_to(x, actual.shape)[at] for x in inputs]
        raise AssertionError(
            f"{(~right).sum()} elements of {dtype} {actual.shape} are wrong. At {at} is "
            f"{actual[at]!r}, not {expected[at]!r}{f', for {given}' if given else ''}"
        )


def call(rng, device, dtype, shape, function, *args, **kwargs):
    """The values that a function gives, either in a new tensor or in a guarded `out`."""
    if rng.random() < 0.5:
        out = draw_output(rng, dtype, shape, device)
        assert function(*args, **kwargs, out=out.tensor) is out.tensor
        return out.read()
    result = function(*args, **kwargs)
    assert isinstance(result, clatch.Tensor)
    assert (result.dtype, result.shape, result.device) == (dtype, shape, device)
    return numpy.asarray(result)
