"""torch.clatch, with the names of torch.cuda."""

from typing import Any, TypeAlias

import torch

from clatch.torch._build import shim
from clatch.torch._devices import DEVICES

_DeviceLike: TypeAlias = Any

# Without this, a checkpoint would not restore the generator.
_initialized = True

Event = torch.Event
Stream = torch.Stream
current_device = torch.accelerator.current_device_index
current_stream = torch.accelerator.current_stream
empty_cache = torch.accelerator.empty_cache
max_memory_allocated = torch.accelerator.max_memory_allocated
mem_get_info = torch.accelerator.get_memory_info
memory_allocated = torch.accelerator.memory_allocated
memory_reserved = torch.accelerator.memory_reserved
reset_peak_memory_stats = torch.accelerator.reset_peak_memory_stats
set_device = torch.accelerator.set_device_index
set_stream = torch.accelerator.set_stream
synchronize = torch.accelerator.synchronize


def _index(device: _DeviceLike) -> int:
    index: int = torch.accelerator._get_device_index(device, optional=True)
    return index


def _generator(device: _DeviceLike) -> torch.Generator:
    return shim.default_generator(_index(device))


def _lazy_init() -> None:
    """Until it has called this, PyTorch 2.11 takes the device for unused, and waits for nothing."""


def _is_in_bad_fork() -> bool:
    """PyTorch asks before it seeds the device, which works in any process."""
    return False


def is_available() -> bool:
    return True


is_initialized = is_bf16_supported = is_available


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def device_count() -> int:
    return len(DEVICES)


def device(device: _DeviceLike) -> Any:
    """A block in which that device is the current one."""
    return torch.accelerator.device_index(_index(device))


def stream(stream: torch.Stream) -> torch.Stream:
    return stream


def get_device_name(device: _DeviceLike = None) -> str:
    return DEVICES[_index(device)].name


def manual_seed(seed: int) -> None:
    _generator(None).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    for index in range(device_count()):
        _generator(index).manual_seed(seed)


def initial_seed() -> int:
    return int(_generator(None).initial_seed())


def get_rng_state(device: _DeviceLike = None) -> torch.Tensor:
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: _DeviceLike = None) -> None:
    _generator(device).set_state(new_state)
