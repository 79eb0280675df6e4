"""Products of matrices and vectors."""

from clatch import _native
from clatch._calls import (
    as_tensor,
    as_tensors,
    checked_out,
    output,
    ran_without_overlap,
    widest_shape,
    write,
)
from clatch._dtypes import promote
from clatch._errors import InvalidArgumentError
from clatch._manipulation import moveaxis
from clatch._tensor import Array, Tensor

__all__ = ["axpy", "dot", "matmul", "vecdot"]


def matmul(x1: Array, x2: Array, /, *, out: Tensor | None = None) -> Tensor:
    """The matrix product. Only float32, float16 and bfloat16 have fast kernels."""
    a, b = as_tensors(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise InvalidArgumentError(f"matmul needs axes, but has shapes {a.shape} and {b.shape}")
    if a.ndim == b.ndim == 1:
        return vecdot(a, b, out=out)
    columns = b.shape[-1:] if b.ndim > 1 else ()
    shape = widest_shape(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns
    out = matrix = output(out, shape, promote(a.dtype, b.dtype), a.device)
    if a.ndim == 1:
        a, matrix = a[None], out[..., None, :]
    if b.ndim == 1:
        b, matrix = b[:, None], out[..., None]
    write(_native.gemm, matrix, a._handle, b._handle)
    return out


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """The sum of products along an axis. The other axes broadcast."""
    a, b = (moveaxis(x, axis, -1) for x in as_tensors(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise InvalidArgumentError(f"the vectors have lengths {a.shape[-1]} and {b.shape[-1]}")
    out = output(out, widest_shape(a.shape, b.shape)[:-1], promote(a.dtype, b.dtype), a.device)
    return write(_native.dot, out, a._handle, b._handle)


def dot(x1: Array, x2: Array, /, *, out: Tensor | None = None) -> Tensor:
    """`matmul` for vectors and matrices, where NumPy's two functions agree."""
    a, b = as_tensors(x1, x2)
    if a.ndim > 2 or b.ndim > 2:
        raise InvalidArgumentError("dot takes vectors and matrices; use matmul or vecdot")
    return matmul(a, b, out=out)


def axpy(alpha: float, x: Array, y: Tensor, /) -> Tensor:
    """y += alpha * x, with one rounding to the type of y, which it returns."""
    x = as_tensor(x, checked_out(y).device)
    if not ran_without_overlap(_native.axpy, y, alpha, x._handle):
        # The op reads y too, so it is x that moves apart.
        y.device._call(_native.axpy, y._handle, alpha, x.astype(x.dtype)._handle)
    return y
