"""Runs a traced function as a Clatch graph, once it has seen the same layouts twice."""

import collections
import contextlib
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.utils._pytree import tree_flatten, tree_unflatten

import clatch
from clatch import _native
from clatch.torch._build import shim
from clatch.torch._devices import DEVICES, VERDICTS
from clatch.torch._draws import RecordedDraws

_KEPT_LAYOUTS = 16
_UNSEEN = object()


class _Holder(NamedTuple):
    """An output that is all of a parameter's tensor."""

    parameter: int


class _View(NamedTuple):
    """An output in a parameter's memory."""

    parameter: int
    dtype: torch.dtype
    offset: int
    shape: torch.Size
    strides: tuple[int, ...]


def _reach(x: Tensor) -> int:
    return 1 + sum((length - 1) * step for length, step in zip(x.shape, x.stride(), strict=True))


def _handle(x: Tensor, span: tuple[int] | None) -> Any:
    """A parameter is contiguous, so it is all that lies between the first element and the last."""
    return shim.handle(x.as_strided(span, (1,)) if span else x)


def _all_bytes(x: Tensor) -> Tensor:
    return x.new_empty(0, dtype=torch.uint8).set_(x.untyped_storage())


def _has_memory(value: Any) -> bool:
    return isinstance(value, Tensor) and value.numel() > 0


@contextlib.contextmanager
def _recording(device: clatch.Device) -> Iterator[clatch.Graph]:
    with clatch.record(device) as graph:
        try:
            shim.allocate_for_recording(device._stream)
            yield graph
        finally:
            shim.allocate_for_recording(None)


class _Recording:
    """Its parameters are the inputs' memory, and then that of the results."""

    def __init__(self, function: GraphModule, given: tuple[Any, ...], place: torch.device) -> None:
        self._function, self._place, self._device = function, place, DEVICES[place.index]
        self._draws, inputs = RecordedDraws(place.index), _uploaded(given, place)
        self._uploads = any(x is not y for x, y in zip(inputs, given, strict=True))
        self._input_places = [at for at, x in enumerate(inputs) if _has_memory(x)]
        self._results: list[tuple[torch.Size, tuple[int, ...], torch.dtype]] = []
        self._spans: list[tuple[int] | None] = []
        self._numbers: dict[int, int] = {}
        verdict = VERDICTS[self._device]
        with _recording(self._device) as self._graph, self._draws:
            checks_before = verdict.check_count
            stand_ins = [
                x.new_empty_strided(x.shape, x.stride()) if _has_memory(x) else x for x in inputs
            ]
            for at in self._input_places:
                self._declare(stand_ins[at])
            results, self._structure = tree_flatten(function(*stand_ins))
            self._outputs = [self._describe(x) if _has_memory(x) else x for x in results]
            self._has_checks = verdict.check_count > checks_before

    def _declare(self, x: Tensor) -> None:
        self._spans.append(None if x.is_contiguous() else (_reach(x),))
        self._device._call(_native.graph_parameter, _handle(x, self._spans[-1]))
        self._numbers[x.untyped_storage().data_ptr()] = len(self._numbers)

    def _describe(self, x: Tensor) -> _Holder | _View:
        x = x.resolve_conj().resolve_neg()
        storage = x.untyped_storage()
        if storage.data_ptr() not in self._numbers:
            holder = x if _reach(x) * x.itemsize == storage.nbytes() else _all_bytes(x)
            self._declare(holder)
            self._results.append((holder.shape, holder.stride(), holder.dtype))
            if holder is x:
                return _Holder(self._numbers[storage.data_ptr()])
        number, offset = self._numbers[storage.data_ptr()], x.storage_offset() * x.itemsize
        return _View(number, x.dtype, offset, x.shape, x.stride())

    def _output(self, output: Any, memory: list[Tensor]) -> Any:
        if isinstance(output, _Holder):
            return memory[output.parameter]
        if not isinstance(output, _View):
            return torch.empty_like(output) if isinstance(output, Tensor) else output
        holder = memory[output.parameter]
        start = (holder.storage_offset() * holder.itemsize + output.offset) // output.dtype.itemsize
        x = holder.new_empty(0, dtype=output.dtype)
        return x.set_(holder.untyped_storage(), start, output.shape, output.strides)

    def launch(self, given: tuple[Any, ...]) -> Any:
        inputs = _uploaded(given, self._place) if self._uploads else given
        memory = [inputs[at] for at in self._input_places]
        memory += [
            torch.empty_strided(shape, strides, dtype=dtype, device=self._place)
            for shape, strides, dtype in self._results
        ]
        graph = self._graph._finished()
        with self._device._lock:
            try:
                _native.bind_graph(graph, tuple(map(_handle, memory, self._spans)))
            except clatch.InvalidArgumentError:
                # An input that is written overlaps another.
                return self._function(*inputs)
            try:
                self._draws.prepare_launch()
                self._graph.launch()
            finally:
                _native.bind_graph(graph, (None,) * len(memory))
            VERDICTS[self._device].is_pending |= self._has_checks
        return tree_unflatten([self._output(x, memory) for x in self._outputs], self._structure)


def _uploaded(given: tuple[Any, ...], place: torch.device) -> list[Any]:
    """An optimiser has a few numbers on the CPU for each weight, and they travel together."""
    inputs, numbers = list(given), collections.defaultdict(list)
    for at, x in enumerate(given):
        if isinstance(x, Tensor) and x.is_cpu:
            if x.dim():
                inputs[at] = x.to(place)
            else:
                numbers[x.dtype].append(at)
    for places in numbers.values():
        uploaded = torch.stack([given[at] for at in places]).to(place)
        for at, x in zip(places, uploaded.unbind(), strict=True):
            inputs[at] = x
    return inputs


class Replayer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: GraphModule) -> None:
        super().__init__()
        self._function = function
        self._uses_offsets = any("as_strided" in str(node.target) for node in function.graph.nodes)
        # After one call None, and after two the recording, or False if there can be none.
        self._recordings: dict[Any, Any] = {}

    def _layout(self, x: Any) -> Any:
        """None for what no graph takes."""
        if not isinstance(x, Tensor):
            return (type(x), x) if isinstance(x, int | float) else None
        if x.is_conj() or x.is_neg() or (self._uses_offsets and x.storage_offset()):
            return None
        return x.dtype, x.device, x.shape, x.stride()

    def _record(self, given: tuple[Any, ...], key: tuple[Any, ...]) -> _Recording | Literal[False]:
        places = {x.device for x in given if isinstance(x, Tensor) and not x.is_cpu}
        if None in key or len(places) != 1:
            return False
        try:
            return _Recording(self._function, given, places.pop())
        except RuntimeError:
            # An op needs a value, or a tensor on the CPU.
            return False

    def forward(self, *given: Any) -> Any:
        key = tuple(map(self._layout, given))
        # The last entry is the latest.
        recording = self._recordings.pop(key, _UNSEEN)
        if recording is None:
            recording = self._record(given, key)
        self._recordings[key] = None if recording is _UNSEEN else recording
        if len(self._recordings) > _KEPT_LAYOUTS:
            del self._recordings[next(iter(self._recordings))]
        if isinstance(recording, _Recording):
            return recording.launch(given)
        return self._function(*given)
