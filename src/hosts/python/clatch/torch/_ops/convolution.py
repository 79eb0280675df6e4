"""Convolutions and their gradients. PyTorch has checked the shapes, and made 1-D ones 2-D."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from clatch import _native
from clatch.torch._build import shim
from clatch.torch._calculate import run
from clatch.torch._host import run_on_host
from clatch.torch._ops.copies import memory_format_of
from clatch.torch._registry import composite, direct

_CONVOLUTIONS = {
    (4, False): _native.conv2d,
    (5, False): _native.conv3d,
    (4, True): _native.conv_transpose2d,
    (5, True): _native.conv_transpose3d,
}


class _Window(NamedTuple):
    stride: list[int]
    padding: list[int]
    dilation: list[int]

    def along(self, x: Tensor, weight: Tensor) -> list[tuple[int, int, int]]:
        """For each axis, the length, the stride, and the filter's reach less the padding."""
        rows = zip(x.shape[2:], weight.shape[2:], *self, strict=True)
        return [(n, step, gap * (size - 1) + 1 - 2 * pad) for n, size, step, pad, gap in rows]

    def fields(self, after: list[int]) -> dict[str, Any]:
        """For Clatch's ops, with that padding after each axis."""
        rows = self.stride, self.dilation, self.padding, after
        window = {"window": tuple(number for row in rows for number in row[-2:])}
        return window | {"depth": tuple(row[0] for row in rows)} if len(after) == 3 else window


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
        padding = [pad - extra for pad, extra in zip(padding, output_padding, strict=True)]
    else:
        sides = [(n - reach) // step + 1 for n, step, reach in axes]
    shape = len(x), weight.size(1) * groups if transposed else len(weight), *sides
    layout = memory_format_of(x, weight)
    out = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)
    fields = {"groups": groups, "bias": None if bias is None else shim.handle(bias)}
    return run(
        _CONVOLUTIONS[x.dim(), transposed], out, x, weight, **fields, **window.fields(padding)
    )


def _weight_gradient(
    image: Tensor, factors: Tensor, weight: Tensor, window: _Window, groups: int
) -> Tensor:
    """The sum over all windows of the image, each times the factor at its place."""
    after = []
    # A transposed convolution's output padding may hold windows that no input made.
    for axis, (length, step, reach) in enumerate(window.along(image, weight), 2):
        pad = window.padding[axis - 2]
        end = (factors.size(axis) - 1) * step + reach + pad
        image = image.narrow(axis, 0, max(end, 0)) if end + step <= length else image
        after.append(max(end - image.size(axis), 0))
    out = torch.empty_like(weight)
    if image.dim() == 4:
        return run(
            _native.filter_gradient, out, image, factors, groups=groups, **window.fields(after)
        )
    # Each plane of the filters meets some planes of the image, which join the batch.
    (step, *_), (pad, *_), (gap, *_) = window
    image = torch.nn.functional.pad(image, (0, 0, 0, 0, pad, after[0])).transpose(1, 2)
    fields = window.fields(after[1:]) | {"groups": groups}
    count, factors = factors.size(2), factors.transpose(1, 2).flatten(0, 1)
    for tap in range(weight.size(2)):
        planes = image[:, tap * gap :: step][:, :count].flatten(0, 1)
        run(_native.filter_gradient, out[:, :, tap], planes, factors, **fields)
    return out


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
        of_x = of_x if of_x.shape == x.shape else of_x[(..., *map(slice, x.shape[2:]))]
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
