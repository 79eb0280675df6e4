"""PyTorch swaps a storage's bytes through its address, whatever the device, and would crash."""

import torch

_swap_on_cpu = torch.UntypedStorage._byteswap


def _swap_bytes(storage: torch.UntypedStorage, element_size: int) -> None:
    swapped = storage.cpu() if storage.device.type == "clatch" else storage
    _swap_on_cpu(swapped, element_size)
    if swapped is not storage:
        storage.copy_(swapped)


def install() -> None:
    torch.UntypedStorage._byteswap = _swap_bytes
