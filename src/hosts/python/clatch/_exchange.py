"""Tensors from other libraries, types and devices."""

from typing import Any

import numpy
from numpy.typing import NDArray

from clatch import _dtypes, _native
from clatch._calls import allocate, as_tensor, write
from clatch._devices import Device, DeviceLike, find_device
from clatch._dtypes import DType, DTypeLike, as_dtype
from clatch._errors import InvalidArgumentError
from clatch._tensor import DLPACK_HOST, Array, Tensor

__all__ = ["asarray", "astype", "from_dlpack"]

_DLPACK_VERSION = (1, 0)


def _capsule_of(x: Any, copy: bool | None) -> object:
    if type(x).__name__ == "PyCapsule":
        return x
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"{type(x).__name__} has no __dlpack__; clatch.asarray may take it")
    if hasattr(x, "is_neg") and x.is_neg():
        raise BufferError("PyTorch would export this tensor with the wrong sign; use resolve_neg()")
    try:
        return x.__dlpack__(
            max_version=_DLPACK_VERSION,
            dl_device=DLPACK_HOST,
            copy=False if copy is False else None,
        )
    except TypeError:
        # A producer from before version 1.
        return x.__dlpack__()


def _import(capsule: object, device: Device, read_only: bool = False) -> Tensor:
    return Tensor(device._call(_native.from_dlpack, capsule, read_only), device)


def _borrow(x: object, device: Device, copy: bool | None) -> Tensor:
    """Another library's memory as a tensor of the CPU device, on its way to `device`."""
    device._check_no_other_records()
    if device._is_recording and device.backend != "cpu":
        raise InvalidArgumentError(
            f"an array cannot be uploaded while {device} is recording; do that before the block"
        )
    # Nothing tells whether a write is meant to last from one launch to the next.
    read_only = device._is_recording and copy is not False
    return _import(_capsule_of(x, copy), device._context.host, read_only)


def _move(x: Tensor, device: Device) -> Tensor:
    if x.dtype.kind == "q":
        return _move(x.view(_dtypes.uint8), device).view(x.dtype)
    return _import(_capsule_of(x, False if x.device.backend == "cpu" else None), device)


def _cast(x: Tensor, dtype: DType) -> Tensor:
    if {x.dtype.kind, dtype.kind} & {"q"} and {x.dtype, dtype} & {_dtypes.float64}:
        x = _cast(x, _dtypes.float32)
    return write(_native.copy, allocate(x.shape, dtype, x.device), x._handle)


def _convert(x: Tensor, dtype: DType, device: Device, copy: bool | None) -> Tensor:
    shares = x.device is device or x.device.backend == device.backend == "cpu"
    if copy is False and not (shares and dtype is x.dtype):
        raise ValueError(
            f"{x.dtype} on {x.device} cannot become {dtype} on {device} without a copy"
        )
    # A cast runs on the host where it can, which needs no kernel.
    if x.device is not device and x.device.backend != "cpu":
        x = _move(x, device._context.host)
    if dtype is not x.dtype or (copy and shares):
        x = _cast(x, dtype)
    return x if x.device is device else _move(x, device)


def from_values(values: NDArray[Any], dtype: "DTypeLike | None", device: DeviceLike) -> Tensor:
    """A tensor from an array that nobody else has. In a graph, each launch starts from it anew."""
    device = find_device(device)
    if not device._is_recording:
        return asarray(values, dtype=dtype, device=device)
    dtype = as_dtype(values.dtype if dtype is None else dtype)
    # The device's own stream is recording, so the values get there on others.
    host, upload = (_native.create_stream(to._handle) for to in (device._context.host, device))
    cast = _native.create(host, dtype._code, values.shape)
    _native.copy(host, cast, _native.from_dlpack(host, _capsule_of(values, None), True))
    constant = _native.from_dlpack(upload, _native.to_dlpack(host, cast, True, False), True)
    _native.synchronize(upload)
    return _cast(Tensor(constant, device), dtype)


def _holds_python_scalars(obj: object) -> bool:
    while isinstance(obj, list | tuple | range) and obj:
        obj = obj[0]
    return isinstance(obj, int | float | complex | list | tuple) and not isinstance(
        obj, numpy.generic
    )


def _through_numpy(obj: object, dtype: DType | None, copy: bool | None) -> NDArray[Any]:
    """An array that DLPack can describe."""
    is_python = _holds_python_scalars(obj)
    wanted = dtype.name if is_python and dtype is not None and dtype.kind in "biu" else None
    array = numpy.asarray(obj, dtype=wanted, copy=False if copy is False else None)
    if is_python and array.dtype == object and dtype is not None:
        array = numpy.asarray(obj, dtype=numpy.complex128 if dtype.kind == "c" else numpy.float64)
    as_dtype(array.dtype)
    whole_strides = all(stride % array.itemsize == 0 for stride in array.strides)
    if array.dtype.isnative and array.flags.aligned and whole_strides:
        return array
    if copy is False:
        raise ValueError("the array is unaligned or has another byte order, so it must be copied")
    return array.astype(array.dtype.name)


def asarray(
    obj: object,
    /,
    *,
    dtype: "DTypeLike | None" = None,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from an array, a scalar or nested lists. Python's floats have 32 bits.

    On the CPU device it shares the array's memory, unless `copy` is true or the type changes.
    """
    dtype = None if dtype is None else as_dtype(dtype)
    device = obj.device if isinstance(obj, Tensor) and device is None else find_device(device)
    if not isinstance(obj, Tensor):
        if isinstance(obj, numpy.ndarray) or not hasattr(obj, "__dlpack__"):
            is_python = _holds_python_scalars(obj)
            is_fresh = isinstance(obj, int | float | complex | list | tuple | range | numpy.generic)
            obj = array = _through_numpy(obj, dtype, copy)
            if dtype is None and is_python and array.dtype.kind in "fc":
                dtype = _dtypes.float32 if array.dtype.kind == "f" else _dtypes.complex64
            if is_fresh:
                return from_values(array, dtype, device)
        obj = _borrow(obj, device, copy)
    return _convert(obj, dtype or obj.dtype, device, copy)


def from_dlpack(x: object, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor from an object with `__dlpack__`, or from a capsule.

    Without `device` it stays where it is: host memory goes to the CPU device, which shares it
    unless `copy` is true.
    """
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)
    device = find_device("cpu" if device is None else device)
    if copy is False and device.backend != "cpu":
        raise BufferError(f"host memory cannot reach {device} without a copy")
    if isinstance(x, numpy.ndarray):
        return asarray(x, device=device, copy=copy)
    return asarray(_borrow(x, device, copy), device=device, copy=copy)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> Tensor:
    """A cast. From floats to integers it cuts toward zero and saturates, and NaN gives 0."""
    return asarray(as_tensor(x), dtype=as_dtype(dtype), device=device, copy=copy or None)
