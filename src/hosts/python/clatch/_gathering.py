"""Reading and writing the elements that arrays of indices or masks select."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy
from numpy.lib.array_utils import normalize_axis_index

from clatch import _dtypes, _native
from clatch._calls import (
    allocate,
    as_tensor,
    as_tensors,
    checked_out,
    compute,
    either,
    op_number,
    produce_two,
)
from clatch._creation import assign, zeros
from clatch._elementwise import where
from clatch._errors import InvalidArgumentError
from clatch._exchange import asarray
from clatch._indexing import is_array
from clatch._manipulation import along, broadcast_shapes, broadcast_to, moveaxis, reshape
from clatch._reductions import all as all_true
from clatch._tensor import Array, Tensor

__all__ = ["combine_rows", "gather_rows", "nonzero", "scatter_rows", "take", "take_along_axis"]


#: Takes an index, its axis and the length of that, and gives places from the start or -1.
Placing: TypeAlias = Callable[[Tensor, int, int], Tensor]


def gather_rows(table: Array, indices: Array, /, *, out: Tensor | None = None) -> Tensor:
    """table[..., indices[..., n], :]. It never waits, and an index outside gives zeros."""
    table, indices = as_tensors(table, indices)
    return compute(_native.gather_rows, either(out, _dtypes.of_values(table.dtype)), table, indices)


def scatter_rows(table: Tensor, rows: Array, indices: Array, /) -> Tensor:
    """table[..., indices[..., n], :] = rows[..., n, :]. It skips an index outside."""
    return compute(_native.scatter_rows, checked_out(table), rows, indices)


def combine_rows(
    table: Array,
    rows: Array,
    indices: Array,
    /,
    op: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`table` after `scatter_rows` in order, by "add", "multiply", "maximum" or "minimum"."""
    return compute(_native.combine_rows, out, table, rows, indices, op=op_number("op", op))


def nonzero(x: Array, /) -> tuple[Tensor, ...]:
    """For each axis, the places of the elements that are not zero. It waits for their number."""
    x = as_tensor(x)
    if x.ndim == 0:
        raise InvalidArgumentError("a tensor without axes has no places")
    marks = reshape(x.astype(_dtypes.bool, copy=False), x.size)
    places, count = produce_two(_native.nonzero, (_dtypes.int64, _dtypes.int64), [marks])
    rest, found = places[: int(count)], []
    for length in reversed(x.shape[1:]):
        found.append(rest % length)
        rest = rest // length
    return rest, *reversed(found)


def _as_index(entry: object, x: Tensor) -> Tensor:
    index = entry if isinstance(entry, Tensor) else asarray(entry, device=x.device)
    if isinstance(entry, list | tuple | range) and index.size == 0:
        return index.astype(_dtypes.int64)
    if index.dtype.kind not in "biu":
        raise IndexError(f"an array that indexes has integers or bools, not {index.dtype}")
    return index


def _places(index: Tensor, axis: int, length: int) -> Tensor:
    """Counts from the start. A recording cannot raise, so what is outside becomes -1 there."""
    is_inside = (index >= -length) & (index < length)
    places: Tensor = index.astype(_dtypes.int64, copy=False) % length
    if index.device._is_recording:
        return where(is_inside, places, -1)
    if not all_true(is_inside):
        outside = numpy.asarray(index)[~numpy.asarray(is_inside)][0]
        raise IndexError(f"index {outside} is outside axis {axis}, of length {length}")
    return places


def _axes_taken(entry: object) -> int:
    if isinstance(entry, Tensor) and entry.dtype is _dtypes.bool:
        return entry.ndim
    return entry is not None and entry is not ...


def _spelled_out(
    x: Tensor, key: tuple[Any, ...], placing: Placing
) -> Iterator[tuple[object, Tensor | None]]:
    """A basic index, and beside some of its entries the places to take along their axes."""
    entries = [_as_index(entry, x) if is_array(entry) else entry for entry in key]
    skipped, axis = x.ndim - sum(map(_axes_taken, entries)), 0
    if skipped < 0:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    for entry in entries:
        taken = skipped if entry is ... else _axes_taken(entry)
        lengths = x.shape[axis : axis + taken]
        if not is_array(entry):
            yield entry, None
        elif entry.dtype is not _dtypes.bool:
            yield slice(None), placing(entry, axis, lengths[0])
        elif any(own not in (0, n) for own, n in zip(entry.shape, lengths, strict=True)):
            raise IndexError(f"a mask of shape {entry.shape} does not fit the axes {lengths}")
        else:
            found = nonzero(entry if taken else entry[None])
            yield from ((slice(None) if taken else None, places) for places in found)
        axis += taken


