"""The tensor class. Its methods lead to the package's functions."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import numpy
from numpy.typing import NDArray

import clatch
from clatch import _dtypes, _native
from clatch._devices import Device, DeviceLike
from clatch._dtypes import BY_CODE, DType, DTypeLike, as_dtype
from clatch._errors import Error, InvalidArgumentError
from clatch._indexing import is_array, select

__all__ = ["Tensor"]


class Array(Protocol):
    """A tensor, or an array of NumPy, PyTorch or any other library that has DLPack."""

    def __dlpack__(self) -> Any: ...


Operand: TypeAlias = "Array | complex | numpy.number[Any] | numpy.bool"
_Operator: TypeAlias = "Callable[[Tensor, Operand], Tensor]"

DLPACK_HOST = (1, 0)


def _is_operand(other: object) -> bool:
    # Sequences pass, to be refused by name. Otherwise `x == [1, 2]` would quietly be False.
    return hasattr(other, "__dlpack__") or isinstance(
        other, int | float | complex | numpy.generic | list | tuple
    )


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The plain, reflected and in-place operators for a function."""

    def plain(self: "Tensor", other: Operand, /) -> Any:
        return getattr(clatch, name)(self, other) if _is_operand(other) else NotImplemented

    def reflected(self: "Tensor", other: Operand, /) -> Any:
        return getattr(clatch, name)(other, self) if _is_operand(other) else NotImplemented

    def in_place(self: "Tensor", other: Operand, /) -> Any:
        return getattr(clatch, name)(self, other, out=self)

    return plain, reflected, in_place


