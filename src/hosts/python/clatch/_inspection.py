"""What the standard lets a program ask about the namespace."""

from clatch import _devices, _dtypes, _native
from clatch._devices import Device, DeviceLike
from clatch._dtypes import DType
from clatch._promotion import isdtype

__all__ = ["__array_namespace_info__"]

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Info:
    """Every device has every type, since an op that it cannot run falls back to the CPU."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _native.constants["CLATCH_MAX_RANK"],
        }

    def default_device(self) -> Device:
        return _devices.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_devices.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        _devices.find_device(device)
        return {
            "real floating": _dtypes.float32,
            "complex floating": _dtypes.complex64,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard, so without the floats of 16 bits."""
        _devices.find_device(device)
        return {
            dtype.name: dtype
            for dtype in _dtypes.BY_CODE.values()
            if isdtype(dtype, ("bool", "numeric") if kind is None else kind)
            and dtype not in (_dtypes.float16, _dtypes.bfloat16)
        }


def __array_namespace_info__() -> Info:
    return Info()
