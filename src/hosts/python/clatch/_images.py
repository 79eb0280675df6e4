"""Convolution, pooling and norms of images [N, C, H, W] and volumes, with PyTorch's arguments."""

from typing import Protocol

from clatch import _native
from clatch._apply import named
from clatch._calls import Shape, ShapeLike, as_shape, as_tensor, compute, enumerator, op_number
from clatch._errors import InvalidArgumentError
from clatch._tensor import Array, Tensor

__all__ = [
    "avg_pool2d",
    "avg_pool3d",
    "conv2d",
    "conv3d",
    "conv_transpose2d",
    "conv_transpose3d",
    "deform_conv2d",
    "fold2d",
    "group_norm",
    "max_pool2d",
    "max_pool3d",
    "unfold",
]


def per_axis(name: str, value: ShapeLike, rank: int, least: int = 1) -> Shape:
    values = as_shape(value)
    if len(values) not in (1, rank) or min(values) < least:
        raise InvalidArgumentError(
            f"{name} is {value}, but must be 1 or {rank} numbers from {least}"
        )
    return values if len(values) == rank else values * rank


def _slides(
    rank: int, stride: ShapeLike, padding: ShapeLike, dilation: ShapeLike, extra: ShapeLike = 0
) -> list[Shape]:
    """The fields of a clatch_slide for each axis."""
    before, more = per_axis("padding", padding, rank, 0), per_axis("output_padding", extra, rank, 0)
    after = [length - added for length, added in zip(before, more, strict=True)]
    steps = per_axis("stride", stride, rank), per_axis("dilation", dilation, rank)
    return list(zip(*steps, before, after, strict=True))


def window_fields(rank: int, *options: ShapeLike) -> dict[str, Shape]:
    """From the stride, the padding, the dilation and perhaps the output's padding."""
    slides = _slides(rank, *options)
    window = tuple(number for pair in zip(*slides[-2:], strict=True) for number in pair)
    return {"window": window, "depth": slides[0]} if rank == 3 else {"window": window}


def pooling_fields(
    rank: int,
    pooling: str,
    size: ShapeLike,
    stride: ShapeLike | None,
    padding: ShapeLike,
    dilation: ShapeLike,
    rounds_up: bool,
) -> dict[str, object]:
    size = per_axis("kernel_size", size, rank)
    fields = {"pooling": enumerator("pool", pooling), "lengths": size, "round_up": bool(rounds_up)}
    return {**fields, **window_fields(rank, size if stride is None else stride, padding, dilation)}


def _with_places(out: Tensor, x: Array) -> Tensor:
    if 0 in out.shape[2:]:
        raise InvalidArgumentError(
            f"the window does not fit in an image of {as_tensor(x).shape[2:]}"
        )
    return out


class Convolution(Protocol):
    def __call__(
        self,
        x: Array,
        weight: Array,
        /,
        bias: Array | None = None,
        *,
        stride: ShapeLike = 1,
        padding: ShapeLike = 0,
        dilation: ShapeLike = 1,
        groups: int = 1,
        output_padding: ShapeLike = 0,
        activation: str | None = None,
        precision: str = "exact",
        out: Tensor | None = None,
    ) -> Tensor: ...


def _convolution(name: str, rank: int, summary: str) -> Convolution:
    def function(
        x: Array,
        weight: Array,
        /,
        bias: Array | None = None,
        *,
        stride: ShapeLike = 1,
        padding: ShapeLike = 0,
        dilation: ShapeLike = 1,
        groups: int = 1,
        output_padding: ShapeLike = 0,
        activation: str | None = None,
        precision: str = "exact",
        out: Tensor | None = None,
    ) -> Tensor:
        if any(as_shape(output_padding)) and "transpose" not in name:
            raise InvalidArgumentError("only a transposed convolution takes output_padding")
        out = compute(
            getattr(_native, name),
            out,
            x,
            weight,
            bias=bias,
            groups=groups,
            activation=op_number("activation", activation),
            precision=enumerator("precision", precision),
            **window_fields(rank, stride, padding, dilation, output_padding),
        )
        return _with_places(out, x)

    return named(function, name, summary)


conv2d = _convolution("conv2d", 2, "Slides weight[F, C / groups, R, S] over x, without flipping.")
conv3d = _convolution("conv3d", 3, "`conv2d` with a depth.")
conv_transpose2d = _convolution("conv_transpose2d", 2, "The adjoint of `conv2d`.")
conv_transpose3d = _convolution("conv_transpose3d", 3, "The adjoint of `conv3d`.")


def deform_conv2d(
    x: Array,
    offset: Array,
    weight: Array,
    /,
    bias: Array | None = None,
    *,
    mask: Array | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """`conv2d` whose taps move by offset[N, G * R * S * 2, P, Q], as in torchvision."""
    window = window_fields(2, stride, padding, dilation)
    inputs = x, weight, offset, mask
    return compute(_native.deform_conv2d, out, *inputs, bias=bias, groups=groups, **window)


class Pooling(Protocol):
    def __call__(
        self,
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
    ) -> Tensor: ...


def _pooling(name: str, rank: int, is_mean: bool) -> Pooling:
    def function(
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
        mean = "mean_with_padding" if count_include_pad else "mean"
        window = kernel_size, stride, padding, dilation, ceil_mode
        fields = pooling_fields(rank, mean if is_mean else "max", *window)
        out = compute(_native.pool2d if rank == 2 else _native.pool3d, out, x, **fields)
        return _with_places(out, x)

    result = "mean" if is_mean else "greatest element"
    return named(function, name, f"Each window's {result}. The default stride is its size.")


avg_pool2d = _pooling("avg_pool2d", 2, True)
avg_pool3d = _pooling("avg_pool3d", 3, True)
max_pool2d = _pooling("max_pool2d", 2, False)
max_pool3d = _pooling("max_pool3d", 3, False)


def unfold(
    x: Array,
    /,
    kernel_size: ShapeLike,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Every window over the last axes: (R, S) turns x[..., H, W] into [..., P, Q, R, S]."""
    lengths = as_shape(kernel_size)
    slides = sum(_slides(len(lengths), stride, padding, dilation), ())
    return compute(_native.unfold, out, x, lengths=lengths, slides=slides)


def fold2d(
    windows: Array,
    /,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    output_padding: ShapeLike = 0,
    out: Tensor | None = None,
) -> Tensor:
    """The adjoint of `unfold`: adds windows[..., P, Q, R, S] into their places."""
    window = window_fields(2, stride, padding, dilation, output_padding)
    return compute(_native.fold2d, out, windows, **window)


def group_norm(
    x: Array,
    /,
    groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """`layer_norm` over each group of channels of each image, with a weight for each channel."""
    return compute(_native.group_norm, out, x, weight, bias, groups=groups, epsilon=eps)
