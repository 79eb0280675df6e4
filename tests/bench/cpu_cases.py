"""The work that against_cpu.py measures."""

import ctypes as C
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import binding
import numpy
import torch
from torch.nn import functional

F32, F64, F16, BF16 = torch.float32, torch.float64, torch.float16, torch.bfloat16
I32, U8, BOOL = torch.int32, torch.uint8, torch.bool
NAMES = {F32: "f32", F64: "f64", F16: "f16", BF16: "bf16", I32: "i32", U8: "u8", BOOL: "bool"}
HALVES = F16, BF16
SHORT_ROW = 128
GEMM_SIDE = 2048
EPSILON = 1e-5


@dataclass
class Case:
    name: str
    make_inputs: Callable[[], list]
    # ours(cpu, out, *inputs)
    ours: Callable
    # peer(*inputs, out=None), which may ignore `out` and return a tensor of its own.
    peer: Callable


def random(dtype, *shape):
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(2 if dtype == BOOL else 100, shape, dtype=dtype)


def randoms(dtype, *shapes):
    return lambda: [random(dtype, *shape) for shape in shapes]


def op_number(cpu, name):
    names = C.CFUNCTYPE(C.c_char_p, C.c_int)(("clatch_op_name", cpu.library))
    return next(op for op in itertools.count(1) if names(op).decode() == name)


def mapped(op, peer, make_inputs, label):
    number = functools.cache(op_number)

    def ours(cpu, out, *inputs):
        cpu.op("unary" if len(inputs) == 1 else "binary", number(cpu, op), out, *inputs)

    return Case(f"{op} {label}", make_inputs, ours, peer)


def with_out(operator):
    """For an operator of PyTorch's whose `out` cannot be None."""
    return lambda *inputs, out=None: (
        operator(*inputs) if out is None else operator(*inputs, out=out)
    )


def cast(source, target, shape):
    def peer(x, out=None):
        return x.to(target) if out is None else out.copy_(x)

    name = f"cast {NAMES[source]} to {NAMES[target]}"
    return Case(name, randoms(source, shape), lambda cpu, *all: cpu.op("copy", *all), peer)


UNARY = {
    "relu": functools.partial(torch.clamp_min, min=0),
    **{name: getattr(torch, name) for name in ("exp", "sin", "tanh", "erf", "sigmoid")},
    "silu": with_out(torch.ops.aten.silu),
    "gelu": with_out(torch.ops.aten.gelu),
}


def elementwise(side):
    square = side, side
    binary = {"add": torch.add, "multiply": torch.mul, "less": torch.lt}

    def positive():
        return [random(F32, *square).abs() + 0.01]

    def crossed():
        return [random(F32, *square), random(F32, *square).T]

    for op, dtype in [
        *((op, F32) for op in binary),
        *(("add", each) for each in (F64, I32, U8)),
    ]:
        yield mapped(op, binary[op], randoms(dtype, square, square), NAMES[dtype])
    yield mapped("divide", torch.div, lambda: [random(F32, *square), *positive()], "f32")
    yield mapped("add", torch.add, randoms(F32, square, (side,)), "f32, broadcast row")
    yield mapped("add", torch.add, crossed, "f32, one transposed")
    for op, dtype in [*((op, F32) for op in UNARY), ("exp", F64)]:
        yield mapped(op, UNARY[op], randoms(dtype, square), NAMES[dtype])
    for op in "log", "sqrt":
        yield mapped(op, getattr(torch, op), positive, "f32")
    yield mapped("pow", torch.pow, lambda: [*positive(), random(F32, *square)], "f32")


def halves(side):
    square = side, side
    peers = {"add": torch.add, "multiply": torch.mul, "maximum": torch.maximum, "less": torch.lt}
    for dtype in HALVES:
        name = NAMES[dtype]

        def quotient(dtype=dtype):
            return [random(dtype, *square), random(dtype, *square).abs() + 0.01]

        for op, peer in peers.items():
            yield mapped(op, peer, randoms(dtype, square, square), name)
        yield mapped("divide", torch.div, quotient, name)
        yield mapped("add", torch.add, randoms(dtype, square, (side,)), f"{name}, broadcast row")
        for op in "relu", "exp", "tanh", "sigmoid", "silu", "gelu":
            yield mapped(op, UNARY[op], randoms(dtype, square), name)
        yield cast(F32, dtype, square)
        yield cast(dtype, F32, square)


