"""Seeded random numbers, which are not for secrets."""

import operator
import secrets

import numpy

from clatch import _dtypes, _native
from clatch._calls import ShapeLike, allocate, as_shape, compute, enumerator
from clatch._devices import DeviceLike
from clatch._errors import InvalidArgumentError
from clatch._exchange import asarray
from clatch._searching import argsort
from clatch._tensor import Tensor

__all__ = ["Generator"]

_UNIFORM_BITS = 24
# Beside 63 random bits, such a span favours no number by more than 2^-23.
_WIDEST_SPAN = 2**40


class Generator:
    """A seed gives the same numbers on every device, but for the rounding of normal ones.

    `state` is a tensor of the seed and the number of the draw. Each launch of a graph draws anew.
    """

    def __init__(self, seed: int | None = None, *, device: DeviceLike = None) -> None:
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not 0 <= seed < 2**64:
            raise InvalidArgumentError(f"seed is {seed}, but must be from 0 to 2^64 - 1")
        self.state = asarray(numpy.array([seed, 0], "uint64").view("int64"), device=device)

    def _draw(self, distribution: str, shape: ShapeLike) -> Tensor:
        out = allocate(as_shape(shape), _dtypes.float32, self.state.device)
        return compute(
            _native.draw, out, self.state, distribution=enumerator("random", distribution)
        )

    def uniform(self, shape: ShapeLike = ()) -> Tensor:
        """float32 multiples of 2^-24, from 0 to below 1."""
        return self._draw("uniform", shape)

    def normal(self, shape: ShapeLike = ()) -> Tensor:
        """float32 numbers with mean 0 and variance 1."""
        return self._draw("normal", shape)

    def _bits(self, shape: ShapeLike) -> Tensor:
        """63 of them for each element."""
        high, middle, low = (
            (self.uniform(shape) * 2**_UNIFORM_BITS).astype(_dtypes.int64) for _ in range(3)
        )
        bits: Tensor = high << (63 - _UNIFORM_BITS) ^ middle << _UNIFORM_BITS ^ low
        return bits

    def integers(self, low: int, high: int, shape: ShapeLike = ()) -> Tensor:
        """int64 numbers from `low` to below `high`, which are at most 2^40 apart."""
        span = operator.index(high) - operator.index(low)
        if not 0 < span <= _WIDEST_SPAN:
            raise InvalidArgumentError(f"high - low is {span}, but must be from 1 to 2^40")
        return self._bits(shape) % span + low

    def permutation(self, count: int) -> Tensor:
        """The numbers below `count` in a random order."""
        return argsort(self._bits(count))
