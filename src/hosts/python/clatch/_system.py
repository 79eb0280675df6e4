"""What differs between systems: where the package's binaries are, and how they are run."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

_PACKAGE = Path(__file__).parent

if sys.platform == "win32":
    os.add_dll_directory(str(_PACKAGE / "bin"))

    def adapter_path(package: Path, name: str) -> Path:
        return package / f"bin/{name}.dll"

    def ggml_libraries(llama: str) -> tuple[ctypes.CDLL, ctypes.CDLL]:
        """The one with the registry, and the base. A DLL gives only its own functions."""
        folder = Path(llama).parent
        return ctypes.CDLL(str(folder / "ggml.dll")), ctypes.CDLL(str(folder / "ggml-base.dll"))

    def narrow_path(path: str) -> bytes:
        """As a C++ host reads it, which is in the system's code page."""
        return path.encode("mbcs")

    def become_command(arguments: list[str]) -> None:
        # Ctrl-C is for the command, which gets it too.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call([_PACKAGE / "bin/clatch.exe", *arguments]))

    def around_fork(before: Callable[[], None], after: Callable[[], None]) -> None:
        """No process forks here."""

else:

    def adapter_path(package: Path, name: str) -> Path:
        return package / f"lib/clatch/{name}.so"

    def ggml_libraries(llama: str) -> tuple[ctypes.CDLL, ctypes.CDLL]:
        """ggml's functions are found through a library that needs them."""
        return ctypes.CDLL(llama), ctypes.CDLL(llama)

    def narrow_path(path: str) -> bytes:
        return os.fsencode(path)

    def become_command(arguments: list[str]) -> None:
        # Python ignores these, and a program would inherit that.
        for number in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        os.execv(_PACKAGE / "bin/clatch", ["clatch", *arguments])

    def around_fork(before: Callable[[], None], after: Callable[[], None]) -> None:
        os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)
