"""Turns a basic index into the layout of a view."""

import operator
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

Ints: TypeAlias = tuple[int, ...]


def is_array(entry: object) -> bool:
    """An integer without axes is no array here, and a bool is one."""
    if isinstance(entry, int | slice) or entry is None:
        return isinstance(entry, bool)
    has_axes = isinstance(entry, list | tuple | range) or getattr(entry, "ndim", 0) > 0
    return has_axes or "bool" in str(getattr(entry, "dtype", ""))


def _position(entry: SupportsIndex, axis: int, length: int) -> int:
    try:
        position = operator.index(entry)
    except TypeError:
        position = None
    if position is None:
        raise IndexError(
            f"an index is an integer, a slice, an array, ... or None, not {type(entry).__name__}"
        )
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside axis {axis}, of length {length}")
    return position % length


def select(shape: Ints, strides: Ints, entries: tuple[Any, ...]) -> tuple[Ints, Ints, int]:
    """The shape and strides of the view, and the place of its first element."""
    skipped = len(shape) - sum(entry is not None and entry is not ... for entry in entries)
    ellipses = sum(entry is ... for entry in entries)
    if skipped < 0:
        raise IndexError(f"too many indices for a tensor of shape {shape}")
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis (...)")

    lengths: list[int] = []
    steps: list[int] = []
    start = axis = 0
    for entry in entries if ellipses else (*entries, ...):
        if entry is None:
            lengths.append(1)
            steps.append(0)
        elif isinstance(entry, EllipsisType):
            lengths += shape[axis : axis + skipped]
            steps += strides[axis : axis + skipped]
            axis += skipped
        elif isinstance(entry, slice):
            chosen = range(shape[axis])[entry]
            lengths.append(len(chosen))
            steps.append(strides[axis] * (chosen.step if len(chosen) > 1 else 1))
            start += strides[axis] * chosen.start
            axis += 1
        else:
            start += strides[axis] * _position(entry, axis, shape[axis])
            axis += 1
    return tuple(lengths), tuple(steps), start
