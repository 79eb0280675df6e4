"""Gives PyTorch's dispatcher the ops, and derives their in-place and out= forms.

An op has up to three ways to run: a function of ours, PyTorch's decomposition, and the host.
Whichever raises NotImplementedError, or is refused by the library, leaves the call to the next.
"""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import torch
import torch._refs.linalg
import torch._refs.nn.functional
import torch._refs.special
from torch._C._dynamo import eval_frame
from torch._decomp import decomposition_table

from clatch._errors import InvalidArgumentError
from clatch._tensor import Tensor as Array
from clatch.torch._devices import as_array, as_tensor
from clatch.torch._host import run_on_host

Function: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=Function)

_ways: dict[Any, list[Function]] = {}
_library = torch.library.Library("aten", "IMPL")
_any_namespace = torch.library.Library("_", "IMPL")


def overloads(names: str) -> Iterator[Any]:
    """Of names such as "abs" and "add.Tensor", those that this version of PyTorch has."""
    for name in names.split():
        base, _, overload = name.partition(".")
        op = getattr(getattr(torch.ops.aten, base, None), overload or "default", None)
        if op is not None:
            yield op


def direct(names: str) -> Callable[[_Function], _Function]:
    """For a function on PyTorch's tensors. If it has `out`, that is a tensor it may write to."""

    def register(function: _Function) -> _Function:
        for op in overloads(names):
            _ways.setdefault(op, []).append(function)
        return function

    return register


def _shielded(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        with torch._C._DisableAutocast():
            return function(*args, **kwargs)

    return call


def composite(names: str) -> Callable[[_Function], _Function]:
    """For a function that is made of other PyTorch ops, which autocast must leave alone."""

    def register(function: _Function) -> _Function:
        direct(names)(_shielded(function))
        return function

    return register


def _lowered(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return as_array(value)
    return [_lowered(item) for item in value] if isinstance(value, list) else value


def kernel(names: str) -> Callable[[_Function], _Function]:
    """For a function on Clatch's tensors, whose results have memory of their own."""

    def register(function: _Function) -> _Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*map(_lowered, args), **{k: _lowered(v) for k, v in kwargs.items()})
            return as_tensor(result) if isinstance(result, Array) else tuple(map(as_tensor, result))

        direct(names)(call)
        return function

    return register


def _decomposed(op: Any) -> Function:
    decomposition = _shielded(decomposition_table[op])

    def call(*args: Any, **kwargs: Any) -> Any:
        inputs = [x for x in args if isinstance(x, torch.Tensor)]

        # Decompositions are written for tracing, where it does no harm to return an input.
        def own(x: Any) -> Any:
            is_borrowed = isinstance(x, torch.Tensor) and (
                0 in x.stride() or any(torch._C._is_alias_of(x, other) for other in inputs)
            )
            return x.clone() if is_borrowed else x

        result = decomposition(*args, **kwargs)
        if any(returned.alias_info for returned in op._schema.returns):
            return result
        return tuple(map(own, result)) if isinstance(result, tuple) else own(result)

    return call


def decompose(names: str) -> None:
    for op in overloads(names):
        if op in decomposition_table:
            _ways.setdefault(op, []).append(_decomposed(op))


def _takes_out(way: Function) -> bool:
    return "out" in inspect.signature(way).parameters


def _in_turn(op: Any, ways: list[Function]) -> Function:
    """`out` is only an offer, unless the op itself has it."""
    offers = [(way, op._schema.is_mutable or _takes_out(way)) for way in ways]

    def run(*args: Any, **kwargs: Any) -> Any:
        cause = None
        for way, keeps_out in offers:
            if not keeps_out:
                kwargs.pop("out", None)
            try:
                return way(*args, **kwargs)
            except (NotImplementedError, InvalidArgumentError) as error:
                # Its traceback would keep the tensors until the next collection.
                cause = error.with_traceback(None)
        if not op._schema.is_mutable:
            kwargs.pop("out", None)
        return run_on_host(op, args, kwargs, cause)

    return run


def deliver(out: torch.Tensor, result: torch.Tensor, may_resize: bool = True) -> torch.Tensor:
    if out.device != result.device:
        raise RuntimeError(f"Expected out to be on {result.device}, but it is on {out.device}")
    if not torch.can_cast(result.dtype, out.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {out.dtype}"
        )
    if out.shape != result.shape:
        message = f"output with shape {[*out.shape]} doesn't match the shape {[*result.shape]}"
        if not may_resize:
            raise RuntimeError(message)
        if out.numel():
            warnings.warn(f"An {message}, and was resized", stacklevel=4)
        out.resize_(result.shape)
    return out.copy_(result)


def _in_place(run: Function, takes_out: bool) -> Function:
    def call(x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        result = run(x, *args, **kwargs, out=x) if takes_out else run(x, *args, **kwargs)
        return x if result is x else deliver(x, result, may_resize=False)

    return call


def _with_outputs(op: Any, run: Function, takes_out: bool) -> Function:
    names = [argument.name for argument in op._schema.arguments if argument.is_out]
    has_dtype = any(a.name == "dtype" and a.kwarg_only for a in op._schema.arguments)

    def call(*args: Any, **kwargs: Any) -> Any:
        outs = [kwargs.pop(name) for name in names]
        if has_dtype and kwargs.get("dtype") is None and not args[0].is_complex():
            kwargs["dtype"] = outs[0].dtype
        result = run(*args, **kwargs, out=outs[0]) if takes_out else run(*args, **kwargs)
        if len(outs) > 1:
            return tuple(map(deliver, outs, result))
        may_resize = all(x is not outs[0] for x in args)
        return result if result is outs[0] else deliver(outs[0], result, may_resize)

    return call


def _inputs(op: Any) -> list[tuple[str, str]]:
    return [(a.name, str(a.type)) for a in op._schema.arguments if not a.is_out]


def _is_defined_for_all(op: Any) -> bool:
    return any(
        torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), f"Composite{kind}Autograd")
        for kind in ("Implicit", "Explicit")
    )


