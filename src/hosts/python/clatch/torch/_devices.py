"""The devices, and the way of a tensor between PyTorch and Clatch."""

import threading
from typing import Any

import torch

import clatch
from clatch import _native
from clatch._tensor import Tensor as Array
from clatch.torch._build import shim

_default = clatch.default_device()
DEVICES = [_default] + [
    other for other in clatch.devices() if other.backend == _default.backend and other != _default
]
INDEX_OF = {device: index for index, device in enumerate(DEVICES)}
IS_STRICT = _native.is_strict(_default._context.handle)

DTYPES = {
    getattr(torch, dtype.name): dtype
    for dtype in clatch._dtypes.BY_CODE.values()
    if dtype.kind != "q"
}
HALVES = torch.float16, torch.bfloat16
ROW_MAJOR, LIKE_INPUT = (_native.constants[f"CLATCH_ORDER_{x}"] for x in ("ROW_MAJOR", "OF_INPUT"))


def start() -> None:
    shim.start([device._handle for device in DEVICES], synchronize)
    # A training step frees and takes most of its memory again, which a driver is slow to give.
    for device in DEVICES:
        if device._is_discrete:
            _native.set_pool_limit(device._handle, device.memory_bytes)


def dtype_of(dtype: torch.dtype) -> clatch.DType:
    if dtype not in DTYPES:
        raise NotImplementedError(f"Clatch has no {dtype}")
    return DTYPES[dtype]


def widened(dtype: torch.dtype) -> torch.dtype:
    """The type of its arithmetic."""
    return torch.float32 if dtype in HALVES else dtype


def as_array(x: torch.Tensor) -> Array:
    """A view of the same memory."""
    return Array(shim.handle(x), DEVICES[x.get_device()])


def is_packed(x: Array) -> bool:
    step = 1
    for length, stride in zip(reversed(x._shape), reversed(x._strides), strict=True):
        if length > 1 and stride != step:
            return False
        step *= length
    return True


def as_tensor(x: Array) -> torch.Tensor:
    """A contiguous tensor, which shares the array's memory if it can."""
    return shim.adopt((x if is_packed(x) else x.astype(x._dtype))._handle, INDEX_OF[x._device])


def produce(
    op: Any, index: int, dtype: torch.dtype, order: int, /, *args: Any, **fields: Any
) -> torch.Tensor:
    """Runs an op on handles, into a new tensor. The commonest ops have no time for arrays."""
    device = DEVICES[index]
    result = _native.create_result(device._handle, dtype_of(dtype)._code, order)
    device._call(op, result, *args, **fields)
    return shim.adopt(result, index)


class Verdict:
    """What a device found wrong with its inputs. The next wait raises it, so no op has to wait."""

    _faults: list[tuple[type[Exception], str] | None] = [None]
    _lock = threading.Lock()

    def __init__(self, device: clatch.Device) -> None:
        self._number = clatch.asarray(0, dtype=clatch.int32, device=device)
        #: Whether a check has run since the last wait.
        self.is_pending = False
        self.check_count = 0

    def refuse_if_any(self, marks: Array, error: type[Exception], message: str) -> None:
        with self._lock:
            if (error, message) not in self._faults:
                self._faults.append((error, message))
        number = self._faults.index((error, message))
        clatch.where(clatch.any(marks), number, self._number, out=self._number)
        self.is_pending = True
        self.check_count += 1

    def deliver(self) -> None:
        if self.is_pending:
            with self._number.device._lock:
                fault = self._faults[int(self._number)]
                self.is_pending = False
                if fault:
                    self._number[...] = 0
                    raise fault[0](f"{fault[1]} (found on the device, after the op had returned)")


class _Verdicts(dict[clatch.Device, Verdict]):
    """A device that is never used allocates nothing."""

    def __missing__(self, device: clatch.Device) -> Verdict:
        return self.setdefault(device, Verdict(device))


VERDICTS = _Verdicts()


def synchronize(index: int) -> None:
    DEVICES[index].synchronize()
    VERDICTS[DEVICES[index]].deliver()
