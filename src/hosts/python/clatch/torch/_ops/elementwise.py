"""Clatch's elementwise ops, with PyTorch's promotion."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy
import torch
from torch import Tensor

from clatch import Formula, _native
from clatch._exchange import from_values
from clatch.torch._build import shim
from clatch.torch._calculate import FLOATS, calculate, run_elementwise
from clatch.torch._devices import DEVICES, HALVES, LIKE_INPUT, dtype_of, widened
from clatch.torch._registry import Function, deliver, direct

_REAL_NUMBERS = {bool, int, float}
#: Those of the arithmetic and of the result.
_Types: TypeAlias = tuple[torch.dtype, torch.dtype]
#: It takes the promoted type.
_Rule: TypeAlias = Callable[[torch.dtype], _Types]


def as_float(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point or dtype.is_complex else torch.get_default_dtype()


def _same(dtype: torch.dtype) -> _Types:
    return dtype, dtype


def _real(dtype: torch.dtype) -> _Types:
    return _same(as_float(dtype))


def _test(dtype: torch.dtype) -> _Types:
    return dtype, torch.bool


def _length(dtype: torch.dtype) -> _Types:
    return dtype, dtype.to_real()


def _number(x: Any) -> Any:
    """PyTorch lets a CPU tensor without axes stand for a number."""
    return x.item() if isinstance(x, Tensor) and x.is_cpu and x.dim() == 0 else x


def _in_type(value: Any, dtype: torch.dtype, index: int) -> Any:
    if isinstance(value, complex):
        return from_values(numpy.asarray(value), dtype_of(dtype), DEVICES[index])._handle
    if dtype.is_floating_point or dtype.is_complex:
        return float(value)
    if dtype is torch.bool:
        return bool(value)
    limits = torch.iinfo(dtype)
    return (int(value) - limits.min) % 2**limits.bits + limits.min


def apply(
    name: str,
    operands: tuple[Any, ...],
    types: _Types,
    out: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """`mask` is the condition of a `where`."""
    common, dtype = types
    operands = tuple(map(_number, operands))
    tensors = [x for x in (*operands, mask) if isinstance(x, Tensor)]
    like = max(tensors, key=Tensor.numel)
    # Arithmetic on 16-bit floats is in f32 anyway, but a number would take their type.
    widens = common is torch.float32 and any(x.dtype is common for x in tensors)
    inputs = [] if mask is None else [shim.handle(mask)]
    for x in operands:
        if not isinstance(x, Tensor):
            inputs.append(_in_type(x, common, like.get_device()))
        elif x.dtype is common or (widens and x.dtype in HALVES):
            inputs.append(shim.handle(x))
        else:
            inputs.append(shim.handle(x.to(common)))
    return run_elementwise(_native.elementwise, like, dtype, out, _native.ops[name], tuple(inputs))


def _unary(name: str, rule: _Rule) -> Function:
    op = _native.ops[name]

    def run(x: Tensor, *, out: Tensor | None = None) -> Tensor:
        if out is None and x.dtype in FLOATS:
            index = x.get_device()
            inputs = (shim.handle(x),)
            return shim.adopt(DEVICES[index]._call(_native.apply, op, inputs, LIKE_INPUT), index)
        return apply(name, (x,), rule(x.dtype), out)

    return run


def _binary(name: str, rule: _Rule) -> Function:
    op = _native.ops[name]

    def run(a: Any, b: Any, *, out: Tensor | None = None) -> Tensor:
        is_plain = isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype is b.dtype
        if is_plain and a.dtype in FLOATS and not (a.is_cpu or b.is_cpu):
            index, inputs = a.get_device(), (shim.handle(a), shim.handle(b))
            if out is None:
                return shim.adopt(
                    DEVICES[index]._call(_native.apply, op, inputs, LIKE_INPUT), index
                )
            if out is a:
                return run_elementwise(
                    _native.elementwise, out, rule(out.dtype)[1], out, op, inputs
                )
        return apply(name, (a, b), rule(torch.result_type(a, b)), out)

    return run


def _register(make: Callable[[str, _Rule], Function], rule: _Rule, rows: str) -> None:
    """A row is Clatch's name, and after colons PyTorch's names if they differ."""
    for row in rows.split():
        name, *theirs = row.split(":")
        direct(" ".join(theirs) or name)(make(name, rule))


_register(
    _unary,
    _real,
    """acos acosh asin asinh atan atanh cos cosh erf exp expm1 log log10 log1p log2 reciprocal
    rsqrt sigmoid silu sin sinh sqrt tan tanh""",
)
_register(
    _unary,
    _same,
    "bitwise_invert:bitwise_not ceil conj:_conj_physical floor negative:neg relu round trunc",
)
direct("conj_physical.out")(lambda x, *, out: deliver(out, torch._conj_physical(x)))
_register(_unary, _length, "abs")
_register(_unary, _test, "isinf isnan logical_not signbit")
_register(_binary, _real, "atan2 copysign:copysign.Tensor hypot logaddexp nextafter")
_register(
    _binary,
    _same,
    """bitwise_and:bitwise_and.Tensor bitwise_or:bitwise_or.Tensor bitwise_xor:bitwise_xor.Tensor
    bitwise_left_shift:bitwise_left_shift.Tensor:__lshift__.Tensor:__lshift__.Scalar
    bitwise_right_shift:bitwise_right_shift.Tensor:__rshift__.Tensor:__rshift__.Scalar
    floor_divide maximum minimum pow:pow.Tensor_Tensor:pow.Scalar
    remainder:remainder.Tensor:remainder.Scalar_Tensor""",
)
_register(
    _binary,
    _test,
    """equal:eq.Tensor:eq.Scalar not_equal:ne.Tensor:ne.Scalar less:lt.Tensor:lt.Scalar
    less_equal:le.Tensor:le.Scalar greater:gt.Tensor:gt.Scalar greater_equal:ge.Tensor:ge.Scalar
    logical_and logical_or logical_xor""",
)
_add, _subtract, _multiply = (_binary(name, _same) for name in ("add", "subtract", "multiply"))
_divide = _binary("divide", _real)
_scaled_sum = Formula(lambda a, b, alpha: a + b * alpha)
_cube = Formula(lambda x: x * x * x)
_gelus = {"none": _unary("gelu", _same), "tanh": _unary("gelu_tanh", _same)}


def _is_scaling(x: Any, number: Any) -> bool:
    """Then clatch_scale serves, which like PyTorch does not round the number to 16 bits."""
    return type(number) in _REAL_NUMBERS and isinstance(x, Tensor) and x.dtype in FLOATS


def _scale(x: Tensor, factor: float, bias: float, out: Tensor | None) -> Tensor:
    return run_elementwise(_native.scale, x, x.dtype, out, shim.handle(x), factor=factor, bias=bias)


def _numbers_last(a: Any, b: Any) -> tuple[Any, Any]:
    return (b, a) if not isinstance(a, Tensor) or a.is_cpu else (a, b)


@direct("mul.Tensor")
def multiply(a: Any, b: Any, *, out: Tensor | None = None) -> Tensor:
    if _is_scaling(a, b):
        return _scale(a, b, -0.0, out)
    a, b = _numbers_last(a, b)
    if _is_scaling(a, number := _number(b)) and (number is b or a.dim()):
        return _scale(a, number, -0.0, out)
    return _multiply(a, b, out=out)


@direct("add.Tensor")
def add(a: Any, b: Any, *, alpha: Any = 1, out: Tensor | None = None) -> Tensor:
    if _is_scaling(a, b):
        return _scale(a, 1, alpha * b, out)
    if alpha == 1:
        return _add(a, b, out=out)
    dtype = torch.result_type(a, b)
    if _is_scaling(a, alpha) and _is_scaling(b, alpha) and not (a.is_cpu or b.is_cpu):
        return calculate(_scaled_sum, dtype, a, b, alpha, out=out)
    if isinstance(alpha, float) and dtype is not as_float(dtype):
        raise RuntimeError("For integral input tensors, alpha must not be a floating point number")
    wide = widened(dtype)
    term = (b.to(wide) if isinstance(b, Tensor) else b) * alpha
    return apply("add", (a, term), (wide, dtype), out)


@direct("sub.Tensor")
def _sub(a: Any, b: Any, *, alpha: Any = 1, out: Tensor | None = None) -> Tensor:
    if torch.bool in (getattr(a, "dtype", None), getattr(b, "dtype", None)):
        raise RuntimeError("Subtraction, the `-` operator, with a bool tensor is not supported")
    if _is_scaling(b, a) and alpha == 1:
        return _scale(b, -1, a, out)
    if alpha == 1 and not _is_scaling(a, b):
        return _subtract(a, b, out=out)
    return add(a, b, alpha=-alpha, out=out)


direct("rsub.Tensor")(lambda a, b, **options: _sub(b, a, **options))


@direct("div.Tensor div.Tensor_mode")
def _div(a: Any, b: Any, *, rounding_mode: str | None = None, out: Tensor | None = None) -> Tensor:
    if rounding_mode == "floor":
        return torch.floor_divide(a, b)
    if rounding_mode == "trunc":
        if (dtype := torch.result_type(a, b)) is as_float(dtype):
            return _divide(a, b).trunc_()
        is_rounded_away = (torch.remainder(a, b) != 0) & ((a < 0) != (b < 0))
        return torch.floor_divide(a, b) + is_rounded_away
    if rounding_mode is not None:
        raise RuntimeError(f"rounding_mode is {rounding_mode!r}, not None, 'trunc' or 'floor'")
    if _is_scaling(a, number := _number(b)) and a.dtype in HALVES and (number is b or a.dim()):
        return _scale(a, 1 / number if number else math.copysign(math.inf, number), -0.0, out)
    return _divide(a, b, out=out)


_POWERS = {2: "square", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}


@direct("pow.Tensor_Scalar")
def _pow(x: Tensor, exponent: Any, *, out: Tensor | None = None) -> Tensor:
    dtype = torch.result_type(x, exponent)
    if dtype is not as_float(dtype) and exponent < 0:
        raise RuntimeError("Integers to negative integer powers are not allowed.")
    if exponent == 3 and dtype in FLOATS:
        return calculate(_cube, dtype, x, out=out)
    if exponent in _POWERS:
        return apply(_POWERS[exponent], (x,), _same(dtype), out)
    return apply("pow", (x, exponent), (widened(dtype), dtype), out)


@direct("gelu")
def _gelu(x: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    if approximate not in _gelus:
        raise RuntimeError("approximate argument must be either none or tanh.")
    return _gelus[approximate](x, out=out)


@direct("clamp clamp.Tensor clamp_min clamp_min.Tensor")
def _clamp(x: Tensor, low: Any = None, high: Any = None, *, out: Tensor | None = None) -> Tensor:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        raise RuntimeError("torch.clamp: At least one of 'min' or 'max' must not be None")
    dtype = torch.promote_types(*(torch.result_type(x, bounds[at]) for at in (0, -1)))
    if dtype is not as_float(dtype) and dtype is not torch.bool:
        limits = torch.iinfo(dtype)
        bounds = [
            b if isinstance(b, Tensor) else min(max(b, limits.min), limits.max) for b in bounds
        ]
    name = "minimum" if low is None else "maximum" if high is None else "clip"
    return apply(name, (x, *bounds), _same(dtype), out)


@direct("clamp_max clamp_max.Tensor")
def _clamp_max(x: Tensor, high: Any, *, out: Tensor | None = None) -> Tensor:
    return _clamp(x, None, high, out=out)


@direct("where.self")
def _where(mask: Tensor, a: Any, b: Any, *, out: Tensor | None = None) -> Tensor:
    if mask.is_cpu and mask.dim() == 0:
        mask = mask.to((b if a.is_cpu else a).device)
    return apply("where", (a, b), _same(torch.result_type(a, b)), out, mask)


@direct("masked_fill_.Scalar masked_fill_.Tensor")
def _masked_fill(x: Tensor, mask: Tensor, value: Any) -> Tensor:
    if isinstance(value, Tensor) and value.dim():
        raise RuntimeError("masked_fill_ only supports a 0-dimensional value tensor")
    if not isinstance(value, Tensor):
        # The CPU checks the range.
        value = torch.full((), value, dtype=x.dtype, device="cpu")
    filled = apply("where", (value, x), _same(x.dtype), x, mask.expand(x.shape))
    return x if filled is x else x.copy_(filled)


@direct("threshold_backward")
def _threshold_backward(gradient: Tensor, x: Tensor, threshold: float) -> Tensor:
    return apply(
        "where", (0, gradient), _same(torch.result_type(gradient, x)), None, x <= threshold
    )
