"""Clatch as a backend of ggml, for llama-cpp-python."""

import ctypes
import threading
from pathlib import Path

from clatch import _native, _system

__all__ = ["library_path", "register"]

_lock = threading.Lock()


def library_path() -> str:
    """The adapter, for GGML_BACKEND_PATH or `ggml_backend_load`."""
    return str(_system.adapter_path(Path(_native.__file__).parent, "libggml-clatch"))


def _device_names(ggml: ctypes.CDLL, backend: ctypes.c_void_p) -> list[str]:
    ggml.ggml_backend_reg_dev_count.restype = ctypes.c_size_t
    ggml.ggml_backend_reg_dev_get.restype = ctypes.c_void_p
    ggml.ggml_backend_dev_name.restype = ctypes.c_char_p
    devices = [
        ggml.ggml_backend_reg_dev_get(backend, ctypes.c_size_t(index))
        for index in range(ggml.ggml_backend_reg_dev_count(backend))
    ]
    return [ggml.ggml_backend_dev_name(ctypes.c_void_p(device)).decode() for device in devices]


def register() -> list[str]:
    """Offers Clatch's devices to llama-cpp-python, for the models that it loads afterwards.

    Returns their names. CLATCH_DEVICE chooses them, as for any ggml host. With no driver there are
    none, llama.cpp's log says why, and models run on its own CPU code.
    """
    from llama_cpp import llama_cpp

    # Handles of its own leave the types that the binding gave its functions alone.
    ggml, base = _system.ggml_libraries(llama_cpp._lib._name)
    ggml.ggml_backend_reg_count.restype = ctypes.c_size_t
    ggml.ggml_backend_reg_by_name.restype = ggml.ggml_backend_load.restype = ctypes.c_void_p
    with _lock:
        # llama.cpp looks for its own backends only while it has none.
        if ggml.ggml_backend_reg_count() == 0:
            ggml.ggml_backend_load_all_from_path(bytes(Path(llama_cpp._lib._name).parent))
        backend = ggml.ggml_backend_reg_by_name(b"Clatch") or ggml.ggml_backend_load(
            _system.narrow_path(library_path())
        )
        return _device_names(base, ctypes.c_void_p(backend)) if backend else []
