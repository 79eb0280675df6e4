"""Scaled dot-product attention, which stores no weights in either pass."""

import math
from typing import Any

import torch
from torch import Tensor

from clatch import _native
from clatch.torch._build import shim
from clatch.torch._calculate import NARROW_FLOATS, run
from clatch.torch._own_ops import define, may_use_own_ops
from clatch.torch._registry import above_autograd

_MAX_HEAD_SIZE = _native.constants["CLATCH_MAX_HEAD_SIZE"]
_OPTIONS = "Tensor? mask, Tensor? noise, float dropout, bool causal, float? scale"
_composed = torch.ops.aten.scaled_dot_product_attention.default.decompose


def _fields(mask: Any, noise: Any, dropout: float, causal: bool, scale: Any) -> dict[str, Any]:
    mask, noise = (None if x is None else shim.handle(x) for x in (mask, noise))
    scale = math.nan if scale is None else scale
    return {"mask": mask, "noise": noise, "dropout": dropout, "causal": causal, "scale": scale}


def _result(q: Tensor, k: Tensor, v: Tensor, *options: Any) -> Tensor:
    """Heads that lie inside tokens stay there, so that joining them copies nothing."""
    if q.stride(-3) < q.stride(-2):
        return q.new_empty(*q.shape[:-3], q.size(-2), q.size(-3), v.size(-1)).transpose(-2, -3)
    return q.new_empty(*q.shape[:-1], v.size(-1))


def _gradients(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> tuple[Tensor, ...]:
    return tuple(_result(x, x, x) for x in (q, k, v))


@define(f"attention(Tensor q, Tensor k, Tensor v, {_OPTIONS}) -> Tensor", _result)
def _attend(q: Tensor, k: Tensor, v: Tensor, *options: Any) -> Tensor:
    return run(_native.attention, _result(q, k, v), q, k, v, **_fields(*options))


@define(
    f"attention_backward(Tensor q, Tensor k, Tensor v, Tensor out, Tensor gradient, {_OPTIONS})"
    " -> (Tensor, Tensor, Tensor)",
    _gradients,
)
def _attend_backward(*args: Any) -> tuple[Tensor, ...]:
    gradients = _gradients(*args)
    run(_native.attention_gradient, *gradients, *args[:5], **_fields(*args[5:]))
    return gradients


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:5], output)
    ctx.options = inputs[5:]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    *inputs, mask, noise, out = ctx.saved_tensors
    dropout, causal, scale = ctx.options
    if not torch.is_grad_enabled():
        found = torch.ops.clatch.attention_backward(
            *inputs, out, gradient, mask, noise, *ctx.options
        )
    elif dropout:
        raise RuntimeError(
            "fused attention with dropout has no second derivative; choose SDPBackend.MATH"
        )
    else:
        inputs = [x.view_as(x) if x.requires_grad else x.detach().requires_grad_() for x in inputs]
        again = _composed(*inputs, mask, 0.0, causal, scale=scale, enable_gqa=True)
        found = torch.autograd.grad(again, inputs, gradient, create_graph=True)
    return *found, *[None] * 5


torch.library.register_autograd("clatch::attention", _backward, setup_context=_remember)


@above_autograd("scaled_dot_product_attention")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    is_fused = (
        may_use_own_ops()
        and (torch._C._get_flash_sdp_enabled() or torch._C._get_mem_efficient_sdp_enabled())
        and 0 <= dropout < 1
        and not (mask is not None and mask.requires_grad and torch.is_grad_enabled())
        and q.dtype is k.dtype is v.dtype in NARROW_FLOATS
        and q.dim() == k.dim() == v.dim() >= 3
        and (q.shape[:-3], k.shape[:-1]) == (k.shape[:-3], v.shape[:-1])
        and (enable_gqa or q.size(-3) == k.size(-3))
        and (not causal or (mask is None and q.size(-2) == k.size(-2)))
        and all(x.numel() for x in (q, k, v, mask) if x is not None)
        and max(q.size(-1), v.size(-1)) <= _MAX_HEAD_SIZE
    )
    if not is_fused:
        return _composed(q, k, v, mask, dropout, causal, scale=scale, enable_gqa=enable_gqa)
    if mask is not None and mask.dtype is torch.bool:
        mask = torch.where(mask, q.new_zeros(()), -math.inf)
    noise = torch.rand(q.shape[:-1], dtype=torch.float32, device=q.device) if dropout else None
    return torch.ops.clatch.attention(q, k, v, mask, noise, dropout, causal, scale)