class Tensor:
    """A typed, strided view of memory on one device. `asarray` and the like make one."""

    __slots__ = ("__weakref__", "_device", "_dtype", "_handle", "_shape", "_strides")
    # Above NumPy's scalars, so that `scalar * tensor` stays on the device. Below its arrays, or
    # `array += tensor` would leave the array as it was and bind its name to a new tensor.
    __array_priority__ = -1

    def __init__(self, handle: "_native.Tensor", device: Device) -> None:
        code, self._shape, self._strides = _native.layout(handle)
        self._dtype = BY_CODE[code]
        self._handle = handle
        self._device = device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def device(self) -> Device:
        return self._device

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def T(self) -> "Tensor":
        """A view with the axes in reverse order."""
        return clatch.permute_dims(self, tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> "Tensor":
        """A view with the last two axes swapped."""
        return clatch.matrix_transpose(self)

    @property
    def real(self) -> "Tensor":
        """A view of the real parts."""
        return self._part(0) if self._dtype.kind == "c" else self

    @property
    def imag(self) -> "Tensor":
        """A view of the imaginary parts of a complex tensor."""
        if self._dtype.kind != "c":
            raise TypeError(f"a tensor of {self._dtype} has no imaginary parts")
        return self._part(1)

    def _part(self, part: int) -> "Tensor":
        strides = tuple(2 * stride for stride in self._strides)
        return self._view(self._shape, strides, part, _dtypes.of_parts(self._dtype))

    def view(self, dtype: DTypeLike, /) -> "Tensor":
        """The same bytes as another type. With another size, the last axis changes its length."""
        old, new = self._dtype, as_dtype(dtype)
        ratio = Fraction(old.itemsize * new.block_length, old.block_length * new.itemsize)
        if ratio == 1:
            return self._view(self._shape, self._strides, 0, new)
        if not self._shape or (self._strides[-1] != 1 and self._shape[-1] > 1):
            raise InvalidArgumentError(f"to be seen as {new}, the last axis must be contiguous")
        pairs = zip(self._shape[:-1], self._strides, strict=False)
        sizes = [n * ratio for n in (self._shape[-1], *(step * (n > 1) for n, step in pairs))]
        if any(size % new.block_length for size in sizes):
            raise InvalidArgumentError(f"rows of {old} {self._shape} hold no whole number of {new}")
        length, *strides = map(int, sizes)
        return self._view((*self._shape[:-1], length), (*strides, 1), 0, new)

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> "Tensor":
        """A copy on that device, or the tensor itself if it is there."""
        if stream is not None:
            raise ValueError("stream must be None: each device has one, which Clatch keeps")
        return clatch.asarray(self, device=clatch.find_device(device))

    def astype(self, dtype: DTypeLike, /, *, copy: bool = True) -> "Tensor":
        return clatch.astype(self, dtype, copy=copy)

    def reshape(self, *shape: Any) -> "Tensor":
        return clatch.reshape(self, shape[0] if len(shape) == 1 else shape)

    def item(self) -> Any:
        """The only element, as a Python scalar."""
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self._shape} is not a single value")
        return self.__array__().item()

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def _view(
        self,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        start: int = 0,
        dtype: DType | None = None,
    ) -> "Tensor":
        dtype = dtype or self._dtype
        blocks, rest = divmod(0 if 0 in shape else start, dtype.block_length)
        if rest:
            raise InvalidArgumentError(f"the view would start inside a block of {dtype}")
        handle = _native.view(self._handle, dtype._code, shape, strides, blocks * dtype.itemsize)
        return Tensor(handle, self._device)

    def __getitem__(self, key: object, /) -> "Tensor":
        entries = key if isinstance(key, tuple) else (key,)
        if any(map(is_array, entries)):
            return clatch._gathering.Selection(self, entries).read()
        return self._view(*select(self._shape, self._strides, entries))

    def __setitem__(self, key: object, value: object, /) -> None:
        entries = key if isinstance(key, tuple) else (key,)
        if any(map(is_array, entries)):
            clatch._gathering.put(self, entries, value)
        else:
            clatch._creation.assign(self[key], value)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a tensor without axes has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(clatch.any(clatch.equal(self, value)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._shape or self._dtype.kind not in "iu":
            raise TypeError("only an integer tensor without axes can be an index")
        return int(self)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __repr__(self) -> str:
        try:
            values = numpy.array2string(self.__array__(), separator=", ", prefix="Tensor(")
        except Error:
            values = "<unreadable>"
        shows_all = "..." not in values and values != "<unreadable>" and self.size > 0
        shape = "" if shows_all else f", shape={self._shape}"
        return f"Tensor({values}{shape}, dtype={self._dtype}, device='{self._device}')"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """NumPy gets float32 for bfloat16 and the quantised types, which it lacks."""
        is_lacking = self._dtype is _dtypes.bfloat16 or self._dtype.kind == "q"
        if is_lacking or self._device.backend != "cpu":
            if copy is False:
                raise ValueError(f"NumPy cannot share {self._dtype} on {self._device}")
            host = self.to_device(self._device._context.host)
            return (host.astype(_dtypes.float32) if is_lacking else host).__array__(dtype)
        return numpy.asarray(numpy.from_dlpack(self, copy=False), dtype=dtype, copy=copy)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        is_shared = self._device.backend == "cpu"
        if stream is not None or dl_device not in (None, DLPACK_HOST):
            raise BufferError("Clatch exports to host memory only, and with no stream")
        if copy is False and not is_shared:
            raise BufferError(f"a tensor on {self._device} cannot be exported without a copy")
        if is_shared:
            # Refused during a recording, when the memory lacks the results of its ops.
            self._device.synchronize()
        if copy is None:
            # PyTorch aborts the process when it is handed a negative stride.
            copy = any(stride < 0 for stride in self._strides)
        source = self.astype(self._dtype) if copy and is_shared else self
        versioned = max_version is not None and max_version[0] >= 1
        return self._device._call(_native.to_dlpack, source._handle, versioned, bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        """The host, since a tensor of an OpenCL device is exported as a copy there."""
        return DLPACK_HOST

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        versions = clatch._inspection.VERSIONS
        if api_version not in (None, *versions):
            raise ValueError(f"api_version is {api_version!r}, but must be one of {versions}")
        return clatch

    def __reduce__(self) -> tuple[Any, ...]:
        if self._dtype.kind == "q":
            return Tensor.view, (self.view(_dtypes.uint8), self._dtype)
        return _restore, (self.__array__(), self._dtype, self._device)

    def __copy__(self) -> "Tensor":
        return self.astype(self._dtype)

    def __deepcopy__(self, memo: object) -> "Tensor":
        return self.__copy__()

    def __neg__(self) -> "Tensor":
        return clatch.negative(self)

    def __pos__(self) -> "Tensor":
        return clatch.positive(self)

    def __abs__(self) -> "Tensor":
        return clatch.abs(self)

    def __invert__(self) -> "Tensor":
        return clatch.bitwise_invert(self)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _operators("less")[0]
    __le__ = _operators("less_equal")[0]
    __gt__ = _operators("greater")[0]
    __ge__ = _operators("greater_equal")[0]
    __eq__ = _operators("equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("not_equal")[0]  # type: ignore[assignment]


def _restore(values: NDArray[Any], dtype: DType, device: Device) -> Tensor:
    return clatch.asarray(values, dtype=dtype, device=device, copy=True)