def row_shapes(side):
    """Types and shapes, with their names."""
    for dtype, length in (F32, side), (F16, side), (BF16, side), (F32, SHORT_ROW):
        yield f"{NAMES[dtype]}, rows of {length}", dtype, (side * side // length, length)


def norms(side):
    for label, dtype, shape in row_shapes(side):
        row = shape[1:]
        yield Case(
            f"RMSNorm {label}",
            randoms(dtype, shape, row),
            lambda cpu, *all: cpu.op("rms_norm", *all, EPSILON),
            lambda x, weight, out=None: functional.rms_norm(x, weight.shape, weight, EPSILON),
        )
        yield Case(
            f"LayerNorm {label}",
            randoms(dtype, shape, row, row),
            lambda cpu, *all: cpu.op("layer_norm", *all, EPSILON),
            lambda x, *all, out=None: functional.layer_norm(x, x.shape[1:], *all, EPSILON),
        )


def softmax(side):
    for label, dtype, shape in row_shapes(side):
        yield Case(
            f"softmax {label}",
            randoms(dtype, shape),
            lambda cpu, *all: cpu.op("softmax", *all, None, 1.0),
            lambda x, out=None: torch.softmax(x, -1, out=out),
        )


def reduction(kind, dtype, over, side):
    axes = {"all": (0, 1), "each row": (1,), "each column": (0,)}[over]
    peers = {
        "max": torch.amax,
        "var": functools.partial(torch.var, correction=0),
        "argmax": lambda x, dim: torch.argmax(x, *dim),
        "nrm2": torch.linalg.vector_norm,
    }
    peer = peers.get(kind) or getattr(torch, kind)
    arguments = len(axes), (C.c_int * len(axes))(*axes)
    return Case(
        f"{kind} {NAMES[dtype]}, {over}",
        randoms(dtype, (side, side)),
        lambda cpu, *all: cpu.op("reduce", getattr(binding, kind.upper()), *all, *arguments),
        lambda x, out=None: peer(x, dim=axes),
    )


def reductions(side):
    for dtype in F32, F64, I32:
        yield reduction("sum", dtype, "all", side)
    for dtype in HALVES:
        yield reduction("sum", dtype, "all", side)
        yield reduction("sum", dtype, "each column", side)
        yield reduction("mean", dtype, "each row", side)
        yield reduction("max", dtype, "each row", side)
    yield reduction("nrm2", F32, "all", side)
    for kind in "sum", "max", "argmax", "var", "logsumexp":
        for over in "each row", "each column":
            yield reduction(kind, F32, over, side)
    flat = (side * side,)
    yield Case(
        "dot f32", randoms(F32, flat, flat), lambda cpu, *all: cpu.op("dot", *all), torch.dot
    )
    yield Case(
        "cumulative sum f32, each row",
        randoms(F32, (side, side)),
        lambda cpu, *all: cpu.op("cumulative_sum", *all, 1),
        functools.partial(torch.cumsum, dim=1),
    )


def gemm(_side):
    def peer(a, b, out=None):
        return torch.from_numpy(
            numpy.matmul(a.numpy(), b.numpy(), out=None if out is None else out.numpy())
        )

    square = GEMM_SIDE, GEMM_SIDE
    yield Case(
        f"GEMM f32 {GEMM_SIDE}^3",
        randoms(F32, square, square),
        lambda cpu, *all: cpu.op("gemm", *all, None),
        peer,
    )


def products_of_halves(side):
    """A layer's weights, with one row of input and with many."""

    def ours(cpu, *all):
        cpu.op("gemm", *all, binding.gemm_options(transpose_b=True))

    def peer(x, weights, out=None):
        return torch.mm(x, weights.T, out=out)

    for dtype, (rows, width) in itertools.product(HALVES, [(1, side), (256, side // 4)]):
        name = f"GEMM {NAMES[dtype]} {rows} x {width} x {width}"
        yield Case(name, randoms(dtype, (rows, width), (width, width)), ours, peer)


# Each family's name, its cases for a side, its peer, and the geometric mean that it aims for.
FAMILIES = (
    ("elementwise", elementwise, "PyTorch", 1.0),
    ("elementwise on f16 and bf16", halves, "PyTorch", 0.9),
    ("norms", norms, "PyTorch", 1.0),
    ("softmax", softmax, "PyTorch", 1.0),
    ("reductions", reductions, "PyTorch", 1.0),
    ("GEMM", gemm, "OpenBLAS", 0.8),
    ("GEMM on f16 and bf16", products_of_halves, "PyTorch", 0.9),
)
