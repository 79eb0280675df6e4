"""Cross-entropy with class numbers, which stores no probabilities."""

from typing import Any

import torch
from torch import Tensor

from clatch import _native
from clatch.torch._calculate import NARROW_FLOATS, run
from clatch.torch._devices import as_array
from clatch.torch._ops.indexing import checked
from clatch.torch._own_ops import define, may_use_own_ops
from clatch.torch._registry import above_autograd

_NONE, _MEAN = 0, 1


def _losses(x: Tensor, *others: Any) -> Tensor:
    return x.new_empty(x.shape[:-1], dtype=torch.float32)


@define("cross_entropy(Tensor x, Tensor labels, Tensor is_ignored) -> Tensor", _losses)
def _score(x: Tensor, labels: Tensor, is_ignored: Tensor) -> Tensor:
    checked(as_array(torch.where(is_ignored, 0, labels)), x.size(-1))
    return run(_native.cross_entropy, _losses(x), None, x, labels)


@define(
    "cross_entropy_backward(Tensor x, Tensor labels, Tensor scales) -> Tensor",
    lambda x, *others: torch.empty_like(x),
)
def _score_backward(x: Tensor, labels: Tensor, scales: Tensor) -> Tensor:
    run(_native.cross_entropy, _losses(x), of_x := torch.empty_like(x), x, labels, scales)
    return of_x


def _remember(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    x, labels = ctx.saved_tensors
    if not torch.is_grad_enabled():
        return torch.ops.clatch.cross_entropy_backward(x, labels, gradient), None, None
    is_label = torch.arange(x.size(-1), device=x.device) == labels[..., None]
    scales = gradient.masked_fill(labels < 0, 0)[..., None]
    return ((x.float().softmax(-1) - is_label.float()) * scales).to(x.dtype), None, None


torch.library.register_autograd("clatch::cross_entropy", _backward, setup_context=_remember)


@above_autograd("cross_entropy_loss")
def _cross_entropy(
    x: Tensor,
    labels: Tensor,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
    ignored: int = -100,
    smoothing: float = 0.0,
) -> Tensor:
    is_fused = (
        may_use_own_ops()
        and weight is None
        and not smoothing
        and x.dtype in NARROW_FLOATS
        and labels.dtype is torch.int64
        and x.dim() >= 2
        and labels.shape == x.shape[:1] + x.shape[2:]
        and x.numel() > 0
    )
    if not is_fused:
        composed = torch.ops.aten.cross_entropy_loss.default.decompose
        return composed(x, labels, weight, reduction, ignored, smoothing)
    is_ignored = labels == ignored
    counted = torch.where(is_ignored, -1, labels)
    losses = torch.ops.clatch.cross_entropy(x.movedim(1, -1), counted, is_ignored)
    if reduction != _NONE:
        losses = losses.sum() / (~is_ignored).sum() if reduction == _MEAN else losses.sum()
    return losses if torch.is_autocast_enabled("clatch") else losses.to(x.dtype)
