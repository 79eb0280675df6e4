"""Pooling over the last two or three axes."""

from typing import Any

import numpy
import torch
from torch import Tensor

from clatch._images import per_axis
from clatch._tensor import Tensor as Array
from clatch.torch._ops.taps import Taps, adjoint_sums, largest, weighted_sums
from clatch.torch._registry import composite, kernel


def _sides(x: Array, rank: int) -> tuple[int, ...]:
    if x.ndim - rank not in (1, 2) or 0 in x.shape[-rank:]:
        raise RuntimeError(f"a pooling over {rank} axes cannot take the shape {x.shape}")
    return x.shape[-rank:]


def _window_places(length: int, size: int, step: int, pad: int, gap: int, rounds_up: bool) -> Any:
    """Those in the padding, too."""
    reach = gap * (size - 1) + 1
    count = (length + 2 * pad - reach + (step - 1) * rounds_up) // step + 1
    count -= rounds_up and (count - 1) * step >= length + pad
    if count < 1 or pad > reach // 2:
        raise RuntimeError(f"a window of {size} with padding {pad} does not suit {length} elements")
    return numpy.arange(count)[:, None] * step - pad + numpy.arange(size) * gap


def _windows(
    x: Array, rank: int, size: Any, stride: Any, padding: Any, dilation: Any, rounds_up: bool
) -> list[tuple[Taps, Any]]:
    """For each axis the taps, and how many of each window's lie in the padded input."""
    axes = zip(
        _sides(x, rank),
        per_axis("kernel_size", size, rank),
        per_axis("stride", stride or size, rank),
        per_axis("padding", padding, rank, 0),
        per_axis("dilation", dilation, rank),
        strict=True,
    )
    found = []
    for length, count, step, pad, gap in axes:
        places = _window_places(length, count, step, pad, gap, rounds_up)
        taps = Taps(numpy.where((places >= 0) & (places < length), places, -1))
        found.append((taps, (places < length + pad).sum(1, keepdims=True)))
    return found


def _averaging(taps: Taps) -> Taps:
    return Taps(taps.places, 1 / (taps.places >= 0).sum(1, keepdims=True))


def _mean_taps(
    x: Array,
    rank: int,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> list[Taps]:
    windows = _windows(x, rank, size, stride, padding, 1, rounds_up)
    if divisor == 0:
        raise RuntimeError("divisor must be not zero")
    if divisor:
        return [Taps(windows[0][0].places, numpy.array(1 / divisor))] + [w[0] for w in windows[1:]]
    return [Taps(t.places, 1 / n) if counts_padding else _averaging(t) for t, n in windows]


def _adaptive_taps(x: Array, counts: Any) -> list[Taps]:
    if min(counts) < 0:
        raise RuntimeError(f"the output size {counts} is negative")
    found = []
    for length, count in zip(_sides(x, len(counts)), counts, strict=True):
        outputs = numpy.arange(count)[:, None]
        starts, ends = (
            outputs * length // max(count, 1),
            -(-(outputs + 1) * length // max(count, 1)),
        )
        places = starts + numpy.arange((ends - starts).max(initial=1))
        found.append(Taps(numpy.where(places < ends, places, -1)))
    return found


def _register(rank: int) -> None:
    @kernel(f"avg_pool{rank}d")
    def mean(x: Array, *window: Any) -> Array:
        return weighted_sums(x, _mean_taps(x, rank, *window))

    @kernel(f"avg_pool{rank}d_backward")
    def mean_backward(gradient: Array, x: Array, *window: Any) -> Array:
        return adjoint_sums(gradient, _mean_taps(x, rank, *window), x.shape)

    @kernel(f"_adaptive_avg_pool{rank}d")
    def adaptive_mean(x: Array, counts: list[int]) -> Array:
        return weighted_sums(x, list(map(_averaging, _adaptive_taps(x, counts))))

    @kernel(f"_adaptive_avg_pool{rank}d_backward")
    def adaptive_mean_backward(gradient: Array, x: Array) -> Array:
        taps = _adaptive_taps(x, gradient.shape[-rank:])
        return adjoint_sums(gradient, list(map(_averaging, taps)), x.shape)

    @kernel(f"max_pool{rank}d_with_indices")
    def maximum(
        x: Array, size: Any, stride: Any = (), padding: Any = 0, gap: Any = 1, ceil: bool = False
    ) -> tuple[Array, Array]:
        return largest(x, [taps for taps, _ in _windows(x, rank, size, stride, padding, gap, ceil)])

    @kernel(f"adaptive_max_pool{rank}d")
    def adaptive_maximum(x: Array, counts: list[int]) -> tuple[Array, Array]:
        return largest(x, _adaptive_taps(x, counts))

    @composite(f"max_pool{rank}d_with_indices_backward adaptive_max_pool{rank}d_backward")
    def maximum_backward(gradient: Tensor, x: Tensor, *window_and_places: Any) -> Tensor:
        lines = x.new_zeros(x.shape).flatten(-rank)
        places = window_and_places[-1].flatten(-rank)
        return torch.scatter_add(lines, -1, places, gradient.flatten(-rank)).view(x.shape)


_register(2)
_register(3)
