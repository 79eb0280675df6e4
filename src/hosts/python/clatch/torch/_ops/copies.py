"""Copies, casts and transfers, and tensors made from numbers."""

import contextlib
import functools
import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch import _native
from clatch._calls import write
from clatch._tensor import Tensor as Array
from clatch.torch._build import shim
from clatch.torch._calculate import FLOATS, run
from clatch.torch._devices import DEVICES, DTYPES, VERDICTS, as_array
from clatch.torch._registry import composite, deliver, direct, essential, kernel, overloads

_MAX_RANK = _native.constants["CLATCH_MAX_RANK"]
_SHORT_INTEGERS = torch.uint8, torch.int8, torch.int16, torch.uint16
_INTEGER_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _as_stored(x: Tensor, model: Tensor) -> Tensor:
    """Toggles on a view of x the lazy conjugation and negation that the model has."""
    x = x.conj() if model.is_conj() else x
    return torch._neg_view(x) if model.is_neg() else x


def _bits(x: Tensor) -> Tensor:
    return x if x.dtype in DTYPES else x.view(_INTEGER_OF_SIZE[x.itemsize])


def _download(x: Tensor, out: Tensor | None = None) -> Tensor:
    stored = _as_stored(x, x)
    is_plain = out is not None and out.is_contiguous() and not (out.is_conj() or out.is_neg())
    if not (out is not None and is_plain and (out.dtype, out.shape) == (x.dtype, x.shape)):
        out = torch.empty(x.shape, dtype=x.dtype, device="cpu")
    device = DEVICES[x.get_device()]
    device._call(_native.transfer, shim.handle(_bits(stored)), out.data_ptr(), False)
    VERDICTS[device].deliver()
    return out if stored is x else _as_stored(out, x).clone()


def _upload(out: Tensor, x: Tensor) -> None:
    x = x.to(out.dtype).resolve_conj().resolve_neg()
    device = DEVICES[out.get_device()]
    if device._is_recording:
        values = _bits(x).contiguous()
        values = values.view(torch.int16) if x.dtype is torch.bfloat16 else values
        constant = clatch._exchange.from_values(values.numpy(force=True).copy(), None, device)
        write(_native.copy, as_array(out.view(values.dtype)), constant._handle)
    elif x.shape != out.shape:
        out.copy_(x.to(out.device))
    else:
        x = x.contiguous()
        device._call(_native.transfer, shim.handle(_bits(out)), x.data_ptr(), True)


def _copy_on_device(out: Tensor, x: Tensor) -> None:
    if x.is_conj() or x.is_neg():
        stored = _as_stored(x, x)
        stored = torch.conj_physical(stored) if x.is_conj() else stored
        x = torch.neg(stored) if x.is_neg() else stored
    if x.is_complex() and not (out.is_complex() or out.dtype is torch.bool):
        x = x.real
    elif x.is_floating_point() and out.dtype in _SHORT_INTEGERS:
        # PyTorch wraps these, where a cast of Clatch's would saturate.
        x = x.to(torch.int32)
    if x.dtype is out.dtype:
        out, x = _bits(out), _bits(x)
    write(_native.copy, as_array(out), shim.handle(x))


def _is_plain(x: Tensor) -> bool:
    return not (x.is_cpu or x.is_cuda or x.is_meta or x.is_neg() or x._is_zerotensor())


@essential("copy_")
def _copy(out: Tensor, x: Tensor, non_blocking: bool = False) -> Tensor:
    if out.dtype in FLOATS and x.dtype in FLOATS and _is_plain(out) and _is_plain(x):
        # Autocast makes many of these. What Clatch refuses goes the long way.
        with contextlib.suppress(clatch.InvalidArgumentError, NotImplementedError):
            return run(_native.copy, out, x)
    if x.shape != out.shape:
        x.expand(out.shape)
    if 0 in out.stride() and out.numel() and torch._debug_has_internal_overlap(out) == 1:
        raise RuntimeError("more than one element of the written-to tensor has the same memory")
    if out.numel() == 0:
        return out
    if x._is_zerotensor():
        return out.zero_()
    if out.dim() > _MAX_RANK:
        for part, source in zip(out.unbind(), x.expand(out.shape).unbind(), strict=True):
            part.copy_(source)
    elif out.is_cpu:
        downloaded = _download(x, out)
        out = out if downloaded is out else out.copy_(downloaded)
    elif out.is_conj() or out.is_neg():
        _as_stored(out, out).copy_(_as_stored(x, out))
    elif x.is_cpu:
        _upload(out, x)
    elif x.device == out.device and (x.dtype is out.dtype or {x.dtype, out.dtype} <= DTYPES.keys()):
        _copy_on_device(out, x)
    else:
        out.copy_(x.cpu())
    return out


@essential("_local_scalar_dense")
def _item(x: Tensor) -> Any:
    return _download(x).item()


@direct("_has_compatible_shallow_copy_type")
def _shares_type(x: Tensor, other: Tensor) -> bool:
    """Otherwise Module.to makes new parameters, and so unties shared weights."""
    return all(t.layout is torch.strided and not (t.is_meta or t.is_quantized) for t in (x, other))


@direct("set_")
def _let_go(x: Tensor) -> Tensor:
    return x.set_(x.new_empty(0))


