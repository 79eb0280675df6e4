#!/usr/bin/env python3
"""Builds the manual's C examples against the installation that pkg-config finds, and runs them.

A whole program runs with a driver and without one, and must print what its comments say it prints.
A fragment runs inside surroundings.c, where any status but CLATCH_OK ends it.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DRIVER = {"CLATCH_DEVICE": "opencl", "CLATCH_STRICT": "1"}
NO_DRIVER = {"CLATCH_OPENCL_LIBRARY": "/no/such/library.so"}
HEADERS = "".join(header.read_text() for header in (ROOT / "include/clatch").glob("*.h"))
CHECKS = "".join(
    f"#define {name}(...) checked({name}(__VA_ARGS__))\n"
    for name in re.findall(r"CLATCH_API clatch_status (\w+)\(", HEADERS)
)


def build(packages, *arguments):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages], text=True)
    compiler = ["cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-o", "example"]
    subprocess.run([*compiler, *arguments, *shlex.split(flags)], check=True)


def run(variables):
    return subprocess.check_output(["./example"], env={**os.environ, **variables}, text=True)


def try_program(code):
    Path("example.c").write_text(code)
    build(["clatch-loader" if "<clatch/loader.h>" in code else "clatch"], "example.c")
    promised = re.findall(r"/\* prints (.*?) \*/", code)
    for variables in DRIVER, NO_DRIVER:
        printed = run(variables).splitlines()
        if not printed or (promised and printed != promised):
            sys.exit(f"With {variables} it printed {printed}, not {promised or 'a line'}")


def try_fragment(code):
    Path("fragment.inc").write_text(CHECKS + code)
    options = ['-DFRAGMENT="fragment.inc"', "-I.", "-Wno-unused-variable"]
    build(["clatch", "clatch-loader"], *options, HERE / "surroundings.c", "-ldl")
    run(DRIVER)


def main():
    examples = [
        (page, code)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for code in re.findall(r"^```c\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    ]
    if not examples or examples[0][0].name != "README.md":
        sys.exit("The README has no C example")
    for page, code in examples:
        print(f"{page.relative_to(ROOT)}: {code.splitlines()[0]}", flush=True)
        (try_program if "int main(" in code else try_fragment)(code)


if __name__ == "__main__":
    main()
