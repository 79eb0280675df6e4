"""Convolution and pooling of images [N, C, H, W], with PyTorch's arguments."""

from typing import TypeAlias

from clatch import _native
from clatch._calls import ShapeLike, as_shape, as_tensor, as_tensors, optional_handle, output, write
from clatch._errors import InvalidArgumentError
from clatch._tensor import Array, Tensor

__all__ = ["avg_pool2d", "conv2d", "max_pool2d"]

_Pair: TypeAlias = tuple[int, int]


def _pair(name: str, value: ShapeLike, least: int = 1) -> _Pair:
    values = as_shape(value)
    if len(values) not in (1, 2) or min(values) < least:
        raise InvalidArgumentError(
            f"{name} is {value}, but must be one or two numbers from {least}"
        )
    return values[0], values[-1]


def _window(stride: ShapeLike, padding: ShapeLike, dilation: ShapeLike) -> "_native.Window":
    return _pair("stride", stride), _pair("padding", padding, 0), _pair("dilation", dilation)


def _check_axes(name: str, x: Tensor) -> None:
    if x.ndim != 4:
        raise InvalidArgumentError(f"{name} has shape {x.shape}, but needs four axes")


def _places(x: Tensor, size: _Pair, window: "_native.Window", round_up: bool) -> list[int]:
    """How many windows fit along H and W."""
    _check_axes("x", x)
    counts = []
    for length, taps, stride, padding, dilation in zip(x.shape[2:], size, *window, strict=True):
        room = length + 2 * padding - dilation * (taps - 1) - 1
        count = room // stride + 1
        if round_up and room % stride and count * stride < length + padding:
            count += 1
        if count < 1:
            raise InvalidArgumentError(
                f"a window of {size} with dilation {window[2]} does not fit in an image of "
                f"{x.shape[2:]} with padding {window[1]}"
            )
        counts.append(count)
    return counts


def conv2d(
    x: Array,
    weight: Array,
    /,
    bias: Array | None = None,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Slides the filters weight[F, C / groups, R, S] over x, without flipping them."""
    x, weight = as_tensors(x, weight)
    _check_axes("weight", weight)
    window = _window(stride, padding, dilation)
    places = _places(x, (weight.shape[2], weight.shape[3]), window, False)
    out = output(out, (len(x), len(weight), *places), x.dtype, x.device)
    shift = optional_handle(bias, x.device)
    return write(_native.conv2d, out, x._handle, weight._handle, shift, window, groups)


def _pool(
    pooling: int,
    x: Array,
    kernel_size: ShapeLike,
    stride: ShapeLike | None,
    padding: ShapeLike,
    dilation: ShapeLike,
    round_up: bool,
    out: Tensor | None,
) -> Tensor:
    x = as_tensor(x)
    size = _pair("kernel_size", kernel_size)
    window = _window(size if stride is None else stride, padding, dilation)
    out = output(out, (*x.shape[:2], *_places(x, size, window, round_up)), x.dtype, x.device)
    return write(_native.pool2d, out, x._handle, pooling, size, window, round_up)


def max_pool2d(
    x: Array,
    /,
    kernel_size: ShapeLike,
    *,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The greatest element of each window. The default stride is the window's size."""
    return _pool(_native.CLATCH_POOL_MAX, x, kernel_size, stride, padding, dilation, ceil_mode, out)


def avg_pool2d(
    x: Array,
    /,
    kernel_size: ShapeLike,
    *,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window. The default stride is the window's size."""
    mean = _native.CLATCH_POOL_MEAN_WITH_PADDING if count_include_pad else _native.CLATCH_POOL_MEAN
    return _pool(mean, x, kernel_size, stride, padding, dilation, ceil_mode, out)
