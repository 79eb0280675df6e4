"""Elementwise ops on floats that take one kernel, where a decomposition would take several."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from clatch import Formula
from clatch.torch._calculate import FLOATS, calculate
from clatch.torch._registry import Function, direct


def _on_floats(formula: Formula, *operands: Any, out: Tensor | None) -> Tensor:
    """Other types are left to the next way, which knows their promotion."""
    dtype = operands[0].dtype
    for x in operands:
        if isinstance(x, Tensor) and (x.dtype is not dtype or x.is_cpu) or isinstance(x, complex):
            raise NotImplementedError("the inputs differ in their types or devices")
    if dtype not in FLOATS:
        raise NotImplementedError(f"Clatch has no formulas on {dtype}")
    return calculate(formula, dtype, *operands, out=out)


def _fused(name: str, *defaults: float) -> Callable[[Function], Function]:
    """The function has the op's arguments, of which the last may have defaults."""

    def register(function: Function) -> Function:
        formula = Formula(function)

        def run(*args: Any, out: Tensor | None = None, **named: Any) -> Tensor:
            given = *args, *named.values()
            return _on_floats(formula, *given, *defaults[len(given) - first_default :], out=out)

        first_default = formula._count - len(defaults)
        direct(name)(run)
        return function

    return register


def _gradient(name: str, count: int = 0) -> Callable[[Function], Function]:
    """The function takes `x`, whose layout the result follows, the gradient, and more arguments."""

    def register(function: Function) -> Function:
        formula = Formula(function)

        def run(gradient: Tensor, x: Tensor, *args: Any, out: Tensor | None = None) -> Tensor:
            return _on_floats(formula, x, gradient, *args[:count], out=out)

        direct(name)(run)
        return function

    return register


@_fused("addcmul", 1)
def _addcmul(x: Any, a: Any, b: Any, value: Any) -> Any:
    return x + value * a * b


@_fused("addcdiv", 1)
def _addcdiv(x: Any, a: Any, b: Any, value: Any) -> Any:
    return x + value * a / b


@_fused("lerp.Scalar lerp.Tensor")
def _lerp(start: Any, end: Any, weight: Any) -> Any:
    """It starts from the nearer end, so that weights of 0 and 1 are exact."""
    gap = end - start
    return (weight.abs() < 0.5).where(start + weight * gap, end - gap * (1 - weight))


@_fused("hardtanh", -1, 1)
def _hardtanh(x: Any, low: Any, high: Any) -> Any:
    return x.clip(low, high)


@_fused("leaky_relu", 0.01)
def _leaky_relu(x: Any, slope: Any) -> Any:
    return (x > 0).where(x, x * slope)


@_fused("hardsigmoid")
def _hardsigmoid(x: Any) -> Any:
    return (x + 3).clip(0, 6) / 6


@_fused("hardswish")
def _hardswish(x: Any) -> Any:
    return x * (x + 3).clip(0, 6) / 6


@_gradient("threshold_backward", 1)
def _of_threshold(x: Any, gradient: Any, threshold: Any) -> Any:
    return (x <= threshold).where(0, gradient)


@_gradient("hardtanh_backward", 2)
def _of_hardtanh(x: Any, gradient: Any, low: Any, high: Any) -> Any:
    return ((x <= low) | (x >= high)).where(0, gradient)


@_gradient("leaky_relu_backward", 1)
def _of_leaky_relu(x: Any, gradient: Any, slope: Any) -> Any:
    return (x > 0).where(gradient, gradient * slope)


@_gradient("hardsigmoid_backward")
def _of_hardsigmoid(x: Any, gradient: Any) -> Any:
    return ((x > -3) & (x < 3)).where(gradient / 6, 0)


@_gradient("hardswish_backward")
def _of_hardswish(x: Any, gradient: Any) -> Any:
    return (x <= -3).where(0, (x < 3).where(gradient * (x / 3 + 0.5), gradient))


@_gradient("sigmoid_backward")
def _of_sigmoid(y: Any, gradient: Any) -> Any:
    return gradient * (1 - y) * y


@_gradient("tanh_backward")
def _of_tanh(y: Any, gradient: Any) -> Any:
    return gradient * (1 - y * y)


@_gradient("silu_backward")
def _of_silu(x: Any, gradient: Any) -> Any:
    share = x.sigmoid()
    return gradient * share * (1 + x * (1 - share))


@Formula
def _of_gelu(x: Any, gradient: Any) -> Any:
    density = (x * x * -0.5).exp() * (2 * math.pi) ** -0.5
    return gradient * ((x * 0.5**0.5).erf() * 0.5 + 0.5 + x * density)


@Formula
def _of_tanh_gelu(x: Any, gradient: Any) -> Any:
    linear = 2 * (2 / math.pi) ** 0.5
    square = x * x
    share = (x * (linear + 0.044715 * linear * square)).sigmoid()
    return gradient * (share + share * (1 - share) * x * (linear + 3 * 0.044715 * linear * square))


@direct("gelu_backward")
def _gelu_backward(gradient: Tensor, x: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return _on_floats(_of_gelu if approximate == "none" else _of_tanh_gelu, x, gradient, out=None)


_masked = Formula(lambda x, mask, factor: x * mask * factor)


@direct("native_dropout_backward")
def _scaled_by_mask(x: Tensor, mask: Tensor, factor: float) -> Tensor:
    if x.dtype not in FLOATS or mask.dtype is not torch.bool:
        raise NotImplementedError(f"Clatch has no formulas on {x.dtype}")
    return calculate(_masked, x.dtype, x, mask, factor)
