"""What all ops share: their tensors' device, their shapes and their output."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Concatenate, ParamSpec, SupportsIndex, TypeAlias

import clatch
from clatch import _native
from clatch._devices import Device, default_device
from clatch._dtypes import DType
from clatch._errors import InvalidArgumentError
from clatch._tensor import Tensor

_Arguments = ParamSpec("_Arguments")
Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = int | Sequence[int]


def as_shape(shape: ShapeLike) -> Shape:
    lengths: Iterable[SupportsIndex] = shape if isinstance(shape, Iterable) else (shape,)
    return tuple(map(operator.index, lengths))


def device_of(*operands: object) -> Device:
    for operand in operands:
        if isinstance(operand, Tensor):
            return operand._device
    return default_device()


def as_tensor(x: object, device: Device | None = None) -> Tensor:
    """Brings another library's array to the device. A tensor never moves unasked."""
    if isinstance(x, Tensor):
        return x
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"expected a tensor, not {type(x).__name__}; clatch.asarray makes one")
    return clatch.asarray(x, device=device)


def as_tensors(*arrays: object) -> list[Tensor]:
    device = device_of(*arrays)
    return [as_tensor(x, device) for x in arrays]


def optional_handle(x: object, device: Device) -> "_native.Tensor | None":
    return None if x is None else as_tensor(x, device)._handle


def allocate(shape: Shape, dtype: DType, device: Device) -> Tensor:
    return Tensor(device._call(_native.create, dtype._code, shape), device)


def checked_out(out: object) -> Tensor:
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a clatch.Tensor, not {type(out).__name__}")
    return out


def output(out: Tensor | None, shape: Shape, dtype: DType, device: Device) -> Tensor:
    if out is None:
        return allocate(shape, dtype, device)
    if checked_out(out)._shape != shape:
        raise InvalidArgumentError(f"out has shape {out._shape}, but the result has {shape}")
    return out


def ran_without_overlap(
    op: "Callable[Concatenate[_native.Stream, _native.Tensor, _Arguments], None]",
    out: Tensor,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> bool:
    """False, with nothing done, if Clatch refuses the op because `out` overlaps an input."""
    try:
        out._device._call(op, out._handle, *args, **kwargs)
    except InvalidArgumentError as error:
        if "overlaps" in str(error) and "overlaps itself" not in str(error):
            return False
        if "read-only" in str(error) and out._device._is_recording:
            raise InvalidArgumentError(
                f"{error}, as is any array that is imported while recording; import it before the "
                "block to write to it, or with copy=True for a temporary"
            ) from None
        raise
    return True


def write(
    op: "Callable[Concatenate[_native.Stream, _native.Tensor, _Arguments], None]",
    out: Tensor,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> Tensor:
    """Runs an op as if it read all its inputs first, as NumPy does."""
    if not ran_without_overlap(op, out, *args, **kwargs):
        apart = allocate(out._shape, out._dtype, out._device)
        out._device._call(op, apart._handle, *args, **kwargs)
        out._device._call(_native.copy, out._handle, apart._handle)
    return out


def produce(
    op: "Callable[Concatenate[_native.Stream, _native.Tensor, _Arguments], None]",
    out: Tensor | None,
    dtype: DType,
    device: Device,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> Tensor:
    """Writes to `out`, or else to a new tensor, whose shape the op works out."""
    if out is not None:
        return write(op, checked_out(out), *args, **kwargs)
    result = device._call(_native.create_result, dtype._code)
    device._call(op, result, *args, **kwargs)
    return Tensor(result, device)
