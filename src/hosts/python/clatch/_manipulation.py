"""Other shapes and orders of the same elements. Results are views unless they say otherwise."""

import math
from collections.abc import Sequence

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from clatch import _native
from clatch._calls import (
    Shape,
    ShapeLike,
    as_shape,
    as_tensor,
    as_tensors,
    compute,
    enumerator,
    produce,
)
from clatch._dtypes import promote
from clatch._errors import InvalidArgumentError
from clatch._tensor import Array, Tensor

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "meshgrid",
    "moveaxis",
    "pad",
    "permute_dims",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]


def axes_of(axis: ShapeLike | None, ndim: int) -> Shape:
    """Axes counted from 0. None means all."""
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(as_shape(axis), ndim)


def along(axis: int, entry: object) -> tuple[object, ...]:
    """The index that has `entry` on an axis counted from 0."""
    return (*(slice(None),) * axis, entry)


def _with_axes(x: Tensor, axes: Sequence[int]) -> Tensor:
    return x._view(tuple(x.shape[a] for a in axes), tuple(x._strides[a] for a in axes))


def reshape(x: Array, /, shape: ShapeLike, *, copy: bool | None = None) -> Tensor:
    """One length may be -1. The result is a copy if the strides cannot express it."""
    x, shape = as_tensor(x), as_shape(shape)
    if shape.count(-1) == 1:
        known = -math.prod(shape)
        if known <= 0 or x.size % known:
            raise InvalidArgumentError(f"shape {x.shape} cannot become {shape}")
        shape = tuple(x.size // known if length == -1 else length for length in shape)
    if not copy:
        try:
            return Tensor(_native.reshape(x._handle, shape), x.device)
        except InvalidArgumentError:
            if copy is False or math.prod(shape) != x.size:
                raise
    return reshape(x.astype(x.dtype), shape, copy=False)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Tensor:
    x = as_tensor(x)
    if len(axes) != x.ndim:
        raise InvalidArgumentError(f"axes {tuple(axes)} are no order of {x.ndim} axes")
    return _with_axes(x, axes_of(axes, x.ndim))


def matrix_transpose(x: Array, /) -> Tensor:
    return moveaxis(x, -1, -2)


def moveaxis(x: Array, source: ShapeLike, destination: ShapeLike, /) -> Tensor:
    x = as_tensor(x)
    source, destination = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    if len(source) != len(destination):
        raise InvalidArgumentError("source and destination must name as many axes")
    order = [axis for axis in range(x.ndim) if axis not in source]
    for place, axis in sorted(zip(destination, source, strict=True)):
        order.insert(place, axis)
    return _with_axes(x, order)


def expand_dims(x: Array, /, axis: ShapeLike = 0) -> Tensor:
    x = as_tensor(x)
    ndim = x.ndim + len(as_shape(axis))
    added = axes_of(axis, ndim)
    return x[tuple(None if at in added else slice(None) for at in range(ndim))]


def squeeze(x: Array, /, axis: ShapeLike | None = None) -> Tensor:
    """Without `axis`, every axis of length 1 goes."""
    x = as_tensor(x)
    named = axes_of(axis, x.ndim)
    if axis is not None and any(x.shape[at] != 1 for at in named):
        raise InvalidArgumentError(f"axis {axis} of shape {x.shape} is not of length 1")
    return _with_axes(x, [at for at in range(x.ndim) if at not in named or x.shape[at] != 1])


def flip(x: Array, /, *, axis: ShapeLike | None = None) -> Tensor:
    x = as_tensor(x)
    flipped = axes_of(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if at in flipped else 1) for at in range(x.ndim))]


def broadcast_to(x: Array, /, shape: ShapeLike) -> Tensor:
    x, shape = as_tensor(x), as_shape(shape)
    view = Tensor(_native.broadcast(x._handle, shape), x.device)
    if view.shape != shape:
        raise InvalidArgumentError(f"shape {x.shape} does not broadcast to {shape}")
    return view


