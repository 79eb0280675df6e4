"""The ops of the namespace "clatch", which stand in for PyTorch's composites."""

from collections.abc import Callable

import torch

from clatch.torch._registry import Function, untraced

_library = torch.library.Library("clatch", "DEF")


def define(schema: str, results: Function) -> Callable[[Function], Function]:
    """`results` makes the op's empty results, which is all that tracing needs."""
    name = _library.define(schema)
    _library.impl(name, results, "Meta")

    def register(function: Function) -> Function:
        _library.impl(name, untraced(function), "PrivateUse1")
        return function

    return register


def may_use_own_ops() -> bool:
    """They have a backward pass, but no forward derivative and no rules for torch.func."""
    is_transformed = torch._C._functorch.peek_interpreter_stack() is not None
    return not is_transformed and torch.autograd.forward_ad._current_level < 0
