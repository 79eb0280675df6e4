"""Usage: translate.py DRIVER.so LIBRARY <KERNEL.cl

Compiles a kernel for NVIDIA as far as LLVM's IR, and that for this processor. Inline PTX and the
intrinsics become calls into the driver. It reads the typed pointers of LLVM 14.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

TO_IR = """clang-14 -x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_86 -O1 -w -S -o - -
    -emit-llvm -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/nvptx64--nvidiacl.bc
    -Xclang -cl-ext=+cl_khr_fp16"""
TO_LIBRARY = """clang-14 -x ir - -x none -O1 -Xclang -disable-llvm-passes -march=native -w -fPIC
    -shared -Wl,-Bsymbolic,-z,defs -lm"""
STATEMENT = re.compile(r'(?:tail )?call (.*?) asm (?:sideeffect )?"(.*?)", "(.*?)"\((.*)\).*')
ARGUMENT = re.compile(r"(i64|.*?addrspace\(\d\)\*|\S+) (?:noundef |nonnull )*(.*)")


def split(text):
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([{<") - (letter in ")]}>")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def slot(name, number, kind):
    yield f"%{name}.word = getelementptr i64, i64* %operands, i32 {number}"
    yield f"%{name} = bitcast i64* %{name}.word to {kind}*"


def stand_in(number, result, text, constraints, kinds):
    """A function that passes a statement's operands through an array."""
    outputs = [] if result == "void" else split(result.strip("{}"))
    inputs = [each for each in constraints.split(",") if each and each[0] not in "=~"]
    array = f"[{len(text) + 1} x i8]"
    yield f'@text{number} = private constant {array} c"{text}\\00"'
    yield f"@parsed{number} = internal global i8* null"
    parameters = ", ".join(f"{kind} %given{i}" for i, kind in enumerate(kinds))
    yield f"define internal {result} @statement{number}({parameters}) {{"
    yield f"%operands = alloca i64, i32 {len(outputs) + len(inputs)}"
    for i, (constraint, kind) in enumerate(zip(inputs, kinds, strict=True)):
        # An input that is also an output has that one's number as its constraint.
        yield from slot(f"in{i}", constraint if constraint.isdigit() else len(outputs) + i, kind)
        yield f"store i64 0, i64* %in{i}.word"
        yield f"store {kind} %given{i}, {kind}* %in{i}"
    if text:
        start = f"bitcast ({array}* @text{number} to i8*)"
        yield f"call void @run_ptx(i8* {start}, i8** @parsed{number}, i64* %operands)"
    value = "undef" if outputs else ""
    for i, kind in enumerate(outputs):
        yield from slot(f"out{i}", i, kind)
        yield f"%value{i} = load {kind}, {kind}* %out{i}"
        if len(outputs) > 1:
            yield f"%values{i} = insertvalue {result} {value}, {kind} %value{i}, {i}"
        value = f"%values{i}" if len(outputs) > 1 else "%value0"
    yield f"ret {result} {value} }}"


def without_statements(code):
    numbers = {}

    def call(match):
        arguments = [ARGUMENT.match(each).groups() for each in split(match[4])]
        key = (*match.group(1, 2, 3), tuple(kind for kind, _ in arguments))
        values = ", ".join(map(" ".join, arguments))
        return f"call {match[1]} @statement{numbers.setdefault(key, len(numbers))}({values})"

    lines = [STATEMENT.sub(call, code), "declare void @run_ptx(i8*, i8**, i64*)"]
    for key, number in numbers.items():
        lines += stand_in(number, *key)
    return "\n".join(lines)


def exports(code):
    """The `struct link` of programs.c. All of a kernel's arguments are pointers by now."""
    name, parameters = re.search(r"spir_kernel void (@\w+)\((.*)\) ", code).groups()
    kinds = [each[: each.index("*") + 1] for each in split(parameters)]
    yield "define void @run_kernel(i64* %operands) {"
    for i, kind in enumerate(kinds):
        yield from slot(f"in{i}", i, kind)
        yield f"%value{i} = load {kind}, {kind}* %in{i}"
    yield f"call void {name}({', '.join(f'{kind} %value{i}' for i, kind in enumerate(kinds))})"
    yield "ret void }"
    local = re.search(r"^(@\S+) = internal.* addrspace\(3\) global (.*) undef", code, re.M)
    threads = re.search(r"^!\d+ = !{i32 (\d+), i32 1, i32 1}", code, re.M)[1]
    fields = [
        ("void (i64*)*", "@run_kernel"),
        (f"{local[2]} addrspace(3)*", local[1]) if local else ("i8*", "null"),
        ("i32", threads),
        ("i32", str(len(kinds))),
    ]
    layout, values = ", ".join(kind for kind, _ in fields), ", ".join(map(" ".join, fields))
    yield f"@simulated_link = global {{{layout}}} {{{values}}}"


def for_this_processor(code):
    code = "\n".join([without_statements(code), *exports(code), ""])
    code = re.sub(
        r"@llvm\.nvvm\.(?:read\.ptx\.sreg\.)?([\w.]+)",
        lambda match: "@nvvm_" + match[1].replace(".", "_"),
        code,
    )
    code = code.replace("@_Z17get_global_offsetj", "@nvvm_global_offset")
    return re.sub(r'byval\(\S+\)|spir_kernel|"target-\w+"="[^"]*"|^target .*', "", code, flags=re.M)


def main():
    driver, program = sys.argv[1], Path(sys.argv[2])
    code = subprocess.check_output(TO_IR.split(), text=True)
    program.parent.mkdir(parents=True, exist_ok=True)
    # Other processes must never see half of it.
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        made = Path(folder) / program.name
        command = [*TO_LIBRARY.split(), driver, "-o", made]
        subprocess.run(command, input=for_this_processor(code), text=True, check=True)
        made.rename(program)


if __name__ == "__main__":
    main()
