"""The part of Clatch's public C API that the benchmarks call, for PyTorch tensors."""

import ctypes as C
import math

import torch

DTYPES = {torch.float32: 1, torch.float16: 2, torch.bfloat16: 3, torch.int64: 5, torch.uint8: 6}
QUANTISED = {"q4_0": 32, "q5_0": 33, "q8_0": 34, "q4_K": 35, "q5_K": 36, "q6_K": 37}
ADD, MULTIPLY, SWIGLU, SILU = 1, 3, 4, 5
SUM, MEAN, MAX, VAR, ARGMAX, LOGSUMEXP, NRM2 = 0, 1, 3, 5, 7, 10, 11


class ContextOptions(C.Structure):
    _fields_ = (
        ("size", C.c_size_t),
        *((name, C.c_char_p) for name in ("device", "opencl_library", "cache_dir", "tier")),
        *((name, C.c_void_p) for name in ("log", "log_user_data")),
        *((name, C.c_int32) for name in ("cpu_threads", "strict")),
    )


class GemmOptions(C.Structure):
    _fields_ = (
        ("size", C.c_size_t),
        *((name, C.c_double) for name in ("alpha", "beta")),
        ("bias", C.c_void_p),
        *((name, C.c_int32) for name in ("activation", "precision", "transpose_a", "transpose_b")),
    )


class AttentionOptions(C.Structure):
    _fields_ = (
        ("size", C.c_size_t),
        ("scale", C.c_double),
        ("mask", C.c_void_p),
        *((name, C.c_int32) for name in ("precision", "causal")),
    )


class Conv2dOptions(C.Structure):
    _fields_ = (
        ("size", C.c_size_t),
        ("bias", C.c_void_p),
        *((name, C.c_int32 * 2) for name in ("stride", "dilation", "before", "after")),
        ("groups", C.c_int64),
        *((name, C.c_int32) for name in ("activation", "precision")),
    )


def conv2d_options(padding):
    ones, paddings = (1, 1), (padding, padding)
    return C.byref(Conv2dOptions(C.sizeof(Conv2dOptions), None, ones, ones, paddings, paddings, 1))


def gemm_options(transpose_a=False, transpose_b=False):
    size = C.sizeof(GemmOptions)
    return C.byref(GemmOptions(size, 1, 0, transpose_a=transpose_a, transpose_b=transpose_b))


def attention_options(causal):
    return C.byref(AttentionOptions(C.sizeof(AttentionOptions), math.nan, causal=causal))


class Handle:
    """Releases a Clatch object when Python is done with it."""

    def __init__(self, pointer, release):
        self._as_parameter_ = pointer
        self.release = release

    def __del__(self):
        self.release(self._as_parameter_)


class Stream:
    """A stream in strict mode, on the device that the context's options choose."""

    def __init__(self, library, **choices):
        self.library = C.CDLL(library)
        self.library.clatch_last_error.restype = C.c_char_p
        self.library.clatch_context_default_device.restype = C.c_void_p
        options = ContextOptions(C.sizeof(ContextOptions), strict=1, **choices)
        self.context = self.make("context", "context_create", C.byref(options))
        self.device = C.c_void_p(self.library.clatch_context_default_device(self.context))
        self.stream = self.make("stream", "stream_create", self.device)

    def call(self, name, *arguments):
        arguments = [C.c_double(each) if isinstance(each, float) else each for each in arguments]
        if getattr(self.library, "clatch_" + name)(*arguments):
            raise RuntimeError(self.library.clatch_last_error().decode())

    def make(self, kind, name, *arguments):
        made = C.c_void_p()
        self.call(name, *arguments, C.byref(made))
        return Handle(made, getattr(self.library, f"clatch_{kind}_release"))

    def op(self, name, *arguments):
        self.call(name, self.stream, *arguments)

    def empty(self, dtype, shape):
        lengths = (C.c_int64 * len(shape))(*shape)
        return self.make("tensor", "tensor_create", self.device, dtype, len(shape), lengths)

    def copies(self, tensor, count, dtype=None, shape=None):
        """`dtype` and `shape` give the bytes of `tensor` another meaning."""
        host = tensor.cpu().contiguous()
        made = [self.empty(dtype or DTYPES[host.dtype], shape or host.shape) for _ in range(count)]
        self.op("tensor_write", made[0], C.c_void_p(host.data_ptr()), C.c_size_t(host.nbytes))
        for other in made[1:]:
            self.op("copy", other, made[0])
        return made

    def read(self, tensor, like):
        host = torch.empty(like.shape, dtype=like.dtype)
        self.op("tensor_read", tensor, C.c_void_p(host.data_ptr()), C.c_size_t(host.nbytes))
        return host.to(like.device)

    def record(self, run):
        self.op("graph_begin")
        run()
        return self.make("graph", "graph_end", self.stream)


class Gpu(Stream):
    def __init__(self, library, tier):
        super().__init__(library, device=b"gpu", tier=tier.encode())
