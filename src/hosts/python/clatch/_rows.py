"""Softmax, norms and attention, on float32, float16 and bfloat16."""

import math

from clatch import _dtypes, _native
from clatch._calls import as_tensor, as_tensors, optional_handle, output, produce, write
from clatch._creation import empty_like
from clatch._devices import Device
from clatch._elementwise import where
from clatch._errors import InvalidArgumentError
from clatch._manipulation import broadcast_to, moveaxis
from clatch._tensor import Array, Tensor

__all__ = ["attention", "layer_norm", "rms_norm", "softmax"]


def _additive(mask: Array, device: Device) -> Tensor:
    mask = as_tensor(mask, device)
    if mask.dtype is not _dtypes.bool:
        return mask
    return where(mask, 0.0, -math.inf, out=empty_like(mask, dtype=_dtypes.float32))


def softmax(
    x: Array,
    /,
    axis: int = -1,
    *,
    mask: Array | None = None,
    scale: float = 1.0,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(x * scale + mask). A bool mask hides where it is false; hidden rows give zeros."""
    x = as_tensor(x)
    out = output(out, x.shape, x.dtype, x.device)
    if mask is not None:
        mask = moveaxis(broadcast_to(_additive(mask, x.device), x.shape), axis, -1)
    rows = moveaxis(x, axis, -1)._handle
    write(_native.softmax, moveaxis(out, axis, -1), rows, optional_handle(mask, x.device), scale)
    return out


def rms_norm(
    x: Array, /, weight: Array | None = None, *, eps: float = 1e-5, out: Tensor | None = None
) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over the last axis."""
    x = as_tensor(x)
    out = output(out, x.shape, x.dtype, x.device)
    return write(_native.rms_norm, out, x._handle, optional_handle(weight, x.device), eps)


def layer_norm(
    x: Array,
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias, over the last axis."""
    x = as_tensor(x)
    out = output(out, x.shape, x.dtype, x.device)
    gain, shift = optional_handle(weight, x.device), optional_handle(bias, x.device)
    return write(_native.layer_norm, out, x._handle, gain, shift, eps)


def attention(
    q: Array,
    k: Array,
    v: Array,
    /,
    *,
    mask: Array | None = None,
    causal: bool = False,
    scale: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(q @ k.mT * scale + mask) @ v, without storing the scores.

    The shapes are q[..., H, T, D], k[..., G, S, D] and v[..., G, S, E], where G divides H. The
    default scale is 1 / sqrt(D). With `causal`, query t sees the keys up to t + S - T.
    """
    q, k, v = as_tensors(q, k, v)
    if min(q.ndim, k.ndim, v.ndim) < 3:
        raise InvalidArgumentError("q, k and v need axes for heads, tokens and features")
    mask = None if mask is None else _additive(mask, q.device)
    inputs = q._handle, k._handle, v._handle, optional_handle(mask, q.device)
    scale = math.nan if scale is None else scale
    return produce(_native.attention, out, q.dtype, q.device, *inputs, scale, causal)
