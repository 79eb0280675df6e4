"""Questions about types."""

import dataclasses

import numpy

from clatch import _dtypes
from clatch._dtypes import DType, DTypeLike, as_dtype, promote
from clatch._tensor import Tensor

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: "Tensor | DTypeLike") -> DType:
    return as_dtype(x.dtype if isinstance(x, Tensor | numpy.ndarray) else x)


def result_type(*arrays_and_dtypes: "Tensor | DTypeLike | complex") -> DType:
    """The promoted type, as in NumPy. A scalar counts only if it is of a higher kind."""
    given = [x.item() if isinstance(x, numpy.generic) else x for x in arrays_and_dtypes]
    typed = [_dtype_of(x) for x in given if not isinstance(x, int | float | complex)]
    if not typed:
        raise ValueError("result_type needs at least one tensor or type")
    dtype = promote(*typed)
    scalars = [x for x in given if isinstance(x, int | float | complex)]
    if any(isinstance(x, complex) for x in scalars):
        return _dtypes.beside_complex_scalar(dtype)
    if dtype.kind not in "fc" and any(isinstance(x, float) for x in scalars):
        return _dtypes.float64
    if dtype.kind == "b" and not all(isinstance(x, bool) for x in scalars):
        return _dtypes.int64
    return dtype


def can_cast(from_: "Tensor | DTypeLike", to: DTypeLike, /) -> bool:
    """Whether promotion leads from one type to the other."""
    return result_type(from_, to) is as_dtype(to)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether the type is of a kind, such as "integral" or "real floating"."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, DType):
        return kind == dtype
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is no kind of type; use one of {list(_KINDS)}")
    return as_dtype(dtype).kind in _KINDS[kind]


def finfo(type: "Tensor | DTypeLike", /) -> FloatInfo:
    """The limits of a float type, or of the parts of a complex one."""
    dtype = _dtypes.of_parts(_dtype_of(type))
    if dtype is _dtypes.bfloat16:
        largest = (2 - 2**-7) * 2**127
        return FloatInfo(16, 2**-7, largest, -largest, 2**-126, dtype)
    info = numpy.finfo(dtype.name)
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, largest, least, smallest_normal = limits
    return FloatInfo(info.bits, eps, largest, least, smallest_normal, dtype)


def iinfo(type: "Tensor | DTypeLike", /) -> IntegerInfo:
    """The limits of an integer type."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"{dtype} is no integer type")
    info = numpy.iinfo(dtype.name)
    return IntegerInfo(info.bits, info.max, info.min, dtype)