@direct("record_stream")
def _record_stream(x: Tensor, stream: object) -> None:
    """A device has one stream."""


@direct("_assert_async _assert_async.msg")
def _assert(x: Tensor, message: str = "an assertion failed") -> None:
    marks = as_array(x)
    VERDICTS[marks.device].refuse_if_any(clatch.logical_not(marks), RuntimeError, message)


@direct("fill_.Scalar fill_.Tensor")
def _fill(x: Tensor, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return x.copy_(value.view(()))
    # An expanded axis holds one element.
    target = x[tuple(slice(None if step else 1) for step in x.stride())] if 0 in x.stride() else x
    # The CPU checks the range and converts.
    converted = torch.full((), value, dtype=x.dtype, device="cpu")
    if x.is_complex() or x.is_neg() or x.dtype not in DTYPES or x.dim() > _MAX_RANK:
        target.copy_(converted)
    else:
        write(_native.elementwise, as_array(target), _native.ops["positive"], (converted.item(),))
    return x


@direct("zero_")
def _zero(x: Tensor) -> Tensor:
    return _fill(x, 0)


@direct("_efficientzerotensor")
def _zeros(size: list[int], **options: Any) -> Tensor:
    return torch.zeros(size, **options)


def _made_on_host(op: Any, *args: Any, out: Tensor, **options: Any) -> Tensor:
    """These read no tensor, and the CPU has their exact rules for lengths and rounding."""
    values = op(*args, **options, out=torch.empty(0, dtype=out.dtype, device="cpu"))
    if out.numel() != values.numel():
        out.resize_(values.shape)
    return out.copy_(values.view(out.shape))


for _name in "arange.start_out", "range.out", "range.out_", "linspace.out", "logspace.out":
    direct(_name)(functools.partial(_made_on_host, *overloads(_name)))


@composite("eye.m_out eye.out")
def _eye(rows: int, columns: int | None = None, *, out: Tensor) -> Tensor:
    out.resize_(rows, rows if columns is None else columns).zero_().diagonal().fill_(1)
    return out


@direct("tril_indices")
def _tril_indices(*args: int, device: torch.device, **options: Any) -> Tensor:
    return torch.tril_indices(*args, device="cpu", **options).to(device)


@direct("triu_indices")
def _triu_indices(*args: int, device: torch.device, **options: Any) -> Tensor:
    return torch.triu_indices(*args, device="cpu", **options).to(device)


@direct("cat")
def _cat(parts: list[Tensor], axis: int = 0) -> Tensor:
    dtype = parts[0].dtype
    for part in parts:
        dtype = torch.promote_types(dtype, part.dtype)
    # An empty vector may stand beside tensors of any shape.
    parts = [part for part in parts if part.shape != (0,)] or parts[:1]
    shape = list(parts[0].shape)
    axis = clatch._manipulation.axes_of(axis, len(shape))[0]
    arrays = [as_array(part) for part in parts]
    shape[axis] = sum(math.prod(part.shape[axis : axis + 1]) for part in parts)
    layouts = {memory_format_of(part) for part in parts}
    layout = layouts.pop() if len(layouts) == 1 else torch.contiguous_format
    out = torch.empty(shape, dtype=dtype, device=parts[0].device, memory_format=layout)
    write(_native.concat, as_array(out), tuple(x._handle for x in arrays), axis)
    return out


def memory_format_of(*tensors: Tensor) -> torch.memory_format:
    """Channels last if any of them is."""
    for x in tensors:
        layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.dim())
        if layout and x.is_contiguous(memory_format=layout) and not x.is_contiguous():
            return layout
    return torch.contiguous_format


direct("narrow_copy.out")(lambda x, *part, out: deliver(out, x.narrow(*part)))


@kernel("flip")
def _flip(x: Array, axes: list[int]) -> Array:
    return clatch.flip(x, axis=axes if x.ndim else None).astype(x.dtype)


@kernel("roll")
def _roll(x: Array, shifts: list[int], axes: list[int] | None = None) -> Array:
    if len(shifts) != len(axes or [0]):
        raise RuntimeError("shifts and dimensions must align")
    return clatch.roll(x, shifts, axis=axes or None)


def _above_diagonal(x: Tensor, diagonal: int) -> Tensor:
    if x.dim() < 2:
        raise RuntimeError("the input tensor must have at least 2 dimensions")
    rows, columns = (torch.arange(length, device=x.device) for length in x.shape[-2:])
    return columns - rows[:, None] > diagonal


@composite("tril")
def _tril(x: Tensor, diagonal: int = 0) -> Tensor:
    return x.masked_fill(_above_diagonal(x, diagonal), 0).contiguous()


@composite("triu")
def _triu(x: Tensor, diagonal: int = 0) -> Tensor:
    return x.masked_fill(~_above_diagonal(x, diagonal - 1), 0).contiguous()


@composite("complex.out")
def _complex(real: Tensor, imaginary: Tensor, *, out: Tensor) -> Tensor:
    pairs = torch.stack(torch.broadcast_tensors(real, imaginary), -1)
    return deliver(out, torch.view_as_complex(pairs.contiguous()))


@composite("polar.out")
def _polar(length: Tensor, angle: Tensor, *, out: Tensor) -> Tensor:
    return _complex(length * angle.cos(), length * angle.sin(), out=out)
