"""Elementwise ops as formulas, where PyTorch's decomposition would lead back to the op itself."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from clatch.torch._devices import widened
from clatch.torch._ops.elementwise import as_float
from clatch.torch._registry import Function, composite


def _in_floats(formula: Function) -> Function:
    """Promotes the inputs together, and rounds 16-bit floats only at the end."""

    def run(*args: Any, **kwargs: Any) -> Tensor:
        first, *others = args
        dtypes = [torch.result_type(first, x) for x in others or args]
        dtype = as_float(functools.reduce(torch.promote_types, dtypes))
        inputs = (x.to(widened(dtype)) if isinstance(x, Tensor) else x for x in args)
        return formula(*inputs, **kwargs).to(dtype)

    return run


@composite("sign")
def _sign(x: Tensor) -> Tensor:
    return x.clone() if x.dtype is torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@composite("angle")
def _angle(x: Tensor) -> Tensor:
    if x.is_complex():
        return torch.atan2(x.imag, x.real)
    return torch.where(x.isnan(), x, (x < 0).to(as_float(x.dtype)) * math.pi)


@composite("fmod.Tensor")
def _fmod(a: Tensor, b: Any) -> Tensor:
    if not torch.result_type(a, b).is_floating_point:
        return a - torch.div(a, b, rounding_mode="trunc") * b
    return torch.remainder(a.abs(), abs(b)).copysign(a)


@composite("fmax")
def _fmax(a: Tensor, b: Tensor) -> Tensor:
    return torch.where((a > b) | b.isnan(), a, b)


@composite("fmin")
def _fmin(a: Tensor, b: Tensor) -> Tensor:
    return torch.where((a < b) | b.isnan(), a, b)


@composite("exp2")
@_in_floats
def _exp2(x: Tensor) -> Tensor:
    return torch.pow(2, x)


@composite("round.decimals")
@_in_floats
def _round(x: Tensor, *, decimals: int) -> Tensor:
    unit = 10 ** abs(decimals)
    return (x / unit).round() * unit if decimals < 0 else (x * unit).round() / unit


@composite("addcmul")
def _addcmul(x: Tensor, a: Tensor, b: Tensor, *, value: Any = 1) -> Tensor:
    product = a.to(widened(a.dtype)) * b
    dtype = torch.promote_types(torch.result_type(x, a), torch.result_type(x, b))
    return torch.add(x, product, alpha=value).to(dtype)


@composite("addcdiv")
@_in_floats
def _addcdiv(x: Tensor, a: Tensor, b: Tensor, *, value: Any = 1) -> Tensor:
    return torch.add(x, a / b, alpha=value)


@composite("lerp.Scalar")
@_in_floats
def _lerp(start: Tensor, end: Tensor, weight: Any) -> Tensor:
    """It starts from the nearer end, so that weights of 0 and 1 are exact."""
    if abs(weight) < 0.5:
        return torch.add(start, end - start, alpha=weight)
    return torch.add(end, end - start, alpha=weight - 1)


@composite("hardshrink_backward softshrink_backward")
def _shrink_backward(gradient: Tensor, x: Tensor, bound: float) -> Tensor:
    return gradient.masked_fill(x.abs() <= bound, 0)


@composite("equal")
def _equal(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool((a == b).all())
