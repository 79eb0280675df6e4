"""PyTorch's ops in Clatch's terms. Each module here registers its own."""

import importlib
import pkgutil


def register_all() -> None:
    modules = {module.name for module in pkgutil.iter_modules(__path__)}
    # The decompositions come last, since our own functions go before them.
    for name in *sorted(modules - {"decomposed"}), "decomposed":
        importlib.import_module(f"{__name__}.{name}")
