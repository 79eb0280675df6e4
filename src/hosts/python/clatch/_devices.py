"""Devices, and the context that finds them."""

import atexit
import contextlib
import threading
import weakref
from collections.abc import Callable
from typing import Concatenate, NamedTuple, ParamSpec, TypeAlias, TypeVar

from clatch import _native, _system
from clatch._errors import Error, InvalidArgumentError, decode

__all__ = [
    "Counters",
    "Device",
    "configure",
    "default_device",
    "devices",
    "fallback_reason",
    "find_device",
]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Counters(NamedTuple):
    bytes_in_use: int
    bytes_pooled: int
    #: Ops that ran on the CPU because the device could not run them.
    fallback_ops: int
    kernel_launches: int
    programs_built: int
    programs_loaded: int


class Device:
    """A place for tensors. It runs the ops of all threads in the order of their calls."""

    def __init__(
        self,
        context: "Context",
        handle: "_native.Device",
        id: bytes,
        name: bytes,
        backend: bytes,
        memory_bytes: int,
        is_discrete: int,
    ) -> None:
        #: "cpu", or "opencl:0" and so on.
        self.id = decode(id)
        self.name = decode(name)
        #: "cpu" or "opencl".
        self.backend = decode(backend)
        self.memory_bytes = memory_bytes
        self._is_discrete = bool(is_discrete)
        self._context = context
        self._handle = handle
        # Held for each call on the stream, for all of a recording, and across a fork.
        self._lock = threading.RLock()
        self._stream: _native.Stream | None = None

    def __repr__(self) -> str:
        return f"<clatch.Device {self.id}: {self.name}>"

    def __str__(self) -> str:
        return self.id

    def __reduce__(self) -> tuple[Callable[[str], "Device"], tuple[str]]:
        return find_device, (self.id,)

    @property
    def counters(self) -> Counters:
        return Counters(*_native.counters(self._handle))

    def synchronize(self) -> None:
        """Waits for all ops that were called so far."""
        self._call(_native.synchronize)

    def trim(self) -> None:
        """Gives pooled memory back to the driver."""
        _native.trim(self._handle)

    @property
    def _is_recording(self) -> bool:
        """Whether this thread is recording on the device."""
        return _native.recordings.get(threading.get_ident()) is self

    def _check_no_other_records(self) -> None:
        """Work on another device would run once, now, and be missing from the graph."""
        recorded = _native.recordings.get(threading.get_ident(), self)
        if recorded is not self:
            raise InvalidArgumentError(
                f"the block is recording a graph on {recorded}, and cannot use {self}"
                f"{' of another search' if str(recorded) == self.id else ''}; give record() the "
                "device of the block's tensors, and of those that it makes"
            )

    def _call(
        self,
        function: "Callable[Concatenate[_native.Stream, _Arguments], _Result]",
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        if _native.recordings:
            self._check_no_other_records()
        with self._lock:
            if self._stream is None:
                self._stream = _native.create_stream(self._handle)
            return function(self._stream, *args, **kwargs)


DeviceLike: TypeAlias = Device | str | None


class Context:
    def __init__(self, device: str | None, cpu_threads: int, strict: bool) -> None:
        self.handle = _native.create_context(device, cpu_threads, strict)
        self.devices: dict[str, Device] = {}
        while description := _native.describe_device(self.handle, len(self.devices)):
            found = Device(self, *description)
            self.devices[found.id] = found
        self.default_device = self.devices[_native.find_device(self.handle, None)]
        self.host = self.devices["cpu"]

    def find(self, selector: str) -> Device:
        return self.devices[_native.find_device(self.handle, selector)]


_contexts_lock = threading.RLock()
_contexts: weakref.WeakSet[Context] = weakref.WeakSet()
_current: Context | None = None


def configure(*, device: str | None = None, cpu_threads: int = 0, strict: bool = False) -> None:
    """Searches for devices anew. Tensors that exist keep their old ones.

    `device` selects the default device, in place of CLATCH_DEVICE. With `cpu_threads` 0 there is
    one for each core. `strict` makes falling back to the CPU an error, as CLATCH_STRICT=1 does.
    """
    global _current
    with _contexts_lock:
        _current = Context(device, cpu_threads, strict)
        _contexts.add(_current)


def _context() -> Context:
    while _current is None:
        with _contexts_lock:
            if _current is None:
                configure()
    return _current


def devices() -> list[Device]:
    """The OpenCL devices, and last the CPU device."""
    return list(_context().devices.values())


def default_device() -> Device:
    """The device that CLATCH_DEVICE or `configure` chose."""
    return _context().default_device


def find_device(selector: DeviceLike) -> Device:
    """The device for "auto", "cpu", "gpu", "opencl", an id, an index or part of a name."""
    if isinstance(selector, Device):
        return selector
    if not isinstance(selector, str | None):
        raise TypeError(f"a device is a clatch.Device or a string such as 'gpu', not {selector!r}")
    return default_device() if selector is None else _context().find(selector)


def fallback_reason() -> str | None:
    """Why the automatic choice fell to the CPU and what to do about it, or None if it did not."""
    reason = _native.fallback_reason(_context().handle)
    return None if reason is None else decode(reason)


def _all_devices() -> list[Device]:
    with _contexts_lock:
        return [device for context in _contexts for device in context.devices.values()]


_held_for_fork = contextlib.ExitStack()


def _hold_for_fork() -> None:
    """A thread that is inside Clatch during a fork would leave its locks taken in the child."""
    _held_for_fork.enter_context(_contexts_lock)
    for device in _all_devices():
        _held_for_fork.enter_context(device._lock)


def _release_after_fork() -> None:
    _held_for_fork.pop_all().close()


_system.around_fork(_hold_for_fork, _release_after_fork)


@atexit.register
def _finish_work() -> None:
    """A driver may crash if the process ends while it compiles or runs a kernel."""
    for device in _all_devices():
        if device._stream is not None and device not in _native.recordings.values():
            with contextlib.suppress(Error):
                device.synchronize()
