"""Convolutions and their gradients. PyTorch has checked the shapes, and made 1-D ones 2-D."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

import clatch
from clatch.torch._devices import as_array
from clatch.torch._host import run_on_host
from clatch.torch._ops.copies import memory_format_of
from clatch.torch._registry import composite, direct

_CONVOLUTIONS = {
    (4, False): clatch.conv2d,
    (5, False): clatch.conv3d,
    (4, True): clatch.conv_transpose2d,
    (5, True): clatch.conv_transpose3d,
}


class _Window(NamedTuple):
    stride: list[int]
    padding: list[int]
    dilation: list[int]

    def along(self, x: Tensor, weight: Tensor) -> list[tuple[int, int, int]]:
        """For each axis, the length, the stride, and the filter's reach less the padding."""
        rows = zip(x.shape[2:], weight.shape[2:], *self, strict=True)
        return [(n, step, gap * (size - 1) + 1 - 2 * pad) for n, size, step, pad, gap in rows]


@direct("convolution_overrideable")
def _convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Tensor:
    if any(other.dtype is not x.dtype for other in (weight, bias) if other is not None):
        raise RuntimeError(
            f"Input type ({x.dtype}) and those of weight and bias should be the same"
        )
    window = _Window(stride, padding, dilation)
    axes = window.along(x, weight)
    if transposed:
        sides = [(n - 1) * s + r + e for (n, s, r), e in zip(axes, output_padding, strict=True)]
    else:
        sides, output_padding = [(n - reach) // step + 1 for n, step, reach in axes], [0]
    shape = len(x), weight.size(1) * groups if transposed else len(weight), *sides
    layout = memory_format_of(x, weight)
    out = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)
    _CONVOLUTIONS[x.dim(), transposed](
        as_array(x),
        as_array(weight),
        None if bias is None else as_array(bias),
        groups=groups,
        output_padding=output_padding,
        out=as_array(out),
        **window._asdict(),
    )
    return out


def _weight_gradient(
    image: Tensor, factors: Tensor, weight: Tensor, window: _Window, groups: int
) -> Tensor:
    """One product of every window of the image with the factor at its place."""
    rank, size = image.dim() - 2, weight.shape[2:]
    sides = [(n - reach) // step + 1 for n, step, reach in window.along(image, weight)]
    windows = image.new_empty(len(image), *sides, image.size(1), *size)
    clatch.unfold(
        as_array(image), size, out=as_array(windows.movedim(rank + 1, 1)), **window._asdict()
    )
    # A transposed convolution's output padding may hold windows that no input made.
    windows = windows[(slice(None), *map(slice, factors.shape[2:]))]
    count = len(image) * math.prod(factors.shape[2:])
    rows = factors.movedim(1, -1).reshape(count, groups, -1).permute(1, 2, 0)
    return torch.bmm(rows, windows.reshape(count, groups, -1).transpose(0, 1)).view(weight.shape)


@composite("convolution_backward_overrideable")
def _gradients(
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    wanted: list[bool],
) -> Any:
    window = _Window(stride, padding, dilation)
    of_x = of_weight = of_bias = None
    if wanted[0]:
        unreached = [(n - reach) % step for n, step, reach in window.along(x, weight)]
        of_x = _convolve(gradient, weight, None, *window, not transposed, unreached, groups)
        of_x = of_x[(..., *map(slice, x.shape[2:]))]
    if wanted[1]:
        image, factors = (gradient, x) if transposed else (x, gradient)
        of_weight = _weight_gradient(image, factors, weight, window, groups)
    if wanted[2]:
        of_bias = gradient.sum([0, *range(2, x.dim())])
    return of_x, of_weight, of_bias


@direct("convolution_overrideable")
def _convolve_on_host(*args: Any) -> Any:
    """The CPU knows these ops only by their usual names."""
    return run_on_host(torch.ops.aten.convolution.default, args, {})


@direct("convolution_backward_overrideable")
def _gradients_on_host(gradient: Tensor, x: Tensor, weight: Tensor, *options: Any) -> Any:
    args = gradient, x, weight, [gradient.size(1)], *options
    return run_on_host(torch.ops.aten.convolution_backward.default, args, {})
