"""Runs the elementwise ops, and makes a function of each."""

import operator
from typing import Protocol, TypeVar

import numpy

from clatch import _native
from clatch._calls import as_tensor, device_of, produce
from clatch._devices import Device
from clatch._dtypes import BY_CODE, beside_complex_scalar, complex64, float32, promote
from clatch._exchange import from_values
from clatch._tensor import Operand, Tensor

_Function = TypeVar("_Function")
_COMPLEX = (complex, numpy.complexfloating)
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
    if any(isinstance(operand, _COMPLEX) for operand in operands):
        operands = _with_complex_tensors(name, operands, device)
    tensors: list[Tensor] = []
    inputs: list[_native.Tensor | float] = []
    for operand in operands:
        value = operand.item() if isinstance(operand, numpy.generic) else operand
        if isinstance(value, int | float):
            inputs.append(value)
        else:
            tensors.append(as_tensor(value, device))
            inputs.append(tensors[-1]._handle)
    if len(tensors) < len(inputs) and any(x._dtype.kind in "fc" for x in tensors):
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


def _with_complex_tensors(
    name: str, operands: tuple[Operand, ...], device: Device
) -> tuple[Operand, ...]:
    """The library takes a complex scalar only as a tensor."""
    values = operands[1:] if name == "where" else operands
    dtypes = [as_tensor(x, device).dtype for x in values if hasattr(x, "__dlpack__")]
    dtype = beside_complex_scalar(promote(*dtypes)) if dtypes else complex64
    return tuple(
        from_values(numpy.asarray(x), dtype, device) if isinstance(x, _COMPLEX) else x
        for x in operands
    )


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
    op = _native.ops[name]

    def function(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
        if out is None and type(x) is Tensor:
            return Tensor(x._device._call(_native.apply, op, (x._handle,)), x._device)
        return apply(name, (x,), out)

    return named(function, name, summary or f"{name}(x) of the array API, for each element.")


def binary(name: str, summary: str = "") -> Binary:
    op = _native.ops[name]

    def function(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
        if out is None and type(x1) is Tensor and type(x2) is Tensor:
            return Tensor(x1._device._call(_native.apply, op, (x1._handle, x2._handle)), x1._device)
        return apply(name, (x1, x2), out)

    return named(function, name, summary or f"{name}(x1, x2) of the array API, for each element.")
