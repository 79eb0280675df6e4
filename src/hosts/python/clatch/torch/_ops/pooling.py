"""Pooling over the last two or three axes: by Clatch's kernels where it can, and else by taps."""

from collections.abc import Iterator
from typing import Any

import numpy
import torch
from torch import Tensor

from clatch import _native
from clatch._images import per_axis, pooling_fields
from clatch._tensor import Tensor as Array
from clatch.torch._calculate import require_layer_inputs, run
from clatch.torch._ops.copies import memory_format_of
from clatch.torch._ops.taps import Taps, adjoint_sums, largest, weighted_sums
from clatch.torch._registry import composite, kernel


def _sides(x: Array | Tensor, rank: int) -> tuple[int, ...]:
    if x.ndim - rank not in (1, 2) or 0 in x.shape[-rank:]:
        raise RuntimeError(f"a pooling over {rank} axes cannot take the shape {x.shape}")
    return x.shape[-rank:]


def _window_count(length: int, size: int, step: int, pad: int, gap: int, rounds_up: bool) -> int:
    reach = gap * (size - 1) + 1
    count = (length + 2 * pad - reach + (step - 1) * rounds_up) // step + 1
    count -= rounds_up and (count - 1) * step >= length + pad
    if count < 1 or pad > reach // 2:
        raise RuntimeError(f"a window of {size} with padding {pad} does not suit {length} elements")
    return count


def _axes(
    x: Array | Tensor, rank: int, size: Any, stride: Any, padding: Any, gap: Any
) -> Iterator[tuple[int, int, int, int, int]]:
    return zip(
        _sides(x, rank),
        per_axis("kernel_size", size, rank),
        per_axis("stride", stride or size, rank),
        per_axis("padding", padding, rank, 0),
        per_axis("dilation", gap, rank),
        strict=True,
    )


def _as_images(x: Tensor) -> Tensor:
    return x if x.dim() == 4 else x[None]


def _pooled(x: Tensor, *window: Any, dtype: torch.dtype | None = None) -> Tensor:
    """An empty result. The window is the size, stride, padding, dilation and rounding."""
    require_layer_inputs(x)
    sides = [_window_count(*axis, window[-1]) for axis in _axes(x, 2, *window[:-1])]
    options = {"dtype": dtype or x.dtype, "device": x.device, "memory_format": memory_format_of(x)}
    return torch.empty((*x.shape[:-2], *sides), **options)


def _slide(op: Any, pooling: str, window: tuple[Any, ...], *tensors: Tensor) -> Tensor:
    size, stride, *others = window
    run(op, *map(_as_images, tensors), **pooling_fields(2, pooling, size, stride or None, *others))
    return tensors[0]


def _mean_window(
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> tuple[str, tuple[Any, ...]]:
    if divisor is not None:
        raise NotImplementedError("Clatch's pooling has no divisor")
    return "mean_with_padding" if counts_padding else "mean", (size, stride, padding, 1, rounds_up)


def _even_windows(x: Tensor, counts: Any) -> list[int]:
    pairs = list(zip(_sides(x, 2), counts, strict=True))
    if any(count < 1 or length % count for length, count in pairs):
        raise NotImplementedError("the windows differ in size")
    return [length // count for length, count in pairs]


@composite("avg_pool2d")
def _means(x: Tensor, *options: Any) -> Tensor:
    pooling, window = _mean_window(*options)
    return _slide(_native.pool2d, pooling, window, _pooled(x, *window), x)


@composite("avg_pool2d_backward")
def _means_backward(gradient: Tensor, x: Tensor, *options: Any) -> Tensor:
    require_layer_inputs(gradient, x)
    return _slide(_native.pool2d_gradient, *_mean_window(*options), torch.empty_like(x), gradient)


@composite("_adaptive_avg_pool2d")
def _even_means(x: Tensor, counts: list[int]) -> Tensor:
    return _means(x, _even_windows(x, counts))


@composite("_adaptive_avg_pool2d_backward")
def _even_means_backward(gradient: Tensor, x: Tensor) -> Tensor:
    return _means_backward(gradient, x, _even_windows(x, gradient.shape[-2:]))


@composite("max_pool2d_with_indices")
def _maxima(
    x: Tensor, size: Any, stride: Any = (), padding: Any = 0, gap: Any = 1, rounds_up: bool = False
) -> tuple[Tensor, Tensor]:
    window = size, stride, padding, gap, rounds_up
    out = _pooled(x, *window)
    places = torch.empty_like(out, dtype=torch.int64)
    return _slide(_native.max_pool2d, "max", window, out, places, x), places


@composite("max_pool2d_with_indices_backward")
def _maxima_backward(gradient: Tensor, x: Tensor, *window_and_places: Any) -> Tensor:
    require_layer_inputs(gradient, x)
    window, places = window_and_places[:-1], window_and_places[-1]
    return _slide(_native.pool2d_gradient, "max", window, torch.empty_like(x), gradient, places)


def _windows(
    x: Array, rank: int, size: Any, stride: Any, padding: Any, dilation: Any, rounds_up: bool
) -> list[tuple[Taps, Any]]:
    """For each axis the taps, and how many of each window's lie in the padded input."""
    found = []
    for length, count, step, pad, gap in _axes(x, rank, size, stride, padding, dilation):
        starts = numpy.arange(_window_count(length, count, step, pad, gap, rounds_up)) * step - pad
        places = starts[:, None] + numpy.arange(count) * gap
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
