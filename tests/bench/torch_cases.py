"""The work that against_torch.py measures, and the speed that each piece aims for."""

import contextlib
import ctypes as C
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import binding
import torch
import torch_blocks
from torch.nn import functional
from torch.nn.attention import sdpa_kernel

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
NAMES = {F32: "f32", F16: "f16", BF16: "bf16"}
LLAMA_WEIGHTS = (4096, 4096), (1024, 4096), (14336, 4096), (4096, 14336), (128256, 4096)


@dataclass
class Work:
    inputs: list
    # ours(gpu, out, *inputs) and peer(*inputs).
    ours: Callable
    peer: Callable
    flops: float = 0
    # The float64 result, if the peer on float64 inputs would not give it or would need too much.
    exact: Callable | None = None
    # The first input in a form of Clatch's own: bytes, type and shape.
    packed: tuple | None = None


@dataclass
class Case:
    name: str
    make: Callable[[], Work]
    # The least speed as a share of the peer's, and of the copy bandwidth.
    of_peer: float = 0
    of_copy: float = 0
    tier: str = "wgmma"


def random(dtype, *shape):
    return torch.randn(shape, device="cuda", dtype=dtype)


def copy():
    return Work([random(F32, 1 << 27)], lambda gpu, *all: gpu.op("copy", *all), torch.clone)


def elementwise(op, peer, arity, dtype, shape):
    call = "binary" if arity == 2 else "unary"
    inputs = [random(dtype, *shape) for _ in range(arity)]
    return Work(inputs, lambda gpu, *tensors: gpu.op(call, op, *tensors), peer)


add = functools.partial(elementwise, binding.ADD, torch.add, 2)
silu = functools.partial(elementwise, binding.SILU, functional.silu, 1)
swiglu = functools.partial(elementwise, binding.SWIGLU, lambda a, b: functional.silu(a) * b, 2)


def rms_norm(dtype, shape):
    return Work(
        [random(dtype, *shape), random(dtype, shape[-1])],
        lambda gpu, *tensors: gpu.op("rms_norm", *tensors, 1e-5),
        lambda x, weight: functional.rms_norm(x, shape[-1:], weight, 1e-5),
    )


def softmax(dtype, shape):
    return Work(
        [random(dtype, *shape)],
        lambda gpu, *tensors: gpu.op("softmax", *tensors, None, 1.0),
        lambda x: torch.softmax(x, -1),
    )


def layer_norm(dtype, shape):
    return Work(
        [random(dtype, *shape), random(dtype, shape[-1]), random(dtype, shape[-1])],
        lambda gpu, *tensors: gpu.op("layer_norm", *tensors, 1e-5),
        lambda x, weight, bias: functional.layer_norm(x, shape[-1:], weight, bias, 1e-5),
    )


def reduction(kind, peer, axes, dtype, shape):
    listed = (C.c_int * len(axes))(*axes)
    return Work(
        [random(dtype, *shape)],
        lambda gpu, *tensors: gpu.op("reduce", kind, *tensors, len(axes), listed),
        lambda x: peer(x, axes),
    )


REDUCTIONS = {
    "sum_rows": (binding.SUM, torch.sum, (1,)),
    "sum_columns": (binding.SUM, torch.sum, (0,)),
    "sum_all": (binding.SUM, torch.sum, (0, 1)),
    "max_rows": (binding.MAX, torch.amax, (1,)),
    "var_rows": (binding.VAR, lambda x, axes: x.var(axes, correction=0), (1,)),
    "argmax_rows": (binding.ARGMAX, lambda x, axes: x.argmax(*axes), (1,)),
    "logsumexp_rows": (binding.LOGSUMEXP, torch.logsumexp, (1,)),
    "nrm2_all": (binding.NRM2, lambda x, axes: torch.linalg.vector_norm(x, dim=axes), (0, 1)),
}


def cumulative_sum(dtype, shape):
    return Work(
        [random(dtype, *shape)],
        lambda gpu, *tensors: gpu.op("cumulative_sum", *tensors, -1),
        lambda x: x.cumsum(-1),
    )


def permuted(gpu, x, axes):
    return gpu.make("tensor", "tensor_permute", x, (C.c_int * len(axes))(*axes))


def transpose(dtype, shape):
    def ours(gpu, out, x):
        gpu.op("copy", out, permuted(gpu, x, (1, 0)))

    return Work([random(dtype, *shape)], ours, lambda x: x.T.contiguous())


def convolution(stored, dtype, shape):
    """3 x 3, with as many filters as channels. `stored` is the order of the axes in memory."""
    images, channels, height, width = shape
    options = binding.conv2d_options(padding=1)
    axes = [stored.index(axis) for axis in range(4)]

    def peer(x, filters):
        return functional.conv2d(x.permute(axes), filters.permute(axes), padding=1).permute(stored)

    return Work(
        [
            random(dtype, *(lengths[axis] for axis in stored))
            for lengths in (shape, (channels, channels, 3, 3))
        ],
        lambda gpu, *tensors: gpu.op("conv2d", *(permuted(gpu, x, axes) for x in tensors), options),
        peer,
        flops=18 * images * channels**2 * height * width,
    )


