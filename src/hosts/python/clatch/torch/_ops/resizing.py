"""Interpolation, and padding that repeats the input."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from clatch._tensor import Tensor as Array
from clatch.torch._ops.taps import Taps, adjoint_sums, weighted_sums
from clatch.torch._registry import kernel

# Takes the lengths of the input and the output, the step between outputs, and align_corners.
_Filter = Callable[[int, int, Any, bool], Taps]


def _nearest(offset: float) -> _Filter:
    def taps(length: int, count: int, step: Any, aligns: bool) -> Taps:
        places = (numpy.arange(count) + offset).astype(step.dtype) * step
        return Taps(numpy.minimum(places.astype(int), length - 1)[:, None])

    return taps


def _tent(distance: NDArray[Any]) -> Any:
    return numpy.maximum(1 - abs(distance), 0)


def _cubic(slope: float) -> Callable[[NDArray[Any]], Any]:
    def weigh(distance: NDArray[Any]) -> Any:
        d = abs(distance)
        near, far = ((slope + 2) * d - slope - 3) * d * d + 1, (((d - 5) * d + 8) * d - 4) * slope
        return numpy.where(d < 1, near, numpy.where(d < 2, far, 0))

    return weigh


def _interpolating(weigh: Callable[[NDArray[Any]], Any], radius: int) -> _Filter:
    def taps(length: int, count: int, step: Any, aligns: bool) -> Taps:
        outputs = numpy.arange(count, dtype=step.dtype)[:, None]
        centres = outputs * step if aligns else (outputs + 0.5) * step - 0.5
        if radius == 1:
            centres = outputs if count == length else numpy.maximum(centres, 0)
        places = numpy.floor(centres).astype(int) + numpy.arange(1 - radius, radius + 1)
        return Taps(places.clip(0, length - 1), weigh(places - centres))

    return taps


def _antialiasing(weigh: Callable[[NDArray[Any]], Any], radius: int) -> _Filter:
    def taps(length: int, count: int, step: Any, aligns: bool) -> Taps:
        width, centres = max(step, 1), (numpy.arange(count)[:, None] + 0.5) * step
        starts = (centres - radius * width + 0.5).astype(int).clip(0)
        ends = (centres + radius * width + 0.5).astype(int).clip(max=length)
        places = starts + numpy.arange((ends - starts).max())
        weights = weigh((places + 0.5 - centres) / width) * (places < ends)
        return Taps(numpy.where(places < ends, places, -1), weights / weights.sum(1, keepdims=True))

    return taps


def _register_resize(name: str, rank: int, taps_of: _Filter) -> None:
    def all_taps(x: Array, shape: Any, counts: list[int], options: Any) -> list[Taps]:
        if len(shape) != rank + 2 or len(counts) != rank or min(*shape[2:], *counts) < 1:
            raise RuntimeError(f"{name} cannot resize the shape {tuple(shape)} to {counts}")
        aligns, *scales = (False, *options) if "nearest" in name else options
        # PyTorch finds the places in the precision of the elements.
        real = numpy.float64 if x.dtype == "float64" else numpy.float32
        found = []
        for length, count, scale in zip(shape[2:], counts, scales + [None] * rank, strict=False):
            step = 1 / scale if scale and scale > 0 else length / count
            step = (length - 1) / (count - 1) if aligns and count > 1 else 0 if aligns else step
            found.append(taps_of(length, count, real(step), aligns))
        return found

    @kernel(name)
    def forward(x: Array, counts: list[int], *options: Any) -> Array:
        return weighted_sums(x, all_taps(x, x.shape, counts, options))

    @kernel(f"{name}_backward")
    def backward(gradient: Array, counts: list[int], shape: list[int], *options: Any) -> Array:
        return adjoint_sums(gradient, all_taps(gradient, shape, counts, options), tuple(shape))


def _register_padding(name: str, mode: Any) -> None:
    def all_taps(x: Array, widths: list[int]) -> list[Taps]:
        found: list[Taps] = []
        for length, before, after in zip(x.shape[::-1], widths[::2], widths[1::2], strict=False):
            if length + before + after < 1 or (mode == "reflect" and max(before, after) >= length):
                raise RuntimeError(f"padding ({before}, {after}) does not suit {length} elements")
            places = numpy.pad(numpy.arange(length), (max(before, 0), max(after, 0)), mode)
            found.insert(0, Taps(places[max(-before, 0) :][: length + before + after, None]))
        return found

    @kernel(name)
    def forward(x: Array, widths: list[int]) -> Array:
        return weighted_sums(x, all_taps(x, widths))

    @kernel(f"{name}_backward")
    def backward(gradient: Array, x: Array, widths: list[int]) -> Array:
        return adjoint_sums(gradient, all_taps(x, widths), x.shape)


for _rank, _linear in enumerate(["linear", "bilinear", "trilinear"], 1):
    _register_resize(f"upsample_nearest{_rank}d", _rank, _nearest(0))
    _register_resize(f"_upsample_nearest_exact{_rank}d", _rank, _nearest(0.5))
    _register_resize(f"upsample_{_linear}{_rank}d", _rank, _interpolating(_tent, 1))
    _register_padding(f"reflection_pad{_rank}d", "reflect")
    _register_padding(f"replication_pad{_rank}d", "edge")
_register_resize("upsample_bicubic2d", 2, _interpolating(_cubic(-0.75), 2))
_register_resize("_upsample_bilinear2d_aa", 2, _antialiasing(_tent, 1))
_register_resize("_upsample_bicubic2d_aa", 2, _antialiasing(_cubic(-0.5), 2))
