"""PyTorch's ops in Clatch's terms. Each module here registers its own."""

import importlib
import pkgutil


def register_all() -> None:
    modules = {module.name for module in pkgutil.iter_modules(__path__)}
    # An op's ways are tried in the order that they were registered in.
    for name in "fused", *sorted(modules - {"fused", "decomposed"}), "decomposed":
        importlib.import_module(f"{__name__}.{name}")
