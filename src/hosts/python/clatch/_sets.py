"""The distinct elements of a tensor, in rising order. Each NaN is distinct."""

from typing import NamedTuple

from clatch import _dtypes, _native
from clatch._calls import allocate, as_tensor, as_tensors, device_of, produce_two
from clatch._creation import full
from clatch._exchange import asarray
from clatch._gathering import gather_rows, scatter_rows
from clatch._manipulation import concat, reshape
from clatch._promotion import result_type
from clatch._tensor import Array, Tensor

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def _classify(column: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The first of each class, their number, each element's class, and each class's size."""
    rows = column.view(_dtypes.of_parts(column.dtype))
    classes, sizes = (allocate((len(rows),), _dtypes.int64, rows.device) for _ in range(2))
    dtypes = _dtypes.int64, _dtypes.int64
    firsts, count = produce_two(_native.unique_rows, dtypes, [rows], classes=classes, sizes=sizes)
    return firsts, count, classes, sizes


def unique_all(x: Array, /) -> UniqueAll:
    """The values, where each first occurs, which of them each element is, and how many are each."""
    x = as_tensor(x)
    column = reshape(x, (x.size, 1))
    firsts, count, classes, sizes = _classify(column)
    used = slice(int(count))
    values = gather_rows(column, firsts[used])[:, 0]
    return UniqueAll(values, firsts[used], reshape(classes, x.shape), sizes[used])


def unique_counts(x: Array, /) -> UniqueCounts:
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: Array, /) -> Tensor:
    return unique_all(x).values


def isin(x1: Array | complex, x2: Array | complex, /, *, invert: bool = False) -> Tensor:
    """Whether each element of x1 equals one of x2."""
    device = device_of(x1, x2)
    given = [x if isinstance(x, int | float | complex) else as_tensor(x, device) for x in (x1, x2)]
    dtype = result_type(*given)
    wanted, known = as_tensors(*(asarray(x, dtype=dtype, device=device) for x in given))
    classes = _classify(concat([wanted, known], axis=None)[:, None])[2]
    marks = full((len(classes), 1), bool(invert), device=device)
    scatter_rows(marks, full((1, 1), not invert, device=device), classes[wanted.size :])
    return reshape(gather_rows(marks, classes[: wanted.size]), wanted.shape)