def broadcast_shapes(*shapes: Shape) -> Shape:
    return numpy.broadcast_shapes(*shapes)


def broadcast_arrays(*arrays: Array) -> tuple[Tensor, ...]:
    tensors = as_tensors(*arrays)
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(broadcast_to(x, shape) for x in tensors)


def meshgrid(*arrays: Array, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Copies that spread each vector along the others. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise InvalidArgumentError(f"indexing is {indexing!r}, but must be 'xy' or 'ij'")
    axes = list(range(len(arrays)))
    axes[:2] = axes[1::-1] if indexing == "xy" else axes[:2]
    lines = (
        reshape(x, [-1 if at == axis else 1 for at in range(len(axes))])
        for x, axis in zip(as_tensors(*arrays), axes, strict=True)
    )
    return tuple(x.astype(x.dtype) for x in broadcast_arrays(*lines))


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(moveaxis(x, axis, 0))


def _parts(arrays: Sequence[Array]) -> list[Tensor]:
    if len(arrays) == 0:
        raise InvalidArgumentError("there must be at least one tensor to join")
    return as_tensors(*arrays)


def concat(
    arrays: Sequence[Array], /, *, axis: int | None = 0, out: Tensor | None = None
) -> Tensor:
    """A copy that joins the tensors along an axis. With None they are flattened first."""
    parts = _parts(arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    dtype, handles = promote(*(x.dtype for x in parts)), tuple(x._handle for x in parts)
    axis = normalize_axis_index(axis, parts[0].ndim)
    return produce(_native.concat, out, dtype, parts[0].device, handles, axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0, out: Tensor | None = None) -> Tensor:
    """A copy that joins the tensors along a new axis."""
    return concat([expand_dims(part, axis) for part in _parts(arrays)], axis=axis, out=out)


def roll(x: Array, /, shift: ShapeLike, *, axis: ShapeLike | None = None) -> Tensor:
    """A copy with the elements shifted round."""
    x = as_tensor(x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, axis=0), x.shape)
    rolled = x
    for places, named in numpy.broadcast(shift, axis):
        at = normalize_axis_index(named, x.ndim)
        cut = -int(places) % max(x.shape[at], 1)
        ends = rolled[along(at, slice(cut, None))], rolled[along(at, slice(cut))]
        rolled = concat(ends, axis=at)
    return x.astype(x.dtype) if rolled is x else rolled


def tile(x: Array, repetitions: ShapeLike, /) -> Tensor:
    """A copy that repeats the whole tensor along each axis."""
    x, counts = as_tensor(x), as_shape(repetitions)
    tiled = x[(None,) * (len(counts) - x.ndim)]
    for at, count in enumerate(counts, tiled.ndim - len(counts)):
        if count < 0:
            raise InvalidArgumentError(f"repetitions {counts} must not be negative")
        before, length, after = tiled.shape[:at], tiled.shape[at], tiled.shape[at + 1 :]
        # Three axes whatever the rank, which may be the highest already.
        rows = reshape(tiled, (math.prod(before), 1, length * math.prod(after)))
        repeated = broadcast_to(rows, (len(rows), count, rows.shape[2]))
        tiled = reshape(repeated, (*before, count * length, *after), copy=True)
    return tiled if counts else x.astype(x.dtype)


def pad(
    x: Array,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: str = "constant",
    *,
    value: float = 0.0,
    out: Tensor | None = None,
) -> Tensor:
    """A copy with (before, after) more elements on each axis, or fewer for negative numbers.

    The mode is "constant", "edge", "reflect" or "wrap", as in NumPy.
    """
    x = as_tensor(x)
    before, after = map(as_shape, numpy.broadcast_to(pad_width, (x.ndim, 2)).T)
    padding = enumerator("mode", mode, "pad")
    return compute(_native.pad, out, x, before=before, after=after, value=value, padding=padding)
