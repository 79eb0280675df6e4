"""Reductions over any axes, and running sums."""

import builtins
from collections.abc import Callable
from typing import Protocol, TypeAlias

from numpy.lib.array_utils import normalize_axis_index

from clatch import _dtypes, _native
from clatch._apply import named
from clatch._calls import ShapeLike, as_tensor, as_tensors, device_of, enumerator, output, write
from clatch._dtypes import DType, DTypeLike, as_dtype, promote
from clatch._elementwise import not_equal, sqrt, subtract
from clatch._errors import InvalidArgumentError
from clatch._manipulation import along, axes_of, concat
from clatch._tensor import Array, Tensor

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "asum",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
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


def _reduce(
    op: "_native.Op",
    x: Tensor,
    axis: Axes,
    keepdims: bool,
    dtype: DType,
    out: Tensor | None,
    **fields: float,
) -> Tensor:
    axes = axes_of(axis, x.ndim)
    shape = tuple(
        1 if at in axes else length
        for at, length in enumerate(x.shape)
        if keepdims or at not in axes
    )
    return write(op, output(out, shape, dtype, x.device), x._handle, axes=axes, **fields)


def _inexact_type(x: Tensor) -> DType:
    return x.dtype if x.dtype.kind in "fc" else _dtypes.float64


def _float_type(x: Tensor) -> DType:
    return _dtypes.of_parts(_inexact_type(x))


class Reduction(Protocol):
    def __call__(
        self, x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor: ...


def _reduction(name: str, type_for: Callable[[Tensor], DType], summary: str) -> Reduction:
    number = enumerator("reduce", name)

    def function(
        x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor:
        x = _input(x, out)
        return _reduce(_native.reduce, x, axis, keepdims, type_for(x), out, reduction=number)

    return named(function, name, summary)


min = _reduction("min", lambda x: x.dtype, "The least element, or NaN if there is one.")
max = _reduction("max", lambda x: x.dtype, "The greatest element, or NaN if there is one.")
argmin = _reduction("argmin", lambda _: _dtypes.int64, "The first place of `min`.")
argmax = _reduction("argmax", lambda _: _dtypes.int64, "The first place of `max`.")
all = _reduction("all", lambda _: _dtypes.bool, "Whether no element is zero.")
any = _reduction("any", lambda _: _dtypes.bool, "Whether some element is not zero.")
mean = _reduction("mean", _inexact_type, "The mean. Of integers it is float64.")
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
        return x, x.dtype if x.dtype.kind in "fc" else wide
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
    reduction = enumerator("reduce", "sum")
    return _reduce(_native.reduce, x, axis, keepdims, dtype, out, reduction=reduction)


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
    reduction = enumerator("reduce", "prod")
    return _reduce(_native.reduce, x, axis, keepdims, dtype, out, reduction=reduction)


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
    return _reduce(_native.variance, x, axis, keepdims, _float_type(x), out, correction=correction)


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
    variance = _reduce(_native.variance, x, axis, keepdims, wide, None, correction=correction)
    return sqrt(variance, out=output(out, variance.shape, dtype, x.device))


class Accumulation(Protocol):
    def __call__(
        self,
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: "DTypeLike | None" = None,
        include_initial: bool = False,
        out: Tensor | None = None,
    ) -> Tensor: ...


def _accumulation(name: str, op: "_native.Op", initial: int, results: str) -> Accumulation:
    def function(
        x: Array,
        /,
        *,
        axis: int | None = None,
        dtype: "DTypeLike | None" = None,
        include_initial: bool = False,
        out: Tensor | None = None,
    ) -> Tensor:
        x, dtype = _for_accumulating(x, dtype, out)
        if axis is None and x.ndim > 1:
            raise InvalidArgumentError(f"a tensor of shape {x.shape} needs an axis")
        x = x if x.ndim else x[None]
        axis = normalize_axis_index(axis or 0, x.ndim)
        if not include_initial:
            return write(op, output(out, x.shape, dtype, x.device), x._handle, axis=axis)
        shape = tuple(length + (at == axis) for at, length in enumerate(x.shape))
        out = output(out, shape, dtype, x.device)
        write(op, out[along(axis, slice(1, None))], x._handle, axis=axis)
        out[along(axis, 0)] = initial
        return out

    summary = f"Running {results}, with the types of `sum`. Only a vector needs no axis."
    return named(function, name, summary)


cumulative_sum = _accumulation("cumulative_sum", _native.cumulative_sum, 0, "sums")
cumulative_prod = _accumulation("cumulative_prod", _native.cumulative_product, 1, "products")


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Tensor:
    """The differences between neighbours, taken n times."""
    if n < 0:
        raise InvalidArgumentError(f"n is {n}, but must not be negative")
    parts = as_tensors(*(part for part in (prepend, x, append) if part is not None))
    axis = normalize_axis_index(axis, parts[0].ndim)
    x = concat(parts, axis=axis) if len(parts) > 1 or n == 0 else parts[0]
    difference = not_equal if x.dtype.kind == "b" else subtract
    for _ in range(builtins.min(n, x.shape[axis])):
        x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x
