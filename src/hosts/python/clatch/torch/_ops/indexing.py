"""Ops that take places from a tensor. They are all Clatch's gather or its combining of rows."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch._gathering import Selection
from clatch._manipulation import along, axes_of
from clatch._tensor import Tensor as Array
from clatch.torch._devices import VERDICTS, as_array, as_tensor
from clatch.torch._registry import composite, direct, kernel

_OPS = {
    None: None,
    "add": "add",
    "sum": "add",
    "mean": "add",
    "multiply": "multiply",
    "prod": "multiply",
    "amax": "maximum",
    "amin": "minimum",
}


def checked(index: Array, length: int) -> Array:
    if index.dtype not in (clatch.int32, clatch.int64) and index.size:
        raise IndexError(f"indices must be int32 or int64, not {index.dtype}")
    places = index.astype(clatch.int64, copy=False)
    # Without a sign, a negative number is too large as well.
    outside = places.view(clatch.uint64) >= length
    VERDICTS[index.device].refuse_if_any(outside, IndexError, "index out of range")
    return places


def _from_either_end(index: Array, axis: int, length: int) -> Array:
    index = index.astype(clatch.int64, copy=False)
    places = checked(clatch.where(index < 0, index + length, index), length)
    return clatch.where(places < length, places, -1)


def _selection(x: Tensor, indices: list[Tensor | None]) -> tuple[Selection, bool]:
    """Also tells whether the selection has an extra axis, which Clatch needs for lone places."""
    given = [index for index in indices if index is not None]
    is_lone = all(i.dim() == 0 and i.dtype not in (torch.bool, torch.uint8) for i in given)

    def entry(index: Tensor | None) -> Any:
        if index is None:
            return slice(None)
        index = index.to(x.device, torch.bool if index.dtype is torch.uint8 else None)
        return as_array(index[None] if index.dim() == 0 and index.dtype != torch.bool else index)

    return Selection(as_array(x), tuple(map(entry, indices)), _from_either_end), is_lone


@direct("index.Tensor")
def _index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    if x.is_cpu:
        return torch.ops.aten.index(x, [i if i is None else i.cpu() for i in indices])
    selection, is_lone = _selection(x, indices)
    selected = selection.read()
    return as_tensor(clatch.squeeze(selected, selection.start) if is_lone else selected)


@direct("_index_put_impl_")
def _index_put(
    x: Tensor, indices: list[Any], values: Tensor, adds: bool = False, unsafe: bool = False
) -> Tensor:
    if x.is_cpu:
        return x.index_put_([i if i is None else i.cpu() for i in indices], values.cpu(), adds)
    if values.dtype is not x.dtype:
        raise RuntimeError(f"Index put requires that dtypes match, got {x.dtype}, {values.dtype}")
    mask = indices[0]
    # This needs no count of the places, so it does not wait.
    is_fill = len(indices) == 1 and mask.dtype is torch.bool and values.numel() == 1 and not adds
    if is_fill and mask.shape == x.shape[: mask.dim()]:
        mask = mask.to(x.device)[(..., *[None] * (x.dim() - mask.dim()))]
        return x.masked_fill_(mask, values.reshape(()))
    selection, is_lone = _selection(x, indices)
    source = as_array(values.to(x.device))
    if is_lone:
        shape = [n for axis, n in enumerate(selection.shape) if axis != selection.start]
        source = clatch.expand_dims(clatch.broadcast_to(source, shape), selection.start)
    selection.write(source, "add" if adds else None)
    return x


def rows_along(x: Array, dim: int) -> Array:
    """x as [before, axis, after]."""
    shape = x.shape or (1,)
    axis = axes_of(dim, len(shape))[0]
    return x.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def _vector(index: Array) -> Array:
    if index.ndim > 1:
        raise IndexError("Index is supposed to be a vector")
    return index.reshape(index.size)


@kernel("index_select")
def _index_select(x: Array, dim: int, index: Array) -> Array:
    table = rows_along(x, dim)
    shape = list(x.shape)
    if shape:
        shape[dim] = index.size
    return clatch.gather_rows(table, checked(_vector(index), table.shape[1])).reshape(shape)


def _lines(x: Array, dim: int, index: Array, keeps_length: bool = True) -> Array:
    """The part of x that the index covers, as rows of one element along the axis."""
    x, index = (y if y.ndim else y[None] for y in (x, index))
    axis = axes_of(dim, x.ndim)[0]
    covered = [
        x.shape[at] if at == axis and keeps_length else n for at, n in enumerate(index.shape)
    ]
    if x.ndim != index.ndim or any(n > limit for n, limit in zip(covered, x.shape, strict=True)):
        raise RuntimeError(f"an index of shape {index.shape} does not fit in {x.shape}")
    return clatch.moveaxis(x[tuple(map(slice, covered))], axis, -1)[..., None]


@kernel("gather")
def _gather(x: Array, dim: int, index: Array, *, sparse_grad: bool = False) -> Array:
    out = clatch.empty(index.shape, dtype=x.dtype, device=x.device)
    if index.size:
        table = _lines(x, dim, index)
        places = checked(_lines(index, dim, index)[..., 0], table.shape[-2])
        clatch.gather_rows(table, places, out=_lines(out, dim, index))
    return out


def _neutral(x: Array, op: str | None) -> Any:
    if op in ("add", "multiply"):
        return op == "multiply"
    if x.dtype.kind in "fb":
        return (-math.inf, math.inf)[op == "minimum"] if x.dtype.kind == "f" else op == "minimum"
    limits = clatch.iinfo(x.dtype)
    return limits.max if op == "minimum" else limits.min


def _combine(table: Array, rows: Array, index: Array, reduce: str | None, keeps: bool) -> None:
    if reduce not in _OPS or rows.dtype is not table.dtype:
        raise RuntimeError(f"cannot reduce {rows.dtype} into {table.dtype} by {reduce!r}")
    places, op = checked(index, table.shape[-2]), _OPS[reduce]
    if not keeps:
        start = clatch.full((1, 1), _neutral(table, op), dtype=table.dtype, device=table.device)
        clatch.scatter_rows(table, start, places)
    clatch.combine_rows(table, rows, places, op, out=table)
    if reduce == "mean":
        counts = clatch.full((*table.shape[:-1], 1), int(keeps), device=table.device)
        one = clatch.ones((1, 1), dtype=counts.dtype, device=table.device)
        counts = clatch.maximum(clatch.combine_rows(counts, one, places, "add"), 1)
        if table.dtype.kind in "fc":
            table /= counts.astype(clatch.float32)
        else:
            table[...] = table // counts


@kernel("scatter.src scatter.value scatter.reduce scatter.value_reduce scatter_reduce.two")
def _scatter(
    x: Array,
    dim: int,
    index: Array,
    source: Any,
    reduce: str | None = None,
    *,
    include_self: bool = True,
) -> Array:
    out = x.astype(x.dtype)
    if index.size:
        if not isinstance(source, Array):
            source = clatch.full((), source, dtype=x.dtype, device=x.device)
            source = clatch.broadcast_to(source, index.shape)
        rows, places = _lines(source, dim, index, False), _lines(index, dim, index)[..., 0]
        _combine(_lines(out, dim, index), rows, places, reduce, include_self)
    return out


kernel("scatter_add")(functools.partial(_scatter, reduce="add"))


@kernel("index_copy index_reduce")
def _index_reduce(
    x: Array,
    dim: int,
    index: Array,
    source: Array,
    reduce: str | None = None,
    *,
    include_self: bool = True,
) -> Array:
    out = x.astype(x.dtype)
    table, rows = rows_along(out, dim), rows_along(source, dim)
    if rows.shape != (len(table), index.size, table.shape[2]):
        raise RuntimeError(f"a source of shape {source.shape} does not fit {index.size} indices")
    _combine(table, rows, _vector(index), reduce, include_self)
    return out


@composite("index_add")
def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    source = source if alpha == 1 else (source * alpha).to(source.dtype)
    return as_tensor(_index_reduce(as_array(x), dim, as_array(index), as_array(source), "add"))


@composite("index_copy_")
def _index_copy_in_place(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """A cache of keys is written so, and must not be copied for it."""
    lines, rows = torch.atleast_1d(x), torch.atleast_1d(source)
    axis = axes_of(dim, lines.dim())[0]
    if rows.shape != (*lines.shape[:axis], index.numel(), *lines.shape[axis + 1 :]):
        raise RuntimeError(f"a source of shape {[*source.shape]} does not fit the indices")
    _index_put(lines, [*[None] * axis, index.reshape(-1)], rows)
    return x


@composite("index_fill_.int_Scalar index_fill_.int_Tensor")
def _index_fill(x: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    lines = torch.atleast_1d(x)
    lines[along(axes_of(dim, lines.dim())[0], index.reshape(-1))] = x.new_empty(()).fill_(value)
    return x


@composite("take")
def _take(x: Tensor, index: Tensor) -> Tensor:
    return _index(x.reshape(-1), [index])


@composite("put_")
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    if index.numel() != source.numel():
        raise IndexError("put_(): Expected source and index to have the same number of elements")
    line = x.reshape(-1).index_put([index.reshape(-1)], source.reshape(-1), accumulate)
    return x.copy_(line.view(x.shape))


@direct("nonzero")
def _nonzero(x: Tensor) -> Tensor:
    if x.dim() == 0:
        return x.new_empty((int(bool(x)), 0), dtype=torch.int64)
    return as_tensor(clatch.stack(clatch.nonzero(as_array(x)), axis=1))


@composite("nonzero_static")
def _some_nonzero(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    found = _nonzero(x)[:size]
    return torch.cat([found, found.new_full((size - len(found), x.dim()), fill_value)])


@composite("masked_select")
def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is not torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1)[mask.reshape(-1)]


@composite("masked_scatter_")
def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    if mask.dtype is not torch.bool or source.dtype is not x.dtype:
        raise RuntimeError("masked_scatter: expected a bool mask, and a source of the same type")
    counts = mask.expand(x.shape).reshape(-1).cumsum(0)
    torch._assert_async((counts <= source.numel()).all(), "the source has too few elements")
    values = clatch.gather_rows(as_array(source.reshape(-1, 1)), as_array(counts - 1))
    return x.copy_(torch.where(mask, as_tensor(values).view(x.shape), x))


@composite("repeat_interleave.Tensor")
def _repeat_interleave(counts: Tensor, *, output_size: int | None = None) -> Tensor:
    if counts.dim() != 1 or counts.is_floating_point():
        raise RuntimeError("repeats must be a vector of integers")
    ends = counts.cumsum(0)
    total = int(counts.sum()) if output_size is None else output_size
    is_valid = (counts >= 0).all() & (counts.sum() == total)
    torch._assert_async(is_valid, "repeats are negative, or do not add up to output_size")
    places = torch.arange(total, device=counts.device)
    return torch.searchsorted(ends, places, right=True).to(counts.dtype)
