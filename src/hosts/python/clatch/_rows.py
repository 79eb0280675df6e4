"""Softmax, norms, RoPE and attention, on float32, float16 and bfloat16."""

import math

from clatch import _dtypes, _native
from clatch._calls import as_tensor, as_tensors, compute, enumerator, output
from clatch._creation import empty_like
from clatch._devices import Device
from clatch._elementwise import where
from clatch._errors import InvalidArgumentError
from clatch._manipulation import broadcast_to, moveaxis
from clatch._tensor import Array, Tensor

__all__ = ["attention", "layer_norm", "rms_norm", "rope", "rotate", "softmax"]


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
    compute(_native.softmax, moveaxis(out, axis, -1), moveaxis(x, axis, -1), mask, scale=scale)
    return out


def rms_norm(
    x: Array, /, weight: Array | None = None, *, eps: float = 1e-5, out: Tensor | None = None
) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, over the last axis."""
    x = as_tensor(x)
    out = output(out, x.shape, x.dtype, x.device)
    return compute(_native.rms_norm, out, x, weight, epsilon=eps)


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
    return compute(_native.layer_norm, out, x, weight, bias, epsilon=eps)


def rope(
    x: Array,
    positions: Array,
    /,
    *,
    layout: str = "interleaved",
    dimensions: int = 0,
    offset: int = 0,
    base: float = 10000.0,
    position_scale: float = 1.0,
    magnitude: float = 1.0,
    divisors: Array | None = None,
    components: Array | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Rotary embedding of rows x[..., D] at integer positions[...], as by clatch_rope.

    The pairs are "interleaved" or "halves". With `dimensions` of 0 the whole row turns.
    """
    return compute(
        _native.rope,
        out,
        x,
        positions,
        layout=enumerator("layout", layout, "rope"),
        dimensions=dimensions,
        offset=offset,
        base=base,
        position_scale=position_scale,
        magnitude=magnitude,
        divisors=divisors,
        components=components,
    )


def rotate(
    x: Array,
    turns: Array,
    /,
    *,
    layout: str = "interleaved",
    dimensions: int = 0,
    offset: int = 0,
    out: Tensor | None = None,
) -> Tensor:
    """`rope` by given angles: float32 turns[..., dimensions] has the cosines, then the sines."""
    pairs = enumerator("layout", layout, "rope")
    return compute(
        _native.rotate, out, x, turns, layout=pairs, dimensions=dimensions, offset=offset
    )


def attention_fields(
    q: Tensor,
    mask: Array | None,
    causal: bool,
    scale: float | None,
    dropout: float,
    noise: Array | None,
) -> dict[str, object]:
    """Those that attention shares with its gradient."""
    return {
        "mask": None if mask is None else _additive(mask, q.device),
        "causal": bool(causal),
        "scale": math.nan if scale is None else scale,
        "dropout": dropout,
        "noise": noise,
    }


def attention(
    q: Array,
    k: Array,
    v: Array,
    /,
    *,
    mask: Array | None = None,
    causal: bool = False,
    scale: float | None = None,
    soft_cap: float = 0.0,
    sinks: Array | None = None,
    slopes: Array | None = None,
    key_rows: Array | None = None,
    dropout: float = 0.0,
    noise: Array | None = None,
    precision: str = "exact",
    out: Tensor | None = None,
) -> Tensor:
    """softmax(q @ k.mT * scale + mask) @ v, without storing the scores.

    The shapes are q[..., H, T, D], k[..., G, S, D] and v[..., G, S, E], where G divides H. The
    default scale is 1 / sqrt(D). With `causal`, query t sees the keys up to t + S - T. `k` and `v`
    may be quantised. The other options are those of clatch_attention.
    """
    q, k, v = as_tensors(q, k, v)
    if min(q.ndim, k.ndim, v.ndim) < 3:
        raise InvalidArgumentError("q, k and v need axes for heads, tokens and features")
    return compute(
        _native.attention,
        out,
        q,
        k,
        v,
        **attention_fields(q, mask, causal, scale, dropout, noise),
        soft_cap=soft_cap,
        sinks=sinks,
        slopes=slopes,
        key_rows=key_rows,
        precision=enumerator("precision", precision),
    )
