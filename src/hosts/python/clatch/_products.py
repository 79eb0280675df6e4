"""Products of matrices and vectors."""

from clatch import _native
from clatch._calls import as_tensor, as_tensors, checked_out, produce, ran_without_overlap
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
    dtype = promote(a.dtype, b.dtype)
    if a.ndim > 1 and b.ndim > 1:
        return produce(_native.gemm, out, dtype, a.device, a._handle, b._handle)
    matrix, vector = (b.mT, a) if a.ndim == 1 else (a, b)
    return produce(_native.gemv, out, dtype, a.device, matrix._handle, vector._handle)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """The sum of products along an axis. The other axes broadcast."""
    a, b = (moveaxis(x, axis, -1) for x in as_tensors(x1, x2))
    return produce(_native.dot, out, promote(a.dtype, b.dtype), a.device, a._handle, b._handle)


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
