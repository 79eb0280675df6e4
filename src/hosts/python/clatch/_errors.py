"""The exceptions that stand for Clatch's statuses."""

__all__ = [
    "BuildError",
    "DeviceError",
    "Error",
    "InvalidArgumentError",
    "NoDeviceError",
    "OutOfMemoryError",
    "UnsupportedError",
]


class Error(RuntimeError):
    """A failure of the C library, with its message."""


class InvalidArgumentError(Error, ValueError, TypeError):
    """A shape, type or option is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """This version or this device cannot do it."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has no room. Later calls can succeed."""


class NoDeviceError(Error, ValueError):
    """No device answers to the selector."""


class BuildError(Error):
    """The driver could not compile a kernel."""


class DeviceError(Error):
    """The driver or the device failed."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: UnsupportedError,
    3: OutOfMemoryError,
    4: NoDeviceError,
    5: BuildError,
    6: DeviceError,
}

# Tracebacks then show the names that programs use.
for _error in Error, *_BY_STATUS.values():
    _error.__module__ = "clatch"


def decode(text: bytes) -> str:
    """Drivers and paths need not keep to UTF-8."""
    return text.decode(errors="replace")


def for_status(status: int, message: bytes) -> Error:
    return _BY_STATUS.get(status, Error)(decode(message))
