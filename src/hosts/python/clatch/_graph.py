"""Recording ops once and replaying them."""

from contextlib import AbstractContextManager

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
        self.device._call(lambda _: _native.launch_graph(self._finished()))

    @property
    def op_count(self) -> int:
        """How many ops are left after fusion."""
        return _native.graph_op_count(self._finished())


def record(device: DeviceLike = None) -> AbstractContextManager[Graph]:
    """Records the ops of a `with` block on the device, instead of running them.

    Tensors made in the block are the graph's temporaries, so results must be written into tensors
    from outside. Other devices cannot be used in the block, and other threads that use this one
    wait for it to end.
    """
    device = find_device(device)
    stream = device._call(lambda stream: stream)
    return _native.Recording(Graph(device), device, device._lock, stream)
