"""Runs the elementwise ops, and makes a function of each."""

import operator
from typing import Protocol, TypeVar

import numpy

from clatch import _native
from clatch._calls import as_tensor, device_of, produce
from clatch._dtypes import BY_CODE, float32
from clatch._tensor import Operand, Tensor

_Function = TypeVar("_Function")
_COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


class Unary(Protocol):
    def __call__(self, x: Operand, /, *, out: Tensor | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor: ...


def apply(name: str, operands: tuple[Operand, ...], out: Tensor | None) -> Tensor:
    device = device_of(*operands, out)
    tensors: list[Tensor] = []
    inputs: list[_native.Tensor | float] = []
    for operand in operands:
        value = operand.item() if isinstance(operand, numpy.generic) else operand
        if isinstance(value, int | float):
            inputs.append(value)
        else:
            tensors.append(as_tensor(value, device))
            inputs.append(tensors[-1]._handle)
    if len(tensors) < len(inputs) and any(x._dtype.kind == "f" for x in tensors):
        inputs = [_within_64_bits(value) for value in inputs]
    elif name in _COMPARISONS and (answer := _foregone(name, inputs, tensors)) is not None:
        name = "equal" if answer else "not_equal"
        inputs = [tensors[0]._handle if tensors else 0 for _ in inputs]

    op = _native.ops[name]
    dtype = BY_CODE[_native.result_type(op, tuple(inputs))] if out is None else float32
    values = inputs[1:] if name == "where" else inputs
    if dtype.kind == "f" and all(isinstance(value, int | float) for value in values):
        dtype = float32
    return produce(_native.elementwise, out, dtype, device, op, tuple(inputs))


def _foregone(
    name: str, inputs: "list[_native.Tensor | float]", tensors: list[Tensor]
) -> bool | None:
    """The answer of a comparison of integers, if no element's value can change it."""
    integers = [value for value in inputs if isinstance(value, int)]
    if not integers or len(integers) + len(tensors) < len(inputs):
        return None
    if tensors:
        dtype = tensors[0]._dtype
        limits = numpy.iinfo("uint8" if dtype.kind == "b" else dtype.name)
        if limits.min <= integers[0] <= limits.max:
            return None
    return bool(_COMPARISONS[name](*(value if isinstance(value, int) else 0 for value in inputs)))


def _within_64_bits(value: "_native.Tensor | float") -> "_native.Tensor | float":
    return float(value) if isinstance(value, int) and value.bit_length() > 63 else value


def named(function: _Function, name: str, summary: str) -> _Function:
    names = {"__name__": name, "__qualname__": name, "__module__": "clatch", "__doc__": summary}
    for attribute, value in names.items():
        setattr(function, attribute, value)
    return function


def unary(name: str, summary: str = "") -> Unary:
    def function(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
        return apply(name, (x,), out)

    return named(function, name, summary or f"{name}(x) of the array API, for each element.")


def binary(name: str, summary: str = "") -> Binary:
    def function(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
        return apply(name, (x1, x2), out)

    return named(function, name, summary or f"{name}(x1, x2) of the array API, for each element.")
