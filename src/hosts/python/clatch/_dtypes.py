"""The types of elements."""

import builtins
from typing import Any, TypeAlias

import numpy

from clatch import _native

__all__ = [
    "DType",
    "bfloat16",
    "bool",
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

    def __init__(self, name: str, c_name: str, itemsize: int) -> None:
        self.name = name
        self.itemsize = itemsize
        #: As in NumPy: "b" for bool, "i" and "u" for integers, "f" for floats.
        self.kind = "f" if "float" in name else name[0]
        self._code = _native.dtypes[c_name]
        BY_CODE[self._code] = _BY_NAME[name] = self

    def __repr__(self) -> str:
        return f"clatch.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: Any) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> str:
        return self.name


bool = DType("bool", "bool", 1)
int8 = DType("int8", "i8", 1)
int16 = DType("int16", "i16", 2)
int32 = DType("int32", "i32", 4)
int64 = DType("int64", "i64", 8)
uint8 = DType("uint8", "u8", 1)
uint16 = DType("uint16", "u16", 2)
uint32 = DType("uint32", "u32", 4)
uint64 = DType("uint64", "u64", 8)
float16 = DType("float16", "f16", 2)
bfloat16 = DType("bfloat16", "bf16", 2)
float32 = DType("float32", "f32", 4)
float64 = DType("float64", "f64", 8)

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


def default_dtype(*scalars: float) -> DType:
    if any(isinstance(scalar, float | numpy.floating) for scalar in scalars):
        return float32
    return bool if all(isinstance(s, builtins.bool | numpy.bool) for s in scalars) else int64


def promote(first: DType, *others: DType) -> DType:
    for other in others:
        first = BY_CODE[_native.promote_types(first._code, other._code)]
    return first
