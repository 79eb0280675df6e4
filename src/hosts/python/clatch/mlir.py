"""Clatch as the GPU runtime of MLIR programs."""

from pathlib import Path

from clatch import _native, _system
from clatch._errors import UnsupportedError

__all__ = ["library_path"]


def library_path() -> str:
    """The runtime, for `mlir-runner --shared-libs` or the `shared_libs` of an ExecutionEngine."""
    path = _system.adapter_path(Path(_native.__file__).parent, "libclatch-mlir")
    if not path.exists():
        raise UnsupportedError("the runtime for MLIR is built only for Linux")
    return str(path)
