"""Tables of embeddings, and bags of them."""

from typing import Any

import torch
from torch import Tensor

import clatch
from clatch.torch._devices import as_array
from clatch.torch._registry import composite

_SUM, _MEAN = 0, 1


@composite("embedding_dense_backward")
def _embedding_backward(
    gradient: Tensor, indices: Tensor, count: int, padding: int, by_frequency: bool
) -> Tensor:
    places = indices.flatten()
    rows = gradient.reshape(len(places), gradient.size(-1))
    if by_frequency:
        rows = rows / places.bincount(minlength=count)[places, None]
    places = places if padding < 0 else places.masked_fill(places == padding, -1)
    table = as_array(out := gradient.new_zeros(count, rows.size(1)))
    clatch.combine_rows(table, as_array(rows), as_array(places), "add", out=table)
    return out


@composite("embedding_renorm_")
def _embedding_renorm(table: Tensor, indices: Tensor, most: float, order: float) -> Tensor:
    rows = table[places := indices.flatten()]
    norms = torch.linalg.vector_norm(rows, order, 1, keepdim=True)
    return table.index_put_([places], torch.where(norms > most, rows * most / (norms + 1e-7), rows))


@composite("_embedding_bag _embedding_bag_forward_only")
def _bags(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    by_frequency: bool = False,
    mode: int = _SUM,
    is_sparse: bool = False,
    shares: Tensor | None = None,
    has_last_offset: bool = False,
    padding: int = -1,
) -> tuple[Tensor, ...]:
    """Also each index's bag, each bag's size, and for maxima the rows that they came from."""
    count = len(offsets) - has_last_offset
    places = torch.arange(len(indices), device=table.device)
    bags = torch.searchsorted(offsets[1:count].long(), places, right=True)
    is_padding = indices == padding
    if has_last_offset:
        is_padding |= places >= offsets[-1]
    # The padding goes to one more bag.
    targets, rows = bags.masked_fill(is_padding, count), table.index_select(0, indices)
    sizes = bags.new_zeros(count + 1).index_add_(0, targets, torch.ones_like(bags))[:count]
    out, origins = table.new_zeros(count + 1, table.size(1)), torch.zeros_like(sizes)
    if mode in (_SUM, _MEAN):
        out = out.index_add_(0, targets, rows if shares is None else rows * shares[:, None])[:count]
        out = out / sizes.clamp(min=1)[:, None] if mode == _MEAN else out
    else:
        out.index_reduce_(0, targets, rows, "amax", include_self=False)
        winners = torch.where(rows == out[targets], places[:, None], len(places))
        firsts = torch.full_like(out, len(places), dtype=torch.int64)
        firsts.index_reduce_(0, targets, winners, "amin")
        origins, out = torch.cat([indices, indices.new_full((1,), -1)])[firsts[:count]], out[:count]
    return out, *(x.to(indices.dtype) for x in (bags, sizes, origins))


@composite("_embedding_bag_backward")
def _bags_backward(
    gradient: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bags: Tensor,
    sizes: Tensor,
    origins: Tensor,
    count: int,
    by_frequency: bool,
    mode: int,
    is_sparse: bool,
    shares: Any,
    padding: int = -1,
) -> Tensor:
    if is_sparse or by_frequency:
        raise NotImplementedError("Clatch's bags have only plain gradients")
    if mode not in (_SUM, _MEAN):
        parts = gradient.masked_fill(origins < 0, 0)
        table = gradient.new_zeros(count, gradient.size(1))
        return table.scatter_add_(0, origins.clamp(min=0).long(), parts)
    rows = (gradient / sizes.clamp(min=1)[:, None] if mode == _MEAN else gradient)[bags]
    rows = rows if shares is None else rows * shares[:, None]
    return _embedding_backward(rows, indices, count, padding, False)


@composite("_embedding_bag_per_sample_weights_backward")
def _shares_backward(
    gradient: Tensor,
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bags: Tensor,
    mode: int,
    padding: int = -1,
) -> Tensor:
    return (gradient[bags] * table[indices]).sum(1).masked_fill(indices == padding, 0)
