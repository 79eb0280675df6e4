"""Softmax, LayerNorm and attention."""

import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch import _native
from clatch._tensor import Tensor as Array
from clatch.torch._devices import HALVES, as_array, widened
from clatch.torch._registry import above_autograd, composite, direct, kernel, untraced

aten = torch.ops.aten
_MAX_HEAD_SIZE = _native.constants["CLATCH_MAX_HEAD_SIZE"]


@kernel("_softmax")
def _softmax(x: Array, dim: int, widens: bool) -> Array:
    out = clatch.empty_like(x, dtype=clatch.float32 if widens else None)
    if x.size:
        lines = x if x.ndim else x[None]
        # NaN for a row that is all -infinity, where Clatch would give zeros.
        poison = clatch.max(lines, axis=dim, keepdims=True) * 0
        clatch.softmax(lines, dim, mask=poison, out=out.reshape(lines.shape))
    return out


@kernel("_safe_softmax")
def _safe_softmax(x: Array, dim: int, dtype: torch.dtype | None = None) -> Array:
    if dtype or x.ndim == 0:
        raise NotImplementedError("Clatch's softmax keeps the type, and needs an axis")
    return clatch.softmax(x, dim)


@kernel("native_layer_norm")
def _layer_norm(
    x: Array, shape: list[int], weight: Array | None, bias: Array | None, epsilon: float
) -> tuple[Array, ...]:
    given = [x.shape[-len(shape) :], *(term.shape for term in (weight, bias) if term is not None)]
    if not shape or any(other != tuple(shape) for other in given):
        raise RuntimeError(f"normalized_shape is {shape}, but the shapes are {given}")
    batch, length = x.shape[: -len(shape)], math.prod(shape)
    rows = x.reshape(*batch, length)
    terms = (None if term is None else term.reshape(length) for term in (weight, bias))
    out = clatch.layer_norm(rows, *terms, eps=epsilon).reshape(x.shape)
    mean, variance = (clatch.empty(batch, device=x.device) for _ in range(2))
    clatch.mean(rows, axis=-1, out=mean)
    factor = clatch.rsqrt(clatch.var(rows, axis=-1, out=variance) + epsilon)
    return out, *(y.reshape(batch + (1,) * len(shape)) for y in (mean, factor))


@composite("_weight_norm_interface")
def _weight_norm(v: Tensor, gain: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    norms = torch.norm_except_dim(v.to(widened(v.dtype)), 2, dim).view(gain.shape)
    return (v * (gain / norms)).to(v.dtype), norms


composite("_weight_norm_interface_backward")(aten._weight_norm_differentiable_backward.default)

_library = torch.library.Library("clatch", "DEF")
_library.define(
    "attention(Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float? scale) -> Tensor"
)


def _attention_result(q: Tensor, k: Tensor, v: Tensor, *options: Any) -> Tensor:
    return q.new_empty(*q.shape[:-1], v.size(-1))


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Any, causal: bool, scale: Any) -> Tensor:
    out = _attention_result(q, k, v)
    mask = None if mask is None else as_array(mask)
    inputs = map(as_array, (q, k, v))
    clatch.attention(*inputs, mask=mask, causal=causal, scale=scale, out=as_array(out))
    return out


_library.impl("attention", _attention_result, "Meta")
_library.impl("attention", untraced(_attend), "PrivateUse1")


@above_autograd("scaled_dot_product_attention")
def _attention(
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
    """Clatch's kernel has no backward pass, so training stores the scores."""
    inputs = [x for x in (q, k, v, mask) if x is not None]
    is_fused = (
        not (dropout or (torch.is_grad_enabled() and any(x.requires_grad for x in inputs)))
        and torch.autograd.forward_ad._current_level < 0
        and q.dtype is k.dtype is v.dtype in (torch.float32, *HALVES)
        and q.dim() == k.dim() == v.dim() >= 3
        and (q.shape[:-3], k.shape[:-1]) == (k.shape[:-3], v.shape[:-1])
        and (enable_gqa or q.size(-3) == k.size(-3))
        and (not causal or (mask is None and q.size(-2) == k.size(-2)))
        and all(x.numel() for x in inputs)
        and max(q.size(-1), v.size(-1)) <= _MAX_HEAD_SIZE
    )
    if is_fused:
        return torch.ops.clatch.attention(q, k, v, mask, causal, scale)
    options = {"scale": scale, "enable_gqa": enable_gqa}
    return aten.scaled_dot_product_attention.default.decompose(
        q, k, v, mask, dropout, causal, **options
    )


@direct("_nested_tensor_from_mask_left_aligned")
def _may_nest(x: Tensor, mask: Tensor) -> bool:
    """The device has no nested tensors, and this keeps TransformerEncoder from making one."""
    return False


@composite("_native_multi_head_attention")
def _multi_head_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    gives_weights: bool = True,
    averages: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    q, k, v = (
        torch.nn.functional.linear(*terms).unflatten(-1, (heads, -1)).transpose(1, 2)
        for terms in zip((q, k, v), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    )
    if mask is not None:
        mask = mask[:, None, None] if mask_type == 1 else mask
        mask = torch.zeros_like(mask, dtype=q.dtype).masked_fill(mask.bool(), -math.inf)
    weights = None
    if gives_weights:
        scores = q @ k.mT / math.sqrt(width // heads)
        weights = (scores if mask is None else scores + mask).softmax(-1)
    mixed = _attention(q, k, v, mask) if weights is None else weights @ v
    out = torch.nn.functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)
    return out, weights.mean(1) if weights is not None and averages else weights


@composite("_transformer_encoder_layer_fwd")
def _encoder_layer(x: Tensor, *args: Any) -> Tensor:
    projections: tuple[Any, Any, Any, Any, Any, Any] = args[:6]
    uses_gelu, norms_first, epsilon = args[6:9]
    norms, up, down, masking = (args[9:11], args[11:13]), args[13:15], args[15:17], args[17:]
    mask, mask_type = (*masking, None, None)[:2]
    layers = torch.nn.functional

    def attend(y: Tensor) -> Tensor:
        return _multi_head_attention(y, y, y, *projections, mask, False, False, mask_type)[0]

    def feed(y: Tensor) -> Tensor:
        return layers.linear(
            (layers.gelu if uses_gelu else layers.relu)(layers.linear(y, *up)), *down
        )

    for step, norm in zip((attend, feed), norms, strict=True):
        if norms_first:
            x = x + step(layers.layer_norm(x, x.shape[-1:], *norm, epsilon))
        else:
            x = layers.layer_norm(x + step(x), x.shape[-1:], *norm, epsilon)
    return x
