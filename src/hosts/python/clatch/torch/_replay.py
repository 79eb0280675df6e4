"""Runs a traced function as a Clatch graph, once it has seen the same layouts twice."""

import collections
import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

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


class _Output(NamedTuple):
    #: The number of the parameter that holds it.
    parameter: int
    dtype: torch.dtype
    offset: int
    shape: torch.Size
    strides: tuple[int, ...]


def _span(x: Tensor) -> Tensor:
    """A parameter is contiguous, so it is all that lies between the first element and the last."""
    if x.is_contiguous():
        return x
    last = sum((length - 1) * stride for length, stride in zip(x.shape, x.stride(), strict=True))
    return x.as_strided((last + 1,), (1,))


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

    def __init__(self, function: GraphModule, inputs: list[Any], place: torch.device) -> None:
        self._function, self._place, self._device = function, place, DEVICES[place.index]
        self._draws = RecordedDraws(place.index)
        self._result_bytes: list[int] = []
        self._numbers: dict[int, int] = {}
        verdict = VERDICTS[self._device]
        with _recording(self._device) as self._graph, self._draws:
            checks_before = verdict.check_count
            stand_ins = [
                x.new_empty_strided(x.shape, x.stride()) if _has_memory(x) else x for x in inputs
            ]
            for x in filter(_has_memory, stand_ins):
                self._declare(_span(x))
            results, self._structure = tree_flatten(function(*stand_ins))
            self._outputs = [self._describe(x) if _has_memory(x) else x for x in results]
            self._has_checks = verdict.check_count > checks_before

    def _declare(self, x: Tensor) -> None:
        self._device._call(_native.graph_parameter, shim.handle(x))
        self._numbers[x.untyped_storage().data_ptr()] = len(self._numbers)

    def _describe(self, x: Tensor) -> _Output:
        x = x.resolve_conj().resolve_neg()
        storage = x.untyped_storage()
        if storage.data_ptr() not in self._numbers:
            self._declare(_all_bytes(x))
            self._result_bytes.append(storage.nbytes())
        number, offset = self._numbers[storage.data_ptr()], x.storage_offset() * x.itemsize
        return _Output(number, x.dtype, offset, x.shape, x.stride())

    def _output(self, output: Any, memory: list[Tensor]) -> Any:
        if not isinstance(output, _Output):
            return torch.empty_like(output) if isinstance(output, Tensor) else output
        holder = memory[output.parameter]
        start = (holder.storage_offset() * holder.itemsize + output.offset) // output.dtype.itemsize
        x = holder.new_empty(0, dtype=output.dtype)
        return x.set_(holder.untyped_storage(), start, output.shape, output.strides)

    def launch(self, inputs: list[Any]) -> Any:
        memory = [_span(x) for x in inputs if _has_memory(x)]
        memory += [
            torch.empty(n, dtype=torch.uint8, device=self._place) for n in self._result_bytes
        ]
        graph = self._graph._finished()
        with self._device._lock:
            try:
                _native.bind_graph(graph, tuple(map(shim.handle, memory)))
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


def _layout(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.dtype, value.device, value.shape, value.stride()
    return type(value), value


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
        self._recordings: collections.OrderedDict[Any, Any] = collections.OrderedDict()

    def _is_plain(self, x: Tensor) -> bool:
        return not (x.is_conj() or x.is_neg() or (self._uses_offsets and x.storage_offset()))

    def forward(self, *given: Any) -> Any:
        tensors = [x for x in given if isinstance(x, Tensor)]
        places = {x.device for x in tensors if not x.is_cpu}
        is_simple = all(isinstance(x, Tensor | int | float) for x in given)
        if not (is_simple and len(places) == 1 and all(map(self._is_plain, tensors))):
            return self._function(*given)
        key = tuple(map(_layout, given))
        is_known = key in self._recordings
        recording = self._recordings.setdefault(key, None)
        self._recordings.move_to_end(key)
        if len(self._recordings) > _KEPT_LAYOUTS:
            self._recordings.popitem(last=False)
        if not is_known or recording is False:
            return self._function(*given)
        place = places.pop()
        inputs = _uploaded(given, place)
        if recording is None:
            try:
                recording = self._recordings[key] = _Recording(self._function, inputs, place)
            except RuntimeError:
                # An op needs a value, or a tensor on the CPU.
                self._recordings[key] = False
                return self._function(*given)
        return recording.launch(inputs)
