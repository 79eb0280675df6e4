"""Importing this gives PyTorch the device "clatch", and torch.compile the backend "clatch"."""

import torch

from clatch.torch import _module, _registry, _storage
from clatch.torch._compile import backend
from clatch.torch._devices import DEVICES, start
from clatch.torch._host import FallbackWarning, fallbacks
from clatch.torch._ops import register_all

__all__ = ["FallbackWarning", "backend", "devices", "fallbacks"]

#: The clatch.Device behind each index.
devices = tuple(DEVICES)

torch.utils.rename_privateuse1_backend("clatch")
start()
torch._register_device_module("clatch", _module)
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
register_all()
_registry.install()
_storage.install()
