"""Recording ops once and replaying them."""

import contextlib
from collections.abc import Iterator

from clatch import _native
from clatch._devices import Device, DeviceLike, find_device

__all__ = ["Graph", "record"]


class Graph:
    """Ops that were recorded and fused. `record` makes one."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._handle: _native.Graph | None = None

    def _finished(self) -> "_native.Graph":
        if self._handle is None:
            raise RuntimeError("the graph is still being recorded, or its recording failed")
        return self._handle

    def launch(self) -> None:
        """Runs the ops on what their tensors hold now."""
        with self.device._lock:
            _native.launch_graph(self._finished())

    @property
    def op_count(self) -> int:
        """How many ops are left after fusion."""
        return _native.graph_op_count(self._finished())


@contextlib.contextmanager
def record(device: DeviceLike = None) -> Iterator[Graph]:
    """Records the ops of a `with` block on the device, instead of running them.

    Tensors that ops make in the block are the graph's temporaries, so results must be written
    into tensors from outside. Other threads that use the device wait for the block to end.
    """
    device = find_device(device)
    graph = Graph(device)
    with device._lock:
        device._call(_native.begin_graph)
        completed = False
        try:
            device._is_recording = True
            yield graph
            completed = True
        finally:
            device._is_recording = False
            graph._handle = device._call(_native.end_graph, completed)