def _siblings(op: Any, suffix: str) -> Iterator[Any]:
    """The other overloads with the same inputs, for which PyTorch has no general kernel."""
    packet = getattr(torch.ops.aten, op.overloadpacket.__name__ + suffix, None)
    for name in packet.overloads() if packet else ():
        other = getattr(packet, name)
        is_match = other not in _ways and _inputs(other) == _inputs(op)
        if is_match and torch._C._dispatch_has_kernel(other.name()):
            yield from () if _is_defined_for_all(other) else (other,)


def _fall_back(op: Any, *args: Any, **kwargs: Any) -> Any:
    return run_on_host(op, args, kwargs)


def untraced(function: _Function) -> _Function:
    """Dynamo would compile a kernel that runs during a graph break, as it does any Python frame."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def essential(name: str) -> Callable[[_Function], _Function]:
    """For the ops that the way to the host is made of, and which therefore cannot take it."""

    def register(function: _Function) -> _Function:
        _library.impl(name, untraced(function), "PrivateUse1")
        return function

    return register


def above_autograd(name: str) -> Callable[[_Function], _Function]:
    """Replaces one of PyTorch's composites. The function's own ops give the gradients."""

    def register(function: _Function) -> _Function:
        for key in "AutogradPrivateUse1", "PrivateUse1":
            _library.impl(name, untraced(function), key)
        return function

    return register


def install() -> None:
    impl = functools.partial(_library.impl, dispatch_key="PrivateUse1")
    for op, ways in _ways.items():
        run, takes_out = _in_turn(op, ways), _takes_out(ways[0])
        impl(op, untraced(run))
        for other in _siblings(op, "_"):
            impl(other, untraced(_in_place(run, takes_out)))
        for other in _siblings(op, ""):
            if any(argument.is_out for argument in other._schema.arguments):
                impl(other, untraced(_with_outputs(other, run, takes_out)))
    _any_namespace.fallback(untraced(_fall_back), "PrivateUse1")
