"""New tensors, and assignment to old ones."""

from typing import Any

import numpy

from clatch import _dtypes, _native
from clatch._apply import apply
from clatch._calls import ShapeLike, allocate, as_shape, as_tensor, write
from clatch._devices import DeviceLike, find_device
from clatch._dtypes import DTypeLike, as_dtype, default_dtype
from clatch._exchange import asarray, from_values
from clatch._tensor import Array, Tensor

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]

_SCALAR_OF_KIND: dict[str, Any] = {"b": bool, "i": int, "u": int, "f": float, "c": float}


def assign(out: Tensor, value: object) -> Tensor:
    """Casts and broadcasts as NumPy's assignment does."""
    is_real = isinstance(value, int | float | numpy.integer | numpy.floating | numpy.bool)
    if is_real and out.dtype.kind != "q":
        return apply("positive", (_SCALAR_OF_KIND[out.dtype.kind](value),), out)
    dtype = None if isinstance(value, Tensor) else _dtypes.of_values(out.dtype)
    source = asarray(value, dtype=dtype, device=out.device)
    while source.ndim > out.ndim and len(source) == 1:
        source = source[0]
    return write(_native.copy, out, source._handle)


def empty(
    shape: ShapeLike, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    """A tensor with undefined contents. The default type is float32."""
    dtype = _dtypes.float32 if dtype is None else as_dtype(dtype)
    return allocate(as_shape(shape), dtype, find_device(device))


def zeros(
    shape: ShapeLike, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    return assign(empty(shape, dtype=dtype, device=device), 0)


def ones(
    shape: ShapeLike, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    return assign(empty(shape, dtype=dtype, device=device), 1)


def full(
    shape: ShapeLike,
    fill_value: complex,
    *,
    dtype: "DTypeLike | None" = None,
    device: DeviceLike = None,
) -> Tensor:
    """The default type is bool, int64 or float32, after the value."""
    if dtype is None:
        is_scalar = isinstance(fill_value, int | float | complex)
        dtype = default_dtype(fill_value) if is_scalar else asarray(fill_value, device=device).dtype
    return assign(empty(shape, dtype=dtype, device=device), fill_value)


def empty_like(
    x: Array, /, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    x = as_tensor(x)
    return empty(x.shape, dtype=x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(
    x: Array, /, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(
    x: Array, /, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    return full_like(x, 1, dtype=dtype, device=device)


def full_like(
    x: Array, /, fill_value: complex, *, dtype: "DTypeLike | None" = None, device: DeviceLike = None
) -> Tensor:
    return assign(empty_like(x, dtype=dtype, device=device), fill_value)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: "DTypeLike | None" = None,
    device: DeviceLike = None,
) -> Tensor:
    """Values from `start` up to but without `stop`, made on the host."""
    if stop is None:
        start, stop = 0, start
    dtype = default_dtype(0, start, stop, step) if dtype is None else dtype
    return from_values(numpy.arange(start, stop, step), dtype, device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: "DTypeLike | None" = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values, made on the host."""
    values = numpy.linspace(start, stop, num, endpoint=endpoint)
    return from_values(values, default_dtype(0.0, start, stop) if dtype is None else dtype, device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: "DTypeLike | None" = None,
    device: DeviceLike = None,
) -> Tensor:
    """Ones on diagonal `k`, and zeros elsewhere."""
    values = numpy.eye(n_rows, n_cols, k, dtype=bool)
    return from_values(values, _dtypes.float32 if dtype is None else dtype, device)


def _lower_triangle(x: Tensor, k: int) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"a tensor of shape {x.shape} has no triangle")
    return from_values(numpy.tri(x.shape[-2], x.shape[-1], k, dtype=bool), None, x.device)


def tril(x: Array, /, *, k: int = 0) -> Tensor:
    """Zeros above diagonal `k`."""
    x = as_tensor(x)
    return apply("where", (_lower_triangle(x, k), x, False), None)


def triu(x: Array, /, *, k: int = 0) -> Tensor:
    """Zeros below diagonal `k`."""
    x = as_tensor(x)
    return apply("where", (_lower_triangle(x, k - 1), False, x), None)
