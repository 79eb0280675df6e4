"""Where an op's random numbers come from: a generator now, or at each launch of a graph."""

import threading

import numpy
import torch

import clatch
from clatch._tensor import Tensor as Array
from clatch.torch._build import shim
from clatch.torch._devices import DEVICES

#: No op draws more often.
_DRAWS_OF_AN_OP = 4


class _Source(clatch.Generator):
    def __init__(self, state: Array) -> None:
        self.state = state


def _next_state(index: int, generator: torch.Generator | None, op_count: int) -> Array:
    taken = shim.take_draws(generator or shim.default_generator(index), op_count * _DRAWS_OF_AN_OP)
    return clatch.asarray(numpy.array(taken, "uint64").view("int64"), device=DEVICES[index])


class RecordedDraws:
    """A graph's ops count on from one state, so they draw what they would one by one."""

    def __init__(self, index: int) -> None:
        self._index, self._op_count = index, 0
        self._first = clatch.empty(2, dtype=clatch.int64, device=DEVICES[index])

    def __enter__(self) -> None:
        _thread.recorded = self

    def __exit__(self, *error: object) -> None:
        del _thread.recorded

    def next_state(self) -> Array:
        state = self._first.astype(clatch.int64)
        state[1] += self._op_count * _DRAWS_OF_AN_OP
        self._op_count += 1
        return state

    def prepare_launch(self) -> None:
        if self._op_count:
            self._first[...] = _next_state(self._index, None, self._op_count)


_thread = threading.local()


def source_for(x: torch.Tensor, generator: torch.Generator | None) -> clatch.Generator:
    recorded = getattr(_thread, "recorded", None)
    if recorded and generator:
        raise clatch.InvalidArgumentError("a graph draws only from the default generator")
    return _Source(recorded.next_state() if recorded else _next_state(x.get_device(), generator, 1))
