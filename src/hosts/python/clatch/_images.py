"""Convolution and pooling of images [N, C, H, W], with PyTorch's arguments."""

from typing import TypeAlias

from clatch import _native
from clatch._calls import ShapeLike, as_shape, as_tensor, as_tensors, optional_handle, produce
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


def _with_places(out: Tensor, x: Tensor) -> Tensor:
    if 0 in out.shape[2:]:
        raise InvalidArgumentError(f"the window does not fit in an image of {x.shape[2:]}")
    return out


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
    arguments = x._handle, weight._handle, optional_handle(bias, x.device)
    window = _window(stride, padding, dilation)
    out = produce(_native.conv2d, out, x.dtype, x.device, *arguments, window, groups)
    return _with_places(out, x)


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
    arguments = x._handle, pooling, size, window, round_up
    return _with_places(produce(_native.pool2d, out, x.dtype, x.device, *arguments), x)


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
