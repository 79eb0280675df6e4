"""Clatch as an execution provider of ONNX Runtime."""

import threading
from pathlib import Path
from typing import Any

from clatch import _native, _system
from clatch._errors import NoDeviceError

__all__ = ["PROVIDER", "bind_output", "library_path", "register", "session", "to_device"]

PROVIDER = "ClatchExecutionProvider"

# A session entry that says which `device` the options were registered with.
_REGISTERED_ENTRY = "clatch.registered_device"

_lock = threading.Lock()
_is_registered = False


def library_path() -> str:
    """The provider's library, for hosts that register it themselves."""
    return str(_system.adapter_path(Path(_native.__file__).parent, "libclatch-onnxruntime"))


def _offered_devices() -> list[Any]:
    import onnxruntime

    global _is_registered
    with _lock:
        if not _is_registered:
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())
            _is_registered = True
    return [each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER]


def register(options: Any = None, *, device: str | None = None) -> Any:
    """Adds the provider to ONNX Runtime's `SessionOptions`, or to new ones, and returns them.

    `device` is a selector, as for CLATCH_DEVICE. With no driver the options stay as they are, so
    the session runs on the CPU provider, unless `device` asks for an OpenCL device.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions() if options is None else options
    if offered := _offered_devices():
        if device is None and (reason := offered[0].ep_metadata.get("no_default_device")):
            raise NoDeviceError(reason)
        options.add_provider_for_devices(offered, {} if device is None else {"device": device})
        options.add_session_config_entry(_REGISTERED_ENTRY, repr(device))
    elif (device or "").strip().lower() not in ("", "auto", "cpu"):
        raise NoDeviceError(f'Clatch offers no device, so there is none for "{device}"')
    return options


def _registered_device(options: Any) -> str | None:
    try:
        return None if options is None else options.get_session_config_entry(_REGISTERED_ENTRY)
    except RuntimeError:
        return None


def session(model: Any, options: Any = None, *, device: str | None = None) -> Any:
    """An `InferenceSession` that runs a model, given as a path or as bytes, on Clatch.

    It does `register`, unless the options have been through that. A failure of the provider is
    then an exception, where ONNX Runtime by itself would go on with the CPU provider.
    """
    import onnxruntime

    registered = _registered_device(options)
    if registered is None:
        options = register(options, device=device)
    elif device is not None and repr(device) != registered:
        raise ValueError(f"the options are for device={registered}, so {device!r} needs new ones")
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def to_device(array: Any) -> Any:
    """An `OrtValue` with a copy of a NumPy array, on the device or, with no driver, on the CPU."""
    import numpy
    import onnxruntime

    # ONNX Runtime would share a value on the CPU with the array, and it takes only packed ones.
    if offered := _offered_devices():
        packed = numpy.asarray(array, order="C")
        return onnxruntime.OrtValue.ortvalue_from_numpy(
            packed, "gpu", 0, offered[0].device.vendor_id
        )
    return onnxruntime.OrtValue.ortvalue_from_numpy(numpy.array(array, order="C"))


def bind_output(binding: Any, name: str) -> None:
    """Has the next run of an `IOBinding` leave an output of any shape where `to_device` would."""
    import onnxruntime

    binding.bind_output(name)
    # That method cannot name a vendor, and its "gpu" is other providers' memory.
    if offered := _offered_devices():
        place = onnxruntime.OrtDevice.make("gpu", 0, offered[0].device.vendor_id)
        binding._iobinding.bind_output(name, place._get_c_device())