class Selection:
    """An index with arrays, as rows to gather from a view of the tensor or to put into it."""

    def __init__(self, x: Tensor, key: tuple[Any, ...], placing: Placing = _places) -> None:
        basic, arrays = zip(*_spelled_out(x, key, placing), strict=True)
        self.view = x[basic]
        is_integer = [not (e is None or e is ... or isinstance(e, slice)) for e in basic]
        widths = [int(not integer) for integer in is_integer]
        widths = [
            self.view.ndim - sum(widths) + 1 if e is ... else w
            for e, w in zip(basic, widths, strict=True)
        ]
        starts = list(itertools.accumulate(widths, initial=0))
        self.axes = [starts[at] for at, places in enumerate(arrays) if places is not None]
        self.places = self._joined([places for places in arrays if places is not None])
        # As in NumPy, the arrays' axes come first if a slice stands between arrays or integers.
        chosen = [at for at, places in enumerate(arrays) if places is not None or is_integer[at]]
        self.start = self.axes[0] if chosen[-1] - chosen[0] < len(chosen) else 0
        kept = [n for axis, n in enumerate(self.view.shape) if axis not in self.axes]
        self.shape = (*kept[: self.start], *self.places.shape, *kept[self.start :])

    def _joined(self, arrays: list[Tensor]) -> Tensor:
        try:
            broadcast_shapes(*(places.shape for places in arrays))
        except ValueError:
            shapes = [places.shape for places in arrays]
            raise IndexError(f"indices of shapes {shapes} do not broadcast") from None
        joined = arrays[0]
        for axis, places in zip(self.axes[1:], arrays[1:], strict=True):
            joined = where(places < 0, -1, joined * self.view.shape[axis] + places)
        return joined

    @staticmethod
    def _as_rows(x: Tensor, axes: list[int], copy: bool | None = None) -> Tensor:
        """Makes the axes one, before the last of the others."""
        others = x.ndim - len(axes)
        first = max(others - 1, 0)
        moved = moveaxis(x, axes, range(first, first + len(axes)))
        count, columns = math.prod(x.shape[axis] for axis in axes), moved.shape[-1] if others else 1
        return reshape(moved, (*moved.shape[:first], count, columns), copy=copy)

    def _new_rows(self) -> tuple[Tensor, Tensor]:
        selected = allocate(self.shape, _dtypes.of_values(self.view.dtype), self.view.device)
        axes = list(range(self.start, self.start + self.places.ndim))
        return selected, self._as_rows(selected, axes, copy=False)

    def read(self) -> Tensor:
        selected, rows = self._new_rows()
        gather_rows(self._as_rows(self.view, self.axes), self.places.reshape(-1), out=rows)
        return selected

    def write(self, value: object, op: str | None = None) -> None:
        """Where an index repeats and no op combines the values, the last stays."""
        selected, rows = self._new_rows()
        assign(selected, value)
        try:
            target, table = self.view, self._as_rows(self.view, self.axes, copy=False)
        except InvalidArgumentError:
            front = list(range(len(self.axes)))
            packed = moveaxis(self.view, self.axes, front).astype(self.view.dtype)
            target, table = moveaxis(packed, front, self.axes), self._as_rows(packed, front)
        if table.dtype.kind == "q":
            scatter_rows(table, rows, self.places.reshape(-1))
        else:
            combine_rows(table, rows, self.places.reshape(-1), op, out=table)
        if target is not self.view:
            assign(self.view, target)


def put(x: Tensor, key: tuple[Any, ...], value: object) -> None:
    mask = key[0] if len(key) == 1 and isinstance(key[0], Tensor) else None
    is_scalar = getattr(value, "ndim", 0) == 0 and not isinstance(value, list | tuple | range)
    # This needs no count of the places, so it does not wait.
    if is_scalar and mask is not None and mask.dtype.kind == "b" and mask.shape == x.shape:
        where(mask, assign(zeros((), dtype=x.dtype, device=x.device), value), x, out=x)
    else:
        Selection(x, key).write(value)


def _integers(indices: Tensor) -> Tensor:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices has type {indices.dtype}, but must have integers")
    return indices


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Tensor:
    """The elements at those places along an axis. Without one, x is flattened."""
    x, indices = as_tensors(x, indices)
    x = reshape(x, x.size) if axis is None else x
    axis = normalize_axis_index(axis or 0, x.ndim)
    taken = x[along(axis, _integers(indices)[None] if indices.ndim == 0 else _integers(indices))]
    return taken[along(axis, 0)] if indices.ndim == 0 else taken


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Tensor:
    """Each line along the axis has its own places. The other axes broadcast."""
    x, indices = as_tensors(x, indices)
    if x.ndim != indices.ndim:
        raise InvalidArgumentError(f"x has shape {x.shape}, but indices has {indices.ndim} axes")
    axis = normalize_axis_index(axis, x.ndim)
    places = moveaxis(_places(_integers(indices), axis, x.shape[axis]), axis, -1)
    lines = moveaxis(x, axis, -1)
    batch = broadcast_shapes(lines.shape[:-1], places.shape[:-1])
    shape = (*batch, places.shape[-1])
    if x.ndim == _native.constants["CLATCH_MAX_RANK"]:
        lines, places = (
            reshape(broadcast_to(y, (*batch, y.shape[-1])), (math.prod(batch), y.shape[-1]))
            for y in (lines, places)
        )
    return moveaxis(reshape(gather_rows(lines[..., None], places), shape), -1, axis)
