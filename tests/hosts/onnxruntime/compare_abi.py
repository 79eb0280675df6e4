#!/usr/bin/env python3
"""Holds the adapter's abi.h against the headers of ONNX Runtime 1.24.

What abi.h defines is renamed and put behind those headers, and the compiler asserts that every
number, offset, size and type is theirs. Nothing runs, so CC may be a cross compiler.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ABI = Path(__file__).parents[3] / "src/hosts/onnxruntime/abi.h"
CONSTANT = r"\b(\w+) = \d"
ENUM = r"\} (\w+);"
TABLE = r"\b(struct|union) (\w+) \{(.*?)^\};"


def members(body: str) -> Iterator[str]:
    for declaration in body.split(";")[:-1]:
        slot = re.search(r"\b(?:FALLIBLE_AT\(|AT\(\d+,)[^,]+,\s*(\w+)", declaration)
        name = (slot or re.search(r"(\w+)(?:\)\(|\[|$)", declaration)).group(1)
        if not name.startswith("unused"):
            yield name


def claims(header: str) -> Iterator[str]:
    yield 'sizeof ORT_TSTR("path") == sizeof our_ORT_TSTR("path")'
    yield from (f"(int){name} == (int)our_{name}" for name in re.findall(CONSTANT, header))
    yield from (f"sizeof({name}) == sizeof(our_{name})" for name in re.findall(ENUM, header))
    for kind, name, body in re.findall(TABLE, header, re.DOTALL | re.MULTILINE):
        ours = f"{kind} our_{name}"
        if kind == "struct":
            yield f"sizeof({name}) == sizeof({ours})"
        for member in members(body):
            yield f"offsetof({name}, {member}) == offsetof({ours}, {member})"
            types = (f"__typeof__((({table} *)0)->{member})" for table in (name, ours))
            yield f"__builtin_types_compatible_p({', '.join(types)})"


def renamed(header: str) -> str:
    """Names of types still mean the host's where they are used."""
    header = re.sub(r"#pragma once|typedef union .*;", "", header)
    header = re.sub(rf"(?={CONSTANT})|(?=ORT_TSTR)", "our_", header)
    header = re.sub(ENUM, r"} our_\1;", header)
    return re.sub(r"\b(struct|union) (\w+) \{", r"\1 our_\2 {", header)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    theirs = next(parser.parse_args().prefix.glob("include/**/onnxruntime_c_api.h"))

    header = re.sub(r"/\*.*?\*/", "", ABI.read_text(), flags=re.DOTALL)
    assertions = [f"_Static_assert({claim}, {json.dumps(claim)});" for claim in claims(header)]
    source = "\n".join(["#include <onnxruntime_c_api.h>", renamed(header), *assertions])
    compiler = [*os.environ.get("CC", "cc").split(), "-isystem", str(theirs.parent)]
    command = [*compiler, "-std=c11", "-fsyntax-only", "-xc", "-"]
    if subprocess.run(command, input=source, text=True).returncode:
        sys.exit(f"abi.h differs from {theirs}")
    print(f"abi.h agrees with ONNX Runtime's headers in {len(assertions)} facts")


if __name__ == "__main__":
    main()
