"""Several elementwise ops in one pass, written as a Python function."""

import inspect
import struct
from collections.abc import Callable
from typing import Any

from clatch import _native
from clatch._calls import as_tensor, device_of, produce
from clatch._dtypes import float32, promote
from clatch._tensor import Operand, Tensor

__all__ = ["Formula"]

_MOST_ARGUMENTS = 3


def _operators(name: str) -> tuple[Any, Any]:
    return lambda a, b: _Term(name, a, b), lambda a, b: _Term(name, b, a)


class _Term:
    """An argument, or an op on terms and numbers. Every op is a method, too."""

    def __init__(self, op: str = "", *arguments: "_Term | float") -> None:
        self.op, self.arguments = op, arguments

    def __getattr__(self, op: str) -> Callable[..., "_Term"]:
        if op not in _native.ops:
            raise AttributeError(f"{op} is no elementwise op")
        return lambda *others: _Term(op, self, *others)

    def __neg__(self) -> "_Term":
        return _Term("negative", self)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch; use condition.where(a, b)")

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("logical_and")
    __or__, __ror__ = _operators("logical_or")
    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")


class Formula:
    """Makes one kernel of a function, which it calls once with symbols for the arguments.

    Those have Python's arithmetic, `<`, `<=`, `>`, `>=`, `&` and `|`, and each elementwise op as a
    method. There may be up to 16 ops, 6 tensors and 8 numbers, counting those in the function.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        arguments = [_Term() for _ in inspect.signature(function).parameters]
        numbers: list[float] = []
        steps: list[_Term] = []

        def visit(value: _Term | float) -> None:
            if not isinstance(value, _Term):
                numbers.extend([] if repr(float(value)) in map(repr, numbers) else [float(value)])
            elif value.op and value not in steps:
                for argument in value.arguments:
                    visit(argument)
                steps.append(value)

        result = function(*arguments)
        visit(result if getattr(result, "op", "") else _Term("positive", result))
        values = [*arguments, *map(repr, numbers), *steps]

        def encode(step: _Term) -> bytes:
            if len(step.arguments) != (arity := _native.arity(_native.ops[step.op])):
                raise TypeError(f"{step.op} takes {arity} arguments, not {len(step.arguments)}")
            keys = [x if isinstance(x, _Term) else repr(float(x)) for x in step.arguments]
            places = [*map(values.index, keys), 0, 0][:_MOST_ARGUMENTS]
            return struct.pack("4i", _native.ops[step.op], *places)

        self._count, self._numbers = len(arguments), tuple(numbers)
        self._steps = b"".join(map(encode, steps))

    def __call__(self, *operands: Operand, out: Tensor | None = None) -> Tensor:
        """The result has the promoted type of the tensors of floats, or else float32."""
        if len(operands) != self._count:
            raise TypeError(f"the formula takes {self._count} arguments, not {len(operands)}")
        device = device_of(*operands, out)
        given = [x if isinstance(x, int | float) else as_tensor(x, device) for x in operands]
        floats = [x.dtype for x in given if isinstance(x, Tensor) and x.dtype.kind == "f"]
        inputs = tuple(x._handle if isinstance(x, Tensor) else x for x in given)
        dtype = promote(*floats) if floats else float32
        return produce(_native.formula, out, dtype, device, self._steps, inputs + self._numbers)
