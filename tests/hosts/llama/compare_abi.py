#!/usr/bin/env python3
"""Holds the adapter's abi.h against the headers in a source tree of ggml.

One program prints every constant, offset and size that abi.h declares. It is built with each of
the two, and must print the same. The compiler compares the functions' types.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ABI = Path(__file__).parents[3] / "src/hosts/ggml/abi.h"
# Hosts differ in its length, which tables.c measures.
GROWING_STRUCT = "ggml_backend_buffer_i"

# Fills a small set, so that look-ups collide and wrap round, and at last find it full.
LOOK_UPS = r"""
    struct ggml_tensor *keys[37];
    uint32_t used[2] = {0};
    const struct ggml_hash_set set = {.size = 37, .used = used, .keys = keys};
    for (uintptr_t step = 0; step < 60; step++) {
        struct ggml_tensor *key = (void *)(0x1000 + step % 40 * (step % 40) * 368);
        const size_t slot = ggml_hash_find(&set, key);
        const int taken = slot == GGML_HASHSET_FULL ? -1 : ggml_bitset_get(used, slot);
        printf("look-up %d: slot %zu, taken %d\n", (int)step, slot, taken);
        if (taken == 0) {
            used[slot / 32] |= 1U << slot % 32;
            keys[slot] = key;
        }
    }
"""


def fields(body: str) -> Iterator[str]:
    nested = r"struct \{(.*?)\} (\w+);"
    for inner, name in re.findall(nested, body, re.DOTALL):
        yield from (f"{name}.{field}" for field in fields(inner))
    body = re.sub(nested, "", body, flags=re.DOTALL)
    body = re.sub(r"\[.*?\]", "", re.sub(r"\(\*(\w+)\)\(.*?\)", r" \1", body, flags=re.DOTALL))
    yield from (name for name in re.findall(r"(\w+)[,;]", body) if not name.startswith("unused"))


def facts(header: str) -> Iterator[str]:
    yield from re.findall(r"\b(GGML_\w+) =", header)
    yield from (f"sizeof({name})" for name in re.findall(r"^(enum \w+) \{", header, re.MULTILINE))
    for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", header, re.DOTALL | re.MULTILINE):
        if name != GROWING_STRUCT:
            yield f"sizeof(struct {name})"
        for field in fields(body):
            yield f"offsetof(struct {name}, {field})"
            yield f"sizeof(((struct {name} *)0)->{field})"


def output_of(head: str, body: str, *options: str) -> list[str]:
    source = f"{head}\n#include <stdio.h>\nint main(void) {{\n{body}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/facts"
        # Optimising drops the unused helpers of ggml's headers, which call into ggml.
        compiler = [*os.environ.get("CC", "cc").split(), "-O1", "-xc", "-", "-o", program]
        subprocess.run([*compiler, *options], input=source, text=True, check=True)
        return subprocess.check_output([program], text=True).splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    tree = parser.parse_args().tree

    header = re.sub(r"/\*.*?\*/", "", ABI.read_text(), flags=re.DOTALL)
    functions = re.findall(r"^(?!static|typedef)\w[^;{}]*\);", header, re.MULTILINE)
    listed = list(facts(header))
    body = (
        "".join(f'printf("{fact} = %lld\\n", (long long){fact});\n' for fact in listed) + LOOK_UPS
    )
    ours = output_of(f'#include "{ABI}"', body)
    head = "\n".join(["#include <ggml-backend-impl.h>", "#include <ggml-impl.h>", *functions])
    theirs = output_of(head, body, "-isystem", f"{tree}/include", "-isystem", f"{tree}/src")

    differences = [(our, their) for our, their in zip(ours, theirs, strict=True) if our != their]
    for our, their in differences:
        print(f"abi.h has {our}, but ggml has {their}")
    print(f"{len(differences)} differences in {len(listed)} numbers and {len(functions)} functions")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
