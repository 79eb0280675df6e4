"""The parts of a training step. <clatch/training.h> has the formulas and shapes."""

from clatch import _native
from clatch._calls import (
    ShapeLike,
    allocate,
    as_shape,
    as_tensor,
    as_tensors,
    checked_out,
    compute,
    enumerator,
    produce_two,
)
from clatch._dtypes import float32, int64
from clatch._images import pooling_fields, window_fields
from clatch._rows import attention_fields
from clatch._tensor import Array, Tensor

__all__ = [
    "adam",
    "attention_gradient",
    "cross_entropy",
    "cross_entropy_gradient",
    "filter_gradient",
    "max_pool2d_with_places",
    "moments",
    "norm_sums",
    "pool2d_gradient",
]


def moments(x: Array, /) -> tuple[Tensor, Tensor]:
    """The float32 means and variances over the last two axes, in one pass."""
    return produce_two(_native.moments, (float32, float32), [as_tensor(x)])


def norm_sums(
    x: Array, gradient: Array, means: Array, factors: Array, /, weight: Array | None = None
) -> tuple[Tensor, Tensor]:
    """The float32 sums over the last two axes of t and of t * (x - means) * factors.

    Here t is gradient * weight.
    """
    inputs = as_tensors(x, gradient, means, factors, *([] if weight is None else [weight]))
    return produce_two(_native.norm_sums, (float32, float32), inputs)


def cross_entropy(x: Array, labels: Array, /) -> Tensor:
    """-log(softmax(x[..., D])[labels]) as float32, or 0 for a label outside the row."""
    x, labels = as_tensors(x, labels)
    losses = _native.create_result(x.device._handle, float32._code)
    x.device._call(_native.cross_entropy, losses, None, x._handle, labels._handle)
    return Tensor(losses, x.device)


def cross_entropy_gradient(x: Array, labels: Array, scales: Array, /) -> Tensor:
    """The gradient by `x` of the sum of scales * cross_entropy(x, labels)."""
    inputs = as_tensors(x, labels, scales)
    return produce_two(_native.cross_entropy, (float32, inputs[0].dtype), inputs)[1]


def filter_gradient(
    x: Array,
    gradient: Array,
    /,
    shape: ShapeLike,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    precision: str = "exact",
) -> Tensor:
    """The gradient by the weight of `conv2d`, which has that shape, from that by its result."""
    x, gradient = as_tensors(x, gradient)
    out = allocate(as_shape(shape), x.dtype, x.device)
    fields = {"groups": groups, "precision": enumerator("precision", precision)}
    window = window_fields(2, stride, padding, dilation)
    return compute(_native.filter_gradient, out, x, gradient, **fields, **window)


def max_pool2d_with_places(
    x: Array,
    /,
    kernel_size: ShapeLike,
    *,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool2d`, and each maximum's place in its plane."""
    x = as_tensor(x)
    fields = pooling_fields(2, "max", kernel_size, stride, padding, dilation, ceil_mode)
    return produce_two(_native.max_pool2d, (x.dtype, int64), [x], **fields)


def pool2d_gradient(
    gradient: Array,
    /,
    shape: ShapeLike,
    kernel_size: ShapeLike,
    *,
    places: Array | None = None,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The gradient by an image of that shape: of maxima with their places, and else of means."""
    gradient = as_tensor(gradient)
    mean = "mean_with_padding" if count_include_pad else "mean"
    window = kernel_size, stride, padding, dilation, ceil_mode
    fields = pooling_fields(2, mean if places is None else "max", *window)
    out = allocate(as_shape(shape), gradient.dtype, gradient.device)
    return compute(_native.pool2d_gradient, out, gradient, places, **fields)


def attention_gradient(
    q: Array,
    k: Array,
    v: Array,
    out: Array,
    gradient: Array,
    /,
    *,
    mask: Array | None = None,
    causal: bool = False,
    scale: float | None = None,
    dropout: float = 0.0,
    noise: Array | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients by `q`, `k` and `v` from that by `out`, which `attention` made of them."""
    inputs = as_tensors(q, k, v, out, gradient)
    of_q, of_k, of_v = (allocate(x.shape, x.dtype, x.device) for x in inputs[:3])
    fields = attention_fields(inputs[0], mask, causal, scale, dropout, noise)
    compute(_native.attention_gradient, of_q, of_k, of_v, *inputs, **fields)
    return of_q, of_k, of_v


def adam(
    weights: Tensor,
    means: Tensor,
    squares: Tensor,
    gradient: Array,
    step: Array,
    /,
    *,
    rate: float = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.0,
    decouples: bool = False,
    maximises: bool = False,
    peaks: Tensor | None = None,
    rate_factor: Array | None = None,
) -> None:
    """A step of Adam, in place. `step` has no axes and counts from 1; with 0 nothing changes."""
    state = checked_out(means), checked_out(squares)
    peaks = None if peaks is None else checked_out(peaks)
    numbers = {"rate": rate, "betas": tuple(betas), "epsilon": eps, "weight_decay": weight_decay}
    flags = {"decouples": bool(decouples), "maximises": bool(maximises)}
    compute(_native.adam, weights, *state, gradient, step, peaks, rate_factor, **numbers, **flags)
