"""Softmax, weight norms, and the fast paths of PyTorch's own transformer."""

import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch import Formula, _native
from clatch._tensor import Tensor as Array
from clatch.torch._calculate import calculate, require_layer_inputs, run
from clatch.torch._devices import widened
from clatch.torch._ops.attention import attention
from clatch.torch._registry import composite, direct, kernel

aten = torch.ops.aten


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


_through_softmax = Formula(lambda y, gradient, mean: y * (gradient - mean))


@composite("_softmax_backward_data")
def _softmax_backward(gradient: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    require_layer_inputs(gradient, y)
    if y.dim() == 0:
        raise NotImplementedError("Clatch's dot product needs an axis")
    lines = gradient.movedim(dim, -1), y.movedim(dim, -1)
    mean = run(_native.dot, y.new_empty(lines[1].shape[:-1], dtype=torch.float32), *lines)
    return calculate(_through_softmax, dtype, y, gradient, mean.unsqueeze(dim))


@composite("_weight_norm_interface")
def _weight_norm(v: Tensor, gain: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    norms = torch.norm_except_dim(v.to(widened(v.dtype)), 2, dim).view(gain.shape)
    return (v * (gain / norms)).to(v.dtype), norms


composite("_weight_norm_interface_backward")(aten._weight_norm_differentiable_backward.default)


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
    mixed = attention(q, k, v, mask) if weights is None else weights @ v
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
