"""The types of elements."""

import builtins
from typing import Any, TypeAlias

import numpy

from clatch import _native

__all__ = [
    "DType",
    "bfloat16",
    "bool",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

BY_CODE: dict[int, "DType"] = {}
_BY_NAME: dict[str, "DType"] = {}


class DType:
    """A type of elements. It equals its name, and NumPy's type of that name."""

    def __init__(self, name: str, c_name: str, kind: str) -> None:
        self.name = name
        #: As in NumPy, "b", "i", "u", "f" or "c"; and "q" for a quantised type.
        self.kind = kind
        #: `itemsize` is the bytes of a block, which is one element unless the type is quantised.
        self._code, self.block_length, self.itemsize = _native.dtypes[c_name]
        BY_CODE[self._code] = _BY_NAME[name.lower()] = self

    def __repr__(self) -> str:
        return f"clatch.DType({self.name})" if self.kind == "q" else f"clatch.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: Any) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


bool = DType("bool", "bool", "b")
int8 = DType("int8", "i8", "i")
int16 = DType("int16", "i16", "i")
int32 = DType("int32", "i32", "i")
int64 = DType("int64", "i64", "i")
uint8 = DType("uint8", "u8", "u")
uint16 = DType("uint16", "u16", "u")
uint32 = DType("uint32", "u32", "u")
uint64 = DType("uint64", "u64", "u")
float16 = DType("float16", "f16", "f")
bfloat16 = DType("bfloat16", "bf16", "f")
float32 = DType("float32", "f32", "f")
float64 = DType("float64", "f64", "f")
complex64 = DType("complex64", "c64", "c")
complex128 = DType("complex128", "c128", "c")
QUANTISED = [DType(name, name, "q") for name, traits in _native.dtypes.items() if traits[1] > 1]

DTypeLike: TypeAlias = "DType | str | type | numpy.dtype[Any]"


def as_dtype(dtype: DTypeLike) -> DType:
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, str):
        name = dtype.strip().lower()
    elif isinstance(dtype, type | numpy.dtype):
        name = numpy.dtype(dtype).name
    else:
        name = repr(dtype)
    if name not in _BY_NAME:
        names = ", ".join(known.name for known in BY_CODE.values())
        raise TypeError(f"Clatch has no type {name}; it has {names}")
    return _BY_NAME[name]


def default_dtype(*scalars: complex) -> DType:
    if any(isinstance(scalar, complex | numpy.complexfloating) for scalar in scalars):
        return complex64
    if any(isinstance(scalar, float | numpy.floating) for scalar in scalars):
        return float32
    return bool if all(isinstance(s, builtins.bool | numpy.bool) for s in scalars) else int64


def promote(first: DType, *others: DType) -> DType:
    for other in others:
        if "q" in (first.kind, other.kind) and first is not other:
            raise TypeError(f"{first} and {other} do not promote; astype expands a quantised type")
        first = (
            first if first is other else BY_CODE[_native.promote_types(first._code, other._code)]
        )
    return first


def of_parts(dtype: DType) -> DType:
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def of_values(dtype: DType) -> DType:
    return float32 if dtype.kind == "q" else dtype


def beside_complex_scalar(dtype: DType) -> DType:
    return promote(dtype, complex64) if dtype.kind in "fc" else complex128
