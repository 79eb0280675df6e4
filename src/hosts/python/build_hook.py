"""Lets Hatchling build Clatch's libraries with the project's own Makefile, outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = ["configure.ac", "Makefile.am", "include", "kernels", "m4", "src", "tests"]
# What autoreconf makes. A source package has them, so that it builds without the autotools.
GENERATED = ["configure", "Makefile.in", "aclocal.m4", "build-aux", "sources.am"]
# Programs, and the Debian packages that have them.
AUTOTOOLS = {
    "autoreconf": "autoconf",
    "automake": "automake",
    "libtoolize": "libtool",
    "pkg-config": "pkg-config",
}
COMPILER = shlex.split(os.environ.get("CC") or "cc")
PYTHON_HEADERS = f"-I{sysconfig.get_path('include')}"


def has_header(name: str) -> bool:
    flags = shlex.split(os.environ.get("CPPFLAGS", ""))
    command = [*COMPILER, *flags, PYTHON_HEADERS, "-E", "-include", name, "-x", "c", os.devnull]
    return subprocess.run(command, capture_output=True).returncode == 0


def missing_programs(programs: dict[str, str]) -> dict[str, str]:
    return {name: package for name, package in programs.items() if not shutil.which(name)}


def missing_for_compiling() -> dict[str, str]:
    missing = missing_programs({COMPILER[0]: "gcc libc6-dev", "make": "make"})
    if COMPILER[0] not in missing:
        headers = {"CL/cl_icd.h": "opencl-c-headers", "Python.h": "python3-dev"}
        missing |= {name: package for name, package in headers.items() if not has_header(name)}
    return missing


def refuse_if_any(missing: dict[str, str]) -> None:
    if missing:
        sys.exit(
            f"Clatch cannot be built, because this machine lacks: {', '.join(missing)}\n"
            f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing.values())}"
        )


def run(folder: Path, *command: str | Path) -> None:
    if subprocess.run(command, cwd=folder).returncode:
        sys.exit(f"Clatch cannot be built: {shlex.join(map(str, command))} failed, as shown above")


def copy_sources(root: Path, tree: Path, names: list[str]) -> None:
    products = shutil.ignore_patterns("*.o", "*.lo", "*.la", ".libs", ".deps", ".dirstamp")
    for name in names:
        if (root / name).is_dir():
            shutil.copytree(root / name, tree / name, ignore=products)
        else:
            shutil.copy2(root / name, tree)


def build_libraries(tree: Path) -> Path:
    """Returns the folder that they are installed in."""
    # With the system's own folder as libdir, libtool adds no search path to the libraries.
    flags = os.environ.get("CFLAGS", "-O2")
    run(
        tree,
        "sh",
        "configure",
        "--quiet",
        "--bindir=/usr/bin",
        "--libdir=/usr/lib",
        f"CC={shlex.join(COMPILER)}",
        f"CFLAGS={flags}",
    )
    # Unpacking may have changed the files' times, which must not call for the autotools.
    make = ["make", "--silent", "ACLOCAL=:", "AUTOCONF=:", "AUTOMAKE=:", f"DESTDIR={tree}/stage"]
    for target in "libLTLIBRARIES", "pluginexecLTLIBRARIES", "pluginexecPROGRAMS", "binPROGRAMS":
        run(tree, *make, f"--jobs={len(os.sched_getaffinity(0))}", f"install-{target}")
    return tree / "stage/usr/lib"


def build_binaries(tree: Path) -> dict[str, str]:
    """Returns each file with its place in the wheel."""
    libraries = build_libraries(tree)
    extension = tree / "_native.abi3.so"
    flags = [os.environ.get(name, "") for name in ("CPPFLAGS", "CFLAGS", "LDFLAGS")]
    run(
        tree,
        *COMPILER,
        *shlex.split("-std=c11 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden -Iinclude"),
        *shlex.split(" ".join(flags)),
        PYTHON_HEADERS,
        *sorted(tree.glob("src/hosts/python/native/*.c")),
        f"-L{libraries}",
        "-lclatch",
        "-Wl,-rpath,$ORIGIN/lib",
        f"-o{extension}",
    )
    # A wheel has no links, so each library goes in once, under its soname.
    files = [*libraries.glob("*.so.?"), *libraries.glob("clatch/*.so")]
    files += [libraries / "clatch" / helper for helper in ("clatch-probe", "clatch-compile")]
    places = {str(file.resolve()): f"clatch/lib/{file.relative_to(libraries)}" for file in files}
    places[str(libraries.parent / "bin/clatch")] = "clatch/bin/clatch"
    # clatch.torch compiles its shim against these.
    places[str(tree / "include/clatch")] = "clatch/include/clatch"
    return {**places, str(extension): f"clatch/{extension.name}"}


class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, is_wheel = Path(self.root), self.target_name == "wheel"
        self.scratch = tempfile.TemporaryDirectory(prefix="clatch-")
        # .ci/build-windows has cross-compiled these.
        if is_wheel and (files := os.environ.get("CLATCH_WINDOWS_FILES")):
            build_data.update(pure_python=False, tag="cp310-abi3-win_amd64")
            build_data["force_include"][files] = "clatch"
            return
        # A checkout's own configure script may be out of date.
        is_generated = (root / "configure").exists() and not (root / ".git").exists()
        refuse_if_any(
            (missing_for_compiling() if is_wheel else {})
            | ({} if is_generated else missing_programs(AUTOTOOLS))
        )
        tree = Path(self.scratch.name)
        copy_sources(root, tree, SOURCES + GENERATED if is_generated else SOURCES)
        if not is_generated:
            run(tree, "autoreconf", "--install")
        if is_wheel:
            platform = sysconfig.get_platform().replace("-", "_")
            build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")
            build_data["force_include"].update(build_binaries(tree))
        else:
            build_data["force_include"].update({str(tree / name): name for name in GENERATED})

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
