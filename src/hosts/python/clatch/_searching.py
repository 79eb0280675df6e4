"""Sorting and searching. NaN is the largest number."""

import math
import operator
from typing import NamedTuple

from numpy.lib.array_utils import normalize_axis_index

from clatch import _dtypes, _native
from clatch._calls import as_tensor, as_tensors, produce_two
from clatch._creation import arange, zeros_like
from clatch._elementwise import isnan, minimum, where
from clatch._errors import InvalidArgumentError
from clatch._exchange import asarray
from clatch._gathering import gather_rows, take
from clatch._manipulation import broadcast_to, reshape
from clatch._promotion import result_type
from clatch._reductions import any as any_true
from clatch._reductions import cumulative_sum
from clatch._tensor import Array, Tensor

__all__ = ["argsort", "repeat", "searchsorted", "sort", "top_k"]


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def top_k(x: Array, /, k: int, *, axis: int = -1, largest: bool = True) -> TopK:
    """The k largest or smallest along an axis, in order. Of equal ones the earlier comes first."""
    x = as_tensor(x)
    keys = x.astype(_dtypes.uint8) if x.dtype is _dtypes.bool else x
    values, places = produce_two(
        _native.top_k, (keys.dtype, _dtypes.int64), [keys], k=k, axis=axis, smallest=not largest
    )
    return TopK(values.view(x.dtype), places)


def _sorted(x: Array, axis: int, descending: bool) -> TopK:
    x = as_tensor(x)
    return top_k(x, x.shape[normalize_axis_index(axis, x.ndim)], axis=axis, largest=descending)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """A sorted copy. It is always stable."""
    return _sorted(x, axis, descending).values


def argsort(
    x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Tensor:
    """The places that sort x. It is always stable."""
    return _sorted(x, axis, descending).indices


def searchsorted(
    x1: Array, x2: Array | float, /, *, side: str = "left", sorter: Array | None = None
) -> Tensor:
    """For each of x2, how many of the sorted vector x1 are less, or on the "right" no greater."""
    if side not in ("left", "right"):
        raise InvalidArgumentError(f"side is {side!r}, but must be 'left' or 'right'")
    if isinstance(x2, int | float):
        x1 = as_tensor(x1)
        x2 = asarray(x2, dtype=result_type(x1, x2), device=x1.device)
    x1, x2 = as_tensors(x1, x2)
    if x1.ndim != 1:
        raise InvalidArgumentError(f"x1 has shape {x1.shape}, but must be a vector")
    table, wanted = (x1 if sorter is None else take(x1, sorter))[:, None], reshape(x2, x2.size)
    # A binary search, which settles one bit of every count in each round.
    counts = zeros_like(wanted, dtype=_dtypes.int64)
    for bit in reversed(range(len(table).bit_length())):
        tried = minimum(counts + (1 << bit), len(table))
        last = gather_rows(table, tried - 1)[:, 0]
        passes = _precedes(last, wanted) if side == "left" else ~_precedes(wanted, last)
        counts = where(passes, tried, counts)
    return reshape(counts, x2.shape)


def _precedes(a: Tensor, b: Tensor) -> Tensor:
    return (a < b) | (isnan(b) & ~isnan(a)) if "f" in (a.dtype.kind, b.dtype.kind) else a < b


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Tensor:
    """Each element along an axis that many times. Without an axis, x is flattened."""
    x = as_tensor(x)
    x = reshape(x, x.size) if axis is None else x
    axis = normalize_axis_index(axis or 0, x.ndim)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if hasattr(repeats, "__dlpack__"):
        counts = broadcast_to(as_tensor(repeats, x.device), length)
        if counts.dtype.kind not in "iu" or any_true(counts < 0):
            raise InvalidArgumentError("repeats must hold integers, none of them negative")
        ends = cumulative_sum(counts, dtype=_dtypes.int64)
        places = arange(int(ends[-1]) if length else 0, device=x.device)
        return take(x, searchsorted(ends, places, side="right"), axis=axis)
    if (count := operator.index(repeats)) < 0:
        raise InvalidArgumentError(f"repeats is {count}, but must not be negative")
    rows = reshape(x, (math.prod(before) * length, 1, math.prod(after)))
    repeated = broadcast_to(rows, (len(rows), count, rows.shape[2]))
    return reshape(repeated, (*before, length * count, *after), copy=True)
