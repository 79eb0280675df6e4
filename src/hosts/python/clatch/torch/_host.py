"""Runs an op on PyTorch's CPU kernels, for what Clatch lacks."""

import collections
import threading
import warnings
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from clatch import _native
from clatch._errors import InvalidArgumentError, UnsupportedError
from clatch.torch._build import shim
from clatch.torch._devices import IS_STRICT

#: How often each op has run on the host.
fallbacks: collections.Counter[str] = collections.Counter()


class FallbackWarning(UserWarning):
    """An op ran on the host for the first time."""


def _device_of(value: object) -> Any:
    device = getattr(value, "device", value)
    return device if isinstance(device, torch.device) and device.type == "clatch" else None


def _on_cpu(value: Any) -> Any:
    if _device_of(value) is None:
        return value
    if isinstance(value, torch.Tensor):
        return value.cpu()
    return torch.device("cpu") if isinstance(value, torch.device) else value


def _cpu_generator(generator: torch.Generator | None, device: torch.device) -> torch.Generator:
    """So that the device's seed governs the draw."""
    generator = generator or shim.default_generator(-1 if device.index is None else device.index)
    return torch.Generator().manual_seed(hash(shim.take_draws(generator, 1)))


def run_on_host(op: Any, args: Any, kwargs: Any, cause: Exception | None = None) -> Any:
    """`cause` is why Clatch refused. If the inputs are at fault, PyTorch now says how."""
    if _native.recordings.get(threading.get_ident()):
        raise InvalidArgumentError(f"a graph cannot hold {op}") from cause
    reason = cause or "Clatch has no kernel for it"
    if IS_STRICT:
        raise UnsupportedError(f"strict mode forbids running {op} on the host: {reason}") from cause
    schema = op._schema
    given = dict(zip((argument.name for argument in schema.arguments), args, strict=False)) | kwargs
    device = next(filter(None, map(_device_of, tree_leaves(given))))
    moved = tree_map(_on_cpu, given)
    if any(argument.name == "generator" for argument in schema.arguments):
        moved["generator"] = _cpu_generator(given.get("generator"), device)
    with torch._C._DisableAutocast():
        results = op(**moved)

    originals = {}
    for name in (argument.name for argument in schema.arguments if argument.is_write):
        pairs = zip(tree_leaves(given.get(name)), tree_leaves(moved.get(name)), strict=True)
        for original, written in pairs:
            if original is not written:
                originals[id(written)] = original.resize_(written.shape).copy_(written)

    def returned(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        return value.to(device) if isinstance(value, torch.Tensor) else value

    results = tree_map(returned, results)
    fallbacks[str(op)] += 1
    if fallbacks[str(op)] == 1:
        warnings.warn(f"{op} runs on the host: {reason}", FallbackWarning, stacklevel=3)
    return results
