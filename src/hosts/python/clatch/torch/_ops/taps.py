"""Along one axis, each output of a pooling, a resize or a padding reads a few inputs: its taps.

The host works them out from the lengths. Turned round, the same taps give the gradient.
"""

import math
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

import clatch
from clatch._exchange import from_values
from clatch._tensor import Tensor as Array
from clatch.torch._ops.indexing import rows_along


class Taps(NamedTuple):
    #: [outputs, taps], with -1 for none.
    places: NDArray[Any]
    #: They broadcast to the places. None means ones.
    weights: NDArray[Any] | None = None

    def adjoint(self, input_length: int) -> "Taps":
        outputs, slots = numpy.nonzero(self.places >= 0)
        order = numpy.argsort(self.places[outputs, slots], kind="stable")
        outputs, slots = outputs[order], slots[order]
        inputs = self.places[outputs, slots]
        ranks = numpy.arange(len(inputs)) - numpy.searchsorted(inputs, inputs)
        places = numpy.full((input_length, ranks.max(initial=0) + 1), -1)
        places[inputs, ranks] = outputs
        if self.weights is None:
            return Taps(places)
        weights = numpy.zeros(places.shape)
        weights[inputs, ranks] = numpy.broadcast_to(self.weights, self.places.shape)[outputs, slots]
        return Taps(places, weights)


def gathered(x: Array, axis: int, places: NDArray[Any]) -> Array:
    """What the taps read, as [before, outputs, taps, after]."""
    table = rows_along(x, axis)
    rows = clatch.gather_rows(table, from_values(places.flatten(), None, x.device))
    return rows.reshape(len(table), *places.shape, table.shape[2])


def resized(x: Array, like: Array, axis: int) -> Array:
    """From [before, outputs, after] back to the other axes of `like`."""
    return x.reshape(*like.shape[:axis], x.shape[1], *like.shape[axis + 1 :])


def weighted_sums(x: Array, all_taps: list[Taps]) -> Array:
    """The taps are those of the last axes. 16-bit floats are rounded once."""
    dtype, wide = x.dtype, clatch._dtypes.promote(x.dtype, clatch.float32)
    for axis, (places, weights) in enumerate(all_taps, x.ndim - len(all_taps)):
        windows = gathered(x, axis, places)
        if weights is None and places.shape[1] == 1:
            sums = windows[:, :, 0]
        elif dtype.kind not in "fc":
            raise NotImplementedError(f"Clatch does not interpolate or average {dtype}")
        elif weights is None:
            sums = clatch.sum(windows, axis=2, dtype=wide)
        else:
            factors = numpy.broadcast_to(weights, places.shape)[:, None].copy()
            sums = clatch.vecdot(from_values(factors, wide, x.device), windows.mT)
        x = resized(sums, x, axis)
    return x.astype(dtype, copy=False)


def adjoint_sums(gradient: Array, all_taps: list[Taps], shape: tuple[int, ...]) -> Array:
    lengths = shape[-len(all_taps) :]
    return weighted_sums(gradient, list(map(Taps.adjoint, all_taps, lengths)))


def largest(x: Array, all_taps: list[Taps]) -> tuple[Array, Array]:
    """The first of the largest values under the taps, and its place among the last axes."""
    sides = x.shape[-len(all_taps) :]
    counting = clatch.arange(math.prod(sides), device=x.device).reshape(sides)
    origins = clatch.broadcast_to(counting, x.shape)
    for axis, (places, _) in zip(range(x.ndim)[::-1], all_taps[::-1], strict=False):
        # Reading the first input twice changes nothing.
        first = places[numpy.arange(len(places)), (places >= 0).argmax(1)]
        places = numpy.where(places >= 0, places, first[:, None])
        windows = gathered(x, axis, places)
        chosen = clatch.argmax(windows, axis=2)[..., None]
        found = clatch.gather_rows(gathered(origins, axis, places).mT[..., None], chosen)
        origins = resized(found[..., 0, 0], x, axis)
        x = resized(clatch.max(windows, axis=2), x, axis)
    return x, origins
