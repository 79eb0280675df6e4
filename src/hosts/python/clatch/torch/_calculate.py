"""Runs Clatch's ops on PyTorch's tensors by their handles, which costs less than by arrays."""

from typing import Any

import torch
from torch import Tensor

from clatch import Formula, _native
from clatch._errors import InvalidArgumentError
from clatch.torch._build import shim
from clatch.torch._devices import DEVICES, HALVES, LIKE_INPUT, produce

#: The types that Clatch's layers take.
NARROW_FLOATS = {torch.float32, *HALVES}
FLOATS = {torch.float64, *NARROW_FLOATS}


def require_layer_inputs(*tensors: Tensor | None) -> None:
    for x in tensors:
        if x is not None and (x.dtype not in NARROW_FLOATS or x.numel() == 0):
            raise NotImplementedError(f"the kernel takes no {x.dtype} of shape {[*x.shape]}")


def run(op: Any, out: Tensor, *tensors: Tensor | None, **fields: Any) -> Tensor:
    handles = [None if x is None else shim.handle(x) for x in tensors]
    DEVICES[out.get_device()]._call(op, shim.handle(out), *handles, **fields)
    return out


def run_elementwise(
    op: Any, like: Tensor, dtype: torch.dtype, out: Tensor | None, *args: Any, **fields: Any
) -> Tensor:
    """`like` is the largest input. It writes to `out` if it can, and else to a new tensor."""
    if out is not None and out.dtype is dtype and out.shape == like.shape and not out.is_cpu:
        try:
            DEVICES[out.get_device()]._call(op, shim.handle(out), *args, **fields)
            return out
        except InvalidArgumentError:
            # It overlaps an input or is too small, which the copy into it will deal with.
            pass
    return produce(op, like.get_device(), dtype, LIKE_INPUT, *args, **fields)


def calculate(formula: Formula, dtype: torch.dtype, *operands: Any, out: Any = None) -> Tensor:
    """The first operand is a tensor, which a new result follows if none is larger."""
    inputs = [shim.handle(x) if isinstance(x, Tensor) else x for x in operands]
    return run_elementwise(
        _native.formula, operands[0], dtype, out, formula._steps, (*inputs, *formula._numbers)
    )


def update(formula: Formula, x: Tensor, *operands: Any) -> None:
    """x = formula(x, *operands)"""
    result = calculate(formula, x.dtype, x, *operands, out=x)
    if result is not x:
        x.copy_(result)
