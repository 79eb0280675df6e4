"""Clatch as an execution provider of ONNX Runtime."""

import threading
from pathlib import Path
from typing import Any

from clatch import _native, _system
from clatch._errors import NoDeviceError

__all__ = ["PROVIDER", "library_path", "register"]

PROVIDER = "ClatchExecutionProvider"

_lock = threading.Lock()
_is_registered = False


def library_path() -> str:
    """The provider's library, for hosts that register it themselves."""
    return str(_system.adapter_path(Path(_native.__file__).parent, "libclatch-onnxruntime"))


def register(options: Any = None, *, device: str | None = None) -> Any:
    """Adds the provider to ONNX Runtime's `SessionOptions`, or to new ones, and returns them.

    `device` is a selector, as for CLATCH_DEVICE. With no driver the options stay as they are, so
    the session runs on the CPU provider, unless `device` asks for an OpenCL device.
    """
    import onnxruntime

    global _is_registered
    with _lock:
        if not _is_registered:
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())
            _is_registered = True
    options = onnxruntime.SessionOptions() if options is None else options
    if offered := [each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER]:
        if device is None and (reason := offered[0].ep_metadata.get("no_default_device")):
            raise NoDeviceError(reason)
        options.add_provider_for_devices(offered, {} if device is None else {"device": device})
    elif (device or "").strip().lower() not in ("", "auto", "cpu"):
        raise NoDeviceError(f'Clatch offers no device, so there is none for "{device}"')
    return options
