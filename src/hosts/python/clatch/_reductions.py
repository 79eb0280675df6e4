"""Reductions over any axes, and running sums."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from numpy.lib.array_utils import normalize_axis_index

from clatch import _dtypes, _native
from clatch._apply import named
from clatch._calls import ShapeLike, as_tensor, device_of, output, write
from clatch._dtypes import DType, DTypeLike, as_dtype, promote
from clatch._elementwise import not_equal, sqrt
from clatch._errors import InvalidArgumentError
from clatch._manipulation import axes_of
from clatch._tensor import Array, Tensor

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "asum",
    "count_nonzero",
    "cumulative_sum",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nrm2",
    "prod",
    "std",
    "sum",
    "var",
]

Axes: TypeAlias = ShapeLike | None


def _input(x: Array, out: Tensor | None) -> Tensor:
    return as_tensor(x, device_of(x, out))


def _reduced(
    x: Tensor, axis: Axes, keepdims: bool, dtype: DType, out: Tensor | None
) -> tuple[Tensor, "_native.Tensor", tuple[int, ...]]:
    """The first arguments of a reduction."""
    axes = axes_of(axis, x.ndim)
    shape = tuple(
        1 if at in axes else length
        for at, length in enumerate(x.shape)
        if keepdims or at not in axes
    )
    return output(out, shape, dtype, x.device), x._handle, axes


def _float_type(x: Tensor) -> DType:
    return x.dtype if x.dtype.kind == "f" else _dtypes.float64


class Reduction(Protocol):
    def __call__(
        self, x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor: ...


def _reduction(name: str, type_for: Callable[[Tensor], DType], summary: str) -> Reduction:
    def function(
        x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor:
        x = _input(x, out)
        arguments = _reduced(x, axis, keepdims, type_for(x), out)
        return write(_native.reduce, *arguments, _native.reductions[name])

    return named(function, name, summary)


min = _reduction("min", lambda x: x.dtype, "The least element, or NaN if there is one.")
max = _reduction("max", lambda x: x.dtype, "The greatest element, or NaN if there is one.")
argmin = _reduction("argmin", lambda _: _dtypes.int64, "The first place of `min`.")
argmax = _reduction("argmax", lambda _: _dtypes.int64, "The first place of `max`.")
all = _reduction("all", lambda _: _dtypes.bool, "Whether no element is zero.")
any = _reduction("any", lambda _: _dtypes.bool, "Whether some element is not zero.")
mean = _reduction("mean", _float_type, "The mean. Of integers it is float64.")
logsumexp = _reduction("logsumexp", _float_type, "log(sum(exp(x))), with no overflow on the way.")
nrm2 = _reduction("nrm2", _float_type, "sqrt(sum(x * x)), with no overflow on the way.")
asum = _reduction("asum", _float_type, "sum(abs(x)), as a float.")


def _for_accumulating(
    x: Array, dtype: "DTypeLike | None", out: Tensor | None
) -> tuple[Tensor, DType]:
    """The terms, cast if `dtype` would change them, and the type of their sum or product."""
    x = _input(x, out)
    if dtype is None:
        wide = _dtypes.uint64 if x.dtype.kind == "u" else _dtypes.int64
        return x, x.dtype if x.dtype.kind == "f" else wide
    dtype = as_dtype(dtype)
    return x if promote(x.dtype, dtype) is dtype else x.astype(dtype), dtype


def sum(
    x: Array,
    /,
    *,
    axis: Axes = None,
    dtype: "DTypeLike | None" = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """By default floats keep their type, and the rest become 64-bit integers."""
    x, dtype = _for_accumulating(x, dtype, out)
    return write(
        _native.reduce, *_reduced(x, axis, keepdims, dtype, out), _native.reductions["sum"]
    )


def prod(
    x: Array,
    /,
    *,
    axis: Axes = None,
    dtype: "DTypeLike | None" = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """By default floats keep their type, and the rest become 64-bit integers."""
    x, dtype = _for_accumulating(x, dtype, out)
    return write(
        _native.reduce, *_reduced(x, axis, keepdims, dtype, out), _native.reductions["prod"]
    )


def count_nonzero(
    x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    return sum(not_equal(_input(x, out), False), axis=axis, keepdims=keepdims, out=out)


def var(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The variance, with the divisor n - correction."""
    x = _input(x, out)
    return write(_native.variance, *_reduced(x, axis, keepdims, _float_type(x), out), correction)


def std(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The square root of `var`."""
    x = _input(x, out)
    dtype = _float_type(x)
    # A variance overflows 16 bits long before its root does.
    wide = promote(dtype, _dtypes.float32)
    variance = write(_native.variance, *_reduced(x, axis, keepdims, wide, None), correction)
    return sqrt(variance, out=output(out, variance.shape, dtype, x.device))


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: "DTypeLike | None" = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Running sums, with the types of `sum`. Only a vector needs no axis."""
    x, dtype = _for_accumulating(x, dtype, out)
    if axis is None and x.ndim > 1:
        raise InvalidArgumentError(f"a tensor of shape {x.shape} needs an axis")
    x = x if x.ndim else x[None]
    axis = normalize_axis_index(axis or 0, x.ndim)
    if not include_initial:
        return write(_native.cumulative_sum, output(out, x.shape, dtype, x.device), x._handle, axis)
    shape = tuple(length + (at == axis) for at, length in enumerate(x.shape))
    out = output(out, shape, dtype, x.device)
    before = (slice(None),) * axis
    write(_native.cumulative_sum, out[(*before, slice(1, None))], x._handle, axis)
    out[(*before, 0)] = 0
    return out
