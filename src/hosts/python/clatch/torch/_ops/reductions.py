"""Reductions, scans and whatever sorts."""

import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch import _native
from clatch._tensor import Tensor as Array
from clatch.torch._build import shim
from clatch.torch._calculate import FLOATS
from clatch.torch._devices import ROW_MAJOR, as_array, as_tensor, dtype_of, produce
from clatch.torch._registry import Function, composite, direct, kernel


def _axes(x: Array, dims: int | list[int] | None) -> int | list[int] | None:
    """A tensor without axes answers to 0 and -1, and no axes mean all."""
    return None if dims == [] or (x.ndim == 0 and dims in (0, -1, [0], [-1])) else dims


def _summed_type(x: Array, dtype: torch.dtype | None) -> clatch.DType:
    return dtype_of(dtype) if dtype else x.dtype if x.dtype.kind in "fc" else clatch.int64


def _accumulating(function: Function) -> Function:
    def run(x: Array, dims: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        wanted = _summed_type(x, dtype)
        if wanted is clatch.bool:
            return run(x.astype(wanted), dims, keepdim).astype(wanted)
        return function(x, axis=_axes(x, dims), keepdims=keepdim, dtype=wanted)

    return run


@direct("sum.dim_IntList")
def _sum_of_floats(x: Tensor, dims: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    """The commonest reduction has no time for arrays."""
    if x.dtype not in FLOATS or dtype not in (None, x.dtype) or x.dim() == 0:
        raise NotImplementedError("the general way has the rules for types")
    axes = tuple(dims or range(x.dim()))
    out = produce(_native.reduce, x.get_device(), x.dtype, ROW_MAJOR, shim.handle(x), axes=axes)
    return out if keepdim else out.squeeze_(axes)


kernel("sum.dim_IntList")(_accumulating(clatch.sum))
kernel("prod prod.dim_int")(_accumulating(clatch.prod))


def _plain(function: Function) -> Function:
    def run(x: Array, dims: Any = None, keepdim: bool = False) -> Any:
        return function(x, axis=_axes(x, dims), keepdims=keepdim)

    return run


_max = kernel("amax max")(_plain(clatch.max))
_min = kernel("amin min")(_plain(clatch.min))
_argmax = kernel("argmax")(_plain(clatch.argmax))
_argmin = kernel("argmin")(_plain(clatch.argmin))
kernel("max.dim")(lambda *args: (_max(*args), _argmax(*args)))
kernel("min.dim")(lambda *args: (_min(*args), _argmin(*args)))


def _logical(function: Function) -> Function:
    def run(x: Array, dims: Any = None, keepdim: bool = False) -> Any:
        result = function(x, axis=() if dims == [] else _axes(x, dims), keepdims=keepdim)
        return result.astype(x.dtype) if x.dtype is clatch.uint8 else result

    return run


kernel("all all.dim all.dims")(_logical(clatch.all))
kernel("any any.dim any.dims")(_logical(clatch.any))


def _inexact(x: Array) -> Array:
    if x.dtype.kind not in "fc":
        raise RuntimeError(f"the input must be of a floating point or complex type, not {x.dtype}")
    return x


@kernel("mean.dim")
def _mean(x: Array, dims: Any, keepdim: bool = False, *, dtype: Any = None) -> Array:
    x = _inexact(x.astype(dtype_of(dtype), copy=False) if dtype else x)
    return clatch.mean(x, axis=_axes(x, dims), keepdims=keepdim)


def _spread(function: Function, has_mean: bool) -> Function:
    def run(x: Array, dims: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
        correction = 1 if correction is None else correction
        result = function(_inexact(x), axis=_axes(x, dims), correction=correction, keepdims=keepdim)
        return (result, _mean(x, dims, keepdim)) if has_mean else result

    return run


for _name in "var", "std":
    kernel(f"{_name}.correction")(_spread(getattr(clatch, _name), False))
    kernel(f"{_name}_mean.correction")(_spread(getattr(clatch, _name), True))


@kernel("linalg_vector_norm")
def _norm(
    x: Array, order: float = 2, dims: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Array:
    if order not in (1, 2):
        raise NotImplementedError(f"Clatch has no norm of order {order}")
    x = _inexact(x.astype(dtype_of(dtype), copy=False) if dtype else x)
    return (clatch.asum if order == 1 else clatch.nrm2)(x, axis=_axes(x, dims), keepdims=keepdim)


@composite("norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype")
def _old_norm(
    x: Tensor, order: Any, dims: list[int], keepdim: bool = False, **dtype: Any
) -> Tensor:
    return torch.linalg.vector_norm(
        x, 2 if order is None else order, dims or None, keepdim, **dtype
    )


def _running(function: Function) -> Function:
    def run(x: Array, dim: int, *, dtype: Any = None) -> Any:
        return function(x, axis=dim, dtype=_summed_type(x, dtype)).reshape(x.shape)

    return run


kernel("cumsum")(_running(clatch.cumulative_sum))
kernel("cumprod")(_running(clatch.cumulative_prod))


def _scan(combine: Function, dim: int, *tensors: Tensor) -> list[Tensor]:
    """In each round, every element takes in what lies twice as far back."""
    lines = [torch.atleast_1d(x).movedim(dim, 0).clone() for x in tensors]
    for bit in range(max(len(lines[0]) - 1, 0).bit_length()):
        later = [line[2**bit :] for line in lines]
        joined = combine(*(line[: -(2**bit)] for line in lines), *later)
        for line, values in zip(later, joined, strict=True):
            line.copy_(values)
    return [line.movedim(0, dim).reshape(tensors[0].shape).contiguous() for line in lines]


def _running_extreme(wins: Function) -> Function:
    def combine(best: Tensor, place: Tensor, x: Tensor, own_place: Tensor) -> Any:
        takes = wins(x, best) | x.isnan()
        return torch.where(takes, x, best), torch.where(takes, own_place, place)

    def run(x: Tensor, values: Tensor, places: Tensor, dim: int) -> None:
        counts = torch.ones_like(places).cumsum(dim) - 1
        for out, found in zip((values, places), _scan(combine, dim, x, counts), strict=True):
            out.copy_(found)

    return run


composite("_cummax_helper")(_running_extreme(torch.ge))
composite("_cummin_helper")(_running_extreme(torch.le))


@composite("_logcumsumexp")
def _logcumsumexp(x: Tensor, dim: int) -> Tensor:
    if x.is_complex():
        raise NotImplementedError("in another order, the angles would differ by whole turns")
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return _scan(lambda a, b: [torch.logaddexp(a, b)], dim, wide)[0].to(x.dtype)


@kernel("topk")
def _top_k(x: Array, k: int, dim: int = -1, largest: bool = True, sorts: bool = True) -> Any:
    if x.ndim == 0:
        return [found.reshape(()) for found in clatch.top_k(x[None], 1, axis=dim)]
    return clatch.top_k(x, k, axis=dim, largest=largest)


@kernel("sort.stable")
def _sort(x: Array, *, stable: Any = None, dim: int = -1, descending: bool = False) -> Any:
    return _top_k(x, x.shape[dim] if x.ndim else 1, dim, descending)


def _at_rank(x: Tensor, dim: int, keepdim: bool, ranks: Any) -> tuple[Tensor, ...]:
    if x.dim() and x.size(dim) == 0:
        raise IndexError(f"Expected reduction dim {dim} to have non-zero size.")
    found = [part.gather(dim, ranks) for part in x.sort(dim=dim, stable=True)]
    return tuple(part if keepdim else part.squeeze(dim) for part in found)


@composite("kthvalue")
def _kth_value(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    if not 1 <= k <= (x.size(dim) if x.dim() else 1):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    shape = x.narrow(dim, 0, 1).shape if x.dim() else ()
    return _at_rank(x, dim, keepdim, x.new_full(shape, k - 1, dtype=torch.int64))


def _median(skips_nan: bool) -> Function:
    def run(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        if dim is None:
            return run(x.flatten(), 0)[0].clone() if x.numel() else x.new_full((), math.nan)
        numbers = (~x.isnan()).sum(dim, keepdim=True)
        ranks = ((numbers - 1) // 2).clamp(min=0)
        if not skips_nan:
            ranks = torch.where(x.isnan().any(dim, keepdim=True), numbers, ranks)
        return _at_rank(x, dim, keepdim, ranks)

    return run


composite("median median.dim")(_median(False))
composite("nanmedian nanmedian.dim")(_median(True))


@composite("_unique2")
def _unique(
    x: Tensor, sorts: bool = True, has_inverse: bool = False, has_counts: bool = False
) -> tuple[Tensor, ...]:
    found = clatch.unique_all(as_array(x))
    return tuple(map(as_tensor, (found.values, found.inverse_indices, found.counts)))


@composite("_unique")
def _unique_and_inverse(x: Tensor, *options: bool) -> tuple[Tensor, ...]:
    return _unique(x)[:2]


@composite("unique_consecutive")
def _unique_runs(
    x: Tensor, has_inverse: bool = False, has_counts: bool = False, dim: int | None = None
) -> tuple[Tensor, ...]:
    if dim is not None or x.numel() == 0:
        raise NotImplementedError("Clatch finds only runs of single elements")
    line = x.flatten()
    starts = torch.cat([line.new_ones(1, dtype=torch.bool), line[1:] != line[:-1]])
    places = starts.nonzero()[:, 0]
    counts = places.diff(append=places.new_full((1,), len(line)))
    return line[places], (starts.cumsum(0) - 1).view(x.shape), counts


@composite("searchsorted.Tensor searchsorted.Scalar")
def _search(
    table: Tensor,
    x: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    if side not in (None, "right") and (side != "left" or right):
        raise RuntimeError(f"side is {side!r}, and right is {right}")
    if not isinstance(x, Tensor):
        x = table.new_full((), x, dtype=torch.result_type(table, x))
    table = table if sorter is None else table.gather(-1, sorter)
    wanted, length = x.flatten() if table.dim() == 1 else x, table.size(-1)
    # A binary search, which settles one bit of every count in each round.
    counts = torch.zeros_like(wanted, dtype=torch.int64)
    for bit in reversed(range(length.bit_length())):
        tried = (counts + 2**bit).clamp(max=length)
        last = table.gather(-1, tried - 1)
        stops = last > wanted if right or side == "right" else last >= wanted
        counts = torch.where(stops | (last.isnan() & ~wanted.isnan()), counts, tried)
    return counts.reshape(x.shape).to(torch.int32 if out_int32 else torch.int64).contiguous()


@composite("bucketize.Tensor bucketize.Scalar")
def _bucketize(x: Any, boundaries: Tensor, **options: Any) -> Tensor:
    if boundaries.dim() != 1:
        raise RuntimeError("boundaries tensor must be 1 dimension")
    return _search(boundaries, x, **options)


@composite("bincount")
def _bincount(x: Tensor, weights: Tensor | None = None, least: int = 0) -> Tensor:
    if x.dim() != 1 or x.is_floating_point() or least < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    length = max(int(x.max()) + 1 if len(x) else 0, least)
    if weights is None:
        weights = torch.ones_like(x, dtype=torch.int64)
    elif weights.dtype is not torch.float32:
        weights = weights.double()
    return weights.new_zeros(length).index_add_(0, x.long(), weights)


@composite("histc")
def _histogram(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    if low == high and x.numel():
        low, high = x.min().item(), x.max().item()
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if bins <= 0 or not -math.inf < low < high < math.inf:
        raise RuntimeError(f"histc: {bins} bins cannot divide the range [{low}, {high}]")
    line = x.flatten().to(torch.promote_types(x.dtype, torch.float32))
    places = ((line - low) * bins / (high - low)).long().clamp(0, bins - 1)
    counts = ((line >= low) & (line <= high)).long()
    return counts.new_zeros(bins).index_add_(0, places, counts).to(x.dtype)
