"""What all ops share: their tensors' device, their shapes and their output."""

import functools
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


def write(
    op: "Callable[Concatenate[_native.Stream, _native.Tensor, _Arguments], None]",
    out: Tensor,
    /,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> Tensor:
    """Runs an op as if it read all its inputs first, as NumPy does."""
    try:
        out._device._call(op, out._handle, *args, **kwargs)
        return out
    except InvalidArgumentError as error:
        if "read-only" in str(error) and out._device._is_recording:
            raise InvalidArgumentError(
                f"{error}, as is any array that is imported while recording; import it before the "
                "block to write to it, or with copy=True for a temporary"
            ) from None
        if "overlaps" not in str(error) or "overlaps itself" in str(error):
            raise
    # A copy, since some ops read their output too.
    apart = out.astype(out._dtype)
    out._device._call(op, apart._handle, *args, **kwargs)
    out._device._call(_native.copy, out._handle, apart._handle)
    return out


def produce(
    op: "Callable[Concatenate[_native.Stream, _native.Tensor, _Arguments], None]",
    out: Tensor | None,
    dtype: DType,
    device: Device,
    /,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> Tensor:
    """Writes to `out`, or else to a new tensor, whose shape the op works out."""
    if out is not None:
        return write(op, checked_out(out), *args, **kwargs)
    result = _native.create_result(device._handle, dtype._code)
    device._call(op, result, *args, **kwargs)
    return Tensor(result, device)


def _handle_of(x: object, device: Device) -> "_native.Tensor | None":
    return None if x is None else as_tensor(x, device)._handle


def _with_handles(fields: dict[str, object], device: Device) -> dict[str, object]:
    return {
        name: _handle_of(value, device) if hasattr(value, "__dlpack__") else value
        for name, value in fields.items()
    }


def compute(
    op: "_native.Op", out: Tensor | DType | None, x: object, /, *others: object, **fields: object
) -> Tensor:
    """Runs an op on arrays. `out` may be a type for the result, whose default is that of `x`."""
    device = device_of(x, *others, out)
    x = as_tensor(x, device)
    handles = [_handle_of(other, device) for other in others]
    target, dtype = (None, out) if isinstance(out, DType) else (out, x._dtype)
    return produce(op, target, dtype, device, x._handle, *handles, **_with_handles(fields, device))


def produce_two(
    op: "_native.Op", dtypes: tuple[DType, DType], inputs: list[Tensor], **fields: object
) -> tuple[Tensor, Tensor]:
    device = inputs[0]._device
    first, second = (_native.create_result(device._handle, dtype._code) for dtype in dtypes)
    device._call(op, first, second, *(x._handle for x in inputs), **_with_handles(fields, device))
    return Tensor(first, device), Tensor(second, device)


def either(out: Tensor | None, dtype: DType) -> Tensor | DType:
    return dtype if out is None else checked_out(out)


def _among(name: str, value: str, numbers: dict[str, int]) -> int:
    number = numbers.get(str(value).strip().lower())
    if number is None:
        raise InvalidArgumentError(f"{name} is {value!r}, but must be one of {', '.join(numbers)}")
    return number


@functools.cache
def enumerator(name: str, value: str, family: str = "") -> int:
    """The number of CLATCH_FAMILY_VALUE. The family's default is the argument's name."""
    prefix = f"CLATCH_{(family or name).upper()}_"
    numbers = {
        constant.removeprefix(prefix).lower(): number
        for constant, number in _native.constants.items()
        if constant.startswith(prefix)
    }
    return _among(name, value, numbers)


def op_number(name: str, value: str | None) -> int:
    return 0 if value is None else _among(name, value, _native.ops)