def gemm(dtype, m, n, k, transposes):
    flip_a, flip_b = (letter == "T" for letter in transposes)
    options = binding.gemm_options(flip_a, flip_b)
    return Work(
        [
            random(dtype, *((k, m) if flip_a else (m, k))),
            random(dtype, *((n, k) if flip_b else (k, n))),
        ],
        lambda gpu, *tensors: gpu.op("gemm", *tensors, options),
        lambda a, b: (a.T if flip_a else a) @ (b.T if flip_b else b),
        flops=2 * m * n * k if m > 64 else 0,
    )


def gemv(rows, columns):
    inputs = [random(F16, rows, columns), random(F16, columns)]
    return Work(inputs, lambda gpu, *tensors: gpu.op("gemv", *tensors, None), torch.mv)


def quantised_gemv(name, rows, columns):
    """The peer multiplies the same weights as f32."""
    blocks, values = torch_blocks.random_matrix(name, rows, columns, "cuda")
    return Work(
        [values.float(), random(F32, columns)],
        lambda gpu, *tensors: gpu.op("gemv", *tensors, None),
        torch.mv,
        packed=(blocks, binding.QUANTISED[name], (rows, columns)),
    )


def attention(heads, kv_heads, queries, keys, size, causal=False, backend=None):
    """Without a backend, PyTorch chooses its own."""
    options = binding.attention_options(causal)

    def plain(*qkv):
        return functional.scaled_dot_product_attention(*qkv, is_causal=causal, enable_gqa=True)

    def peer(*qkv):
        with sdpa_kernel(backend) if backend else contextlib.nullcontext():
            return plain(*qkv)

    def exact(*qkv):
        parts = zip(*(each.chunk(kv_heads, 1) for each in qkv), strict=True)
        return torch.cat([plain(*(each.double() for each in part)) for part in parts], 1)

    return Work(
        [
            random(F16, 1, heads, queries, size),
            *(random(F16, 1, kv_heads, keys, size) for _ in "kv"),
        ],
        lambda gpu, *tensors: gpu.op("attention", *tensors, options),
        peer,
        flops=(2 if causal else 4) * heads * queries * keys * size if queries == keys else 0,
        exact=exact,
    )


def shaped(title, make, dtype, shape, **targets):
    name = f"{title} {NAMES[dtype]} {'x'.join(map(str, shape))}"
    return Case(name, functools.partial(make, dtype, shape), **targets)


def gemm_case(title, dtype, shape, transposes="NT", **targets):
    name = f"{title} {NAMES[dtype]} {'x'.join(map(str, shape))} {transposes}"
    return Case(name, functools.partial(gemm, dtype, *shape, transposes), **targets)


def all_cases():
    """Shapes of products are M x N x K."""
    yield Case("copy", copy)
    yield shaped("headline add", add, F32, (12, 2048, 2048), of_peer=0.98)
    yield shaped("headline rms_norm", rms_norm, F32, (3072, 3072), of_peer=1.0)
    yield shaped("headline swiglu", swiglu, F32, (3072, 3072), of_peer=1.5)
    yield Case("headline gemv f16 14336x4096", functools.partial(gemv, 14336, 4096), of_peer=0.95)
    yield gemm_case("headline gemm", F16, (4096,) * 3, of_peer=0.9)

    large = {"add": add, "silu": silu, "rms_norm": rms_norm, "layer_norm": layer_norm}
    large["softmax"] = softmax
    large |= {title: functools.partial(reduction, *how) for title, how in REDUCTIONS.items()}
    for (title, make), dtype in itertools.product(large.items(), (F32, F16)):
        yield shaped(f"large {title}", make, dtype, (32768, 4096), of_peer=1.0, of_copy=0.85)
    for dtype in F32, F16:
        yield shaped("other transpose", transpose, dtype, (8192, 8192))
        yield shaped("other cumulative_sum", cumulative_sum, dtype, (32768, 4096))
    for shape in (32, 64, 56, 56), (32, 256, 14, 14):
        yield shaped("other conv nchw", functools.partial(convolution, (0, 1, 2, 3)), F16, shape)
        yield shaped("other conv nhwc", functools.partial(convolution, (0, 2, 3, 1)), F16, shape)
    for name in binding.QUANTISED:
        make = functools.partial(quantised_gemv, name, 14336, 4096)
        yield Case(f"quantised gemv {name} 14336x4096", make, of_copy=0.7)

    causal = functools.partial(attention, 32, 32, 4096, 4096, 128, causal=True)
    yield Case("attention causal 32x4096x128", causal, of_peer=0.8)
    yield Case("attention decode 32/8x16384x128", lambda: attention(32, 8, 1, 16384, 128))
    yield gemm_case("tier portable", F32, (4096,) * 3, "NN", of_peer=0.8, tier="portable")
    yield gemm_case("tier mma", F16, (4096,) * 3, of_peer=0.5, tier="mma")
    for dtype, n, transposes in itertools.product(
        (F32, F16), (1024, 2048), ("NN", "NT", "TN", "TT")
    ):
        yield gemm_case("small", dtype, (50, n, 768), transposes, of_peer=0.9)
    for dtype in F16, BF16:
        for side in 1024, 2048, 4096, 8192:
            yield gemm_case("sweep", dtype, (side,) * 3, of_peer=0.8)
        for m, weights in itertools.product((1, 8, 64, 512, 2048), LLAMA_WEIGHTS):
            yield gemm_case("sweep", dtype, (m, *weights), of_peer=0.8)
