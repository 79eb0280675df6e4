"""The elementwise functions. Every name here without an underscore is public."""

from clatch import _apply, _calls, _exchange, _native, _promotion, _tensor

abs = _apply.unary("abs")
acos = _apply.unary("acos")
acosh = _apply.unary("acosh")
add = _apply.binary("add")
asin = _apply.unary("asin")
asinh = _apply.unary("asinh")
atan = _apply.unary("atan")
atan2 = _apply.binary("atan2")
atanh = _apply.unary("atanh")
bitwise_and = _apply.binary("bitwise_and")
bitwise_invert = _apply.unary("bitwise_invert")
bitwise_left_shift = _apply.binary("bitwise_left_shift")
bitwise_or = _apply.binary("bitwise_or")
bitwise_right_shift = _apply.binary("bitwise_right_shift")
bitwise_xor = _apply.binary("bitwise_xor")
ceil = _apply.unary("ceil")
conj = _apply.unary("conj")
copysign = _apply.binary("copysign")
cos = _apply.unary("cos")
cosh = _apply.unary("cosh")
divide = _apply.binary("divide")
equal = _apply.binary("equal")
exp = _apply.unary("exp")
expm1 = _apply.unary("expm1")
floor = _apply.unary("floor")
floor_divide = _apply.binary("floor_divide")
greater = _apply.binary("greater")
greater_equal = _apply.binary("greater_equal")
hypot = _apply.binary("hypot")
isfinite = _apply.unary("isfinite")
isinf = _apply.unary("isinf")
isnan = _apply.unary("isnan")
less = _apply.binary("less")
less_equal = _apply.binary("less_equal")
log = _apply.unary("log")
log10 = _apply.unary("log10")
log1p = _apply.unary("log1p")
log2 = _apply.unary("log2")
logaddexp = _apply.binary("logaddexp")
logical_and = _apply.binary("logical_and")
logical_not = _apply.unary("logical_not")
logical_or = _apply.binary("logical_or")
logical_xor = _apply.binary("logical_xor")
maximum = _apply.binary("maximum")
minimum = _apply.binary("minimum")
multiply = _apply.binary("multiply")
negative = _apply.unary("negative")
nextafter = _apply.binary("nextafter")
not_equal = _apply.binary("not_equal")
positive = _apply.unary("positive")
pow = _apply.binary("pow")
reciprocal = _apply.unary("reciprocal")
remainder = _apply.binary("remainder")
round = _apply.unary("round")
sign = _apply.unary("sign")
signbit = _apply.unary("signbit")
sin = _apply.unary("sin")
sinh = _apply.unary("sinh")
sqrt = _apply.unary("sqrt")
square = _apply.unary("square")
subtract = _apply.binary("subtract")
tan = _apply.unary("tan")
tanh = _apply.unary("tanh")
trunc = _apply.unary("trunc")

erf = _apply.unary("erf", "The error function.")
gelu = _apply.unary("gelu", "GELU, with the error function.")
gelu_tanh = _apply.unary("gelu_tanh", "GELU, approximated with tanh.")
relu = _apply.unary("relu", "maximum(x, 0).")
rsqrt = _apply.unary("rsqrt", "1 / sqrt(x).")
sigmoid = _apply.unary("sigmoid", "1 / (1 + exp(-x)).")
silu = _apply.unary("silu", "x * sigmoid(x).")
swiglu = _apply.binary("swiglu", "silu(x1) * x2.")


def real(x: _tensor.Operand, /, *, out: _tensor.Tensor | None = None) -> _tensor.Tensor:
    """A copy of the real parts. `x.real` is a view."""
    return positive(_exchange.asarray(x, device=_calls.device_of(x, out)).real, out=out)


def imag(x: _tensor.Operand, /, *, out: _tensor.Tensor | None = None) -> _tensor.Tensor:
    """A copy of the imaginary parts. `x.imag` is a view."""
    return positive(_exchange.asarray(x, device=_calls.device_of(x, out)).imag, out=out)


def where(
    condition: _tensor.Operand,
    x1: _tensor.Operand,
    x2: _tensor.Operand,
    /,
    *,
    out: _tensor.Tensor | None = None,
) -> _tensor.Tensor:
    """x1 where the bool condition is true, and x2 elsewhere."""
    return _apply.apply("where", (condition, x1, x2), out)


def clip(
    x: _tensor.Array,
    /,
    min: "_tensor.Operand | None" = None,
    max: "_tensor.Operand | None" = None,
    *,
    out: _tensor.Tensor | None = None,
) -> _tensor.Tensor:
    """x, but at least `min` and at most `max`."""
    x = _calls.as_tensor(x, _calls.device_of(x, min, max, out))
    if x.dtype.kind in "iu":
        limits = _promotion.iinfo(x)
        min = None if isinstance(min, int) and min < limits.min else min
        max = None if isinstance(max, int) and max > limits.max else max
    if min is None:
        return positive(x, out=out) if max is None else minimum(x, max, out=out)
    return maximum(x, min, out=out) if max is None else _apply.apply("clip", (x, min, max), out)


def scale(
    x: _tensor.Array, /, factor: float, bias: float = 0.0, *, out: _tensor.Tensor | None = None
) -> _tensor.Tensor:
    """x * factor + bias on floats, with one rounding to 16 bits."""
    return _calls.compute(_native.scale, out, x, factor=factor, bias=bias)
