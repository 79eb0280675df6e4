"""Compiles the C++ shim against the PyTorch that is running, once, and loads it."""

import hashlib
import importlib.util
import os
import shlex
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from clatch import _native

_SOURCES = Path(__file__).parent / "shim"
_BINARIES = Path(_native.__file__).parent
_TORCH = Path(torch.__file__).parent
_OLDEST_TORCH = "2.11.0.dev"


def _compiler() -> list[str]:
    command = shlex.split(os.environ.get("CXX") or "c++")
    python_headers = Path(sysconfig.get_path("include"))
    if not shutil.which(command[0]) or not (python_headers / "Python.h").exists():
        raise ImportError(
            f"clatch.torch compiles a shim on its first import, with {command[0]} and Python.h. "
            "On Debian or Ubuntu, run: sudo apt-get install g++ python3-dev"
        )
    return [
        *command,
        *shlex.split("-std=c++20 -O1 -fPIC -fvisibility=hidden -Wall -Wextra"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        f"-I{_BINARIES / 'include'}",
        f"-isystem{_TORCH / 'include'}",
        f"-isystem{python_headers}",
        *shlex.split(os.environ.get("CXXFLAGS", "")),
    ]


def _run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise ImportError(
            f"clatch.torch cannot compile its shim for PyTorch {torch.__version__}:\n"
            f"{result.stderr[:4000]}"
        )


def _compile(folder: Path) -> Path:
    compiler, shim = _compiler(), folder / "shim.so"
    objects = {source: folder / f"{source.stem}.o" for source in sorted(_SOURCES.glob("*.cpp"))}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda source: _run(*compiler, "-c", source, "-o", objects[source]), objects))
    # These are all loaded by now, so the shim needs no search path.
    libraries = [*_BINARIES.glob("lib/libclatch.so.?")]
    libraries += [_TORCH / f"lib/lib{name}.so" for name in ("c10", "torch_cpu", "torch_python")]
    _run(*compiler, "-shared", *objects.values(), *libraries, "-o", shim)
    shim.chmod(0o700)
    return shim


def _file_name() -> str:
    digest = hashlib.sha256(f"{torch.version.git_version} {_native.version}".encode())
    for source in sorted([*_SOURCES.iterdir(), *_BINARIES.glob("include/clatch/*.h")]):
        digest.update(source.read_bytes())
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    return f"{torch.__version__}-{digest.hexdigest()[:16]}{suffix}"


def _is_trusted(path: Path) -> bool:
    """The shim is code, so nobody else may be able to write it. A link fails by its mode."""
    status = path.lstat()
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _private_folder() -> Path | None:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("CLATCH_CACHE_DIR", "").strip() or f"{caches}/clatch").expanduser()
    folder = root / "torch"
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        is_open = root.stat().st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH
        return folder if _is_trusted(folder) and not is_open else None
    except OSError:
        return None


def _import(path: Path) -> Any:
    specification = importlib.util.spec_from_file_location("clatch_torch_shim", path)
    assert specification and specification.loader
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def _load() -> Any:
    if not sys.platform.startswith("linux") or torch.__version__ < _OLDEST_TORCH:
        raise ImportError("clatch.torch takes Linux, and PyTorch 2.11 or later")
    if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(f"PyTorch has room for one added device, and {taken!r} has taken it")
    folder, name = _private_folder(), _file_name()
    if folder and (folder / name).exists() and _is_trusted(folder / name):
        return _import(folder / name)
    folder = folder if folder and os.access(folder, os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = _compile(Path(scratch))
        return _import(built.replace(folder / name) if folder else built)


shim = _load()
