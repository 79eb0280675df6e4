"""Products of matrices and vectors."""

import math
from collections.abc import Sequence

from clatch import _dtypes, _native
from clatch._calls import (
    allocate,
    as_tensor,
    as_tensors,
    checked_out,
    compute,
    either,
    enumerator,
    op_number,
    produce,
)
from clatch._dtypes import DType, DTypeLike, as_dtype, promote
from clatch._elementwise import conj
from clatch._errors import InvalidArgumentError
from clatch._manipulation import axes_of, moveaxis, reshape
from clatch._tensor import Array, Tensor

__all__ = ["axpy", "dot", "einsum", "gemm", "matmul", "pack_weights", "tensordot", "vecdot"]


def _product_type(*factors: Tensor) -> DType:
    return promote(*([x.dtype for x in factors if x.dtype.kind != "q"] or [_dtypes.float32]))


def matmul(x1: Array, x2: Array, /, *, out: Tensor | None = None) -> Tensor:
    """The matrix product. float64 and the integers have no fast kernels. x1 may be quantised."""
    a, b = as_tensors(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise InvalidArgumentError(f"matmul needs axes, but has shapes {a.shape} and {b.shape}")
    target = either(out, _product_type(a, b))
    if a.ndim == b.ndim == 1:
        return compute(_native.dot, target, a, b)
    if a.ndim > 1 and b.ndim > 1:
        return compute(_native.gemm, target, a, b)
    return compute(_native.gemv, target, *((b.mT, a) if a.ndim == 1 else (a, b)))


def gemm(
    a: Array,
    b: Array,
    /,
    bias: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 0.0,
    activation: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    precision: str = "exact",
    out: Tensor | None = None,
) -> Tensor:
    """activation(alpha * a @ b + beta * out + bias). Quantised weights b[N, K] take transpose_b."""
    a, b = as_tensors(a, b)
    if beta and out is None:
        raise InvalidArgumentError("beta multiplies what out holds, so it needs out")
    return compute(
        _native.gemm,
        either(out, _product_type(a, b)),
        a,
        b,
        bias=bias,
        alpha=alpha,
        beta=beta,
        activation=op_number("activation", activation),
        transpose_a=bool(transpose_a),
        transpose_b=bool(transpose_b),
        precision=enumerator("precision", precision),
    )


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """The sum of conj(x1) * x2 along an axis. The other axes broadcast."""
    a, b = (moveaxis(x, axis, -1) for x in as_tensors(x1, x2))
    a = conj(a) if a.dtype.kind == "c" else a
    return compute(_native.dot, either(out, promote(a.dtype, b.dtype)), a, b)


def dot(x1: Array, x2: Array, /, *, out: Tensor | None = None) -> Tensor:
    """`matmul` for vectors and matrices, where NumPy's two functions agree."""
    a, b = as_tensors(x1, x2)
    if a.ndim > 2 or b.ndim > 2:
        raise InvalidArgumentError("dot takes vectors and matrices; use matmul or vecdot")
    return matmul(a, b, out=out)


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    """Sums products over pairs of axes. A number pairs the last of x1 with the first of x2."""
    a, b = as_tensors(x1, x2)
    if not isinstance(axes, Sequence):
        if axes < 0:
            raise InvalidArgumentError(f"axes is {axes}, but must not be negative")
        axes = range(-axes, 0), range(axes)
    of_a, of_b = axes_of(axes[0], a.ndim), axes_of(axes[1], b.ndim)
    summed = [a.shape[axis] for axis in of_a]
    if summed != [b.shape[axis] for axis in of_b]:
        raise InvalidArgumentError(f"axes {of_a} of {a.shape} differ from {of_b} of {b.shape}")
    a, b = moveaxis(a, of_a, range(len(summed))), moveaxis(b, of_b, range(len(summed)))
    rows, columns, depth = a.shape[len(summed) :], b.shape[len(summed) :], math.prod(summed)
    left, right = reshape(a, (depth, math.prod(rows))), reshape(b, (depth, math.prod(columns)))
    return reshape(matmul(left.T, right), rows + columns)


def einsum(
    equation: str, /, *operands: Array, precision: str = "exact", out: Tensor | None = None
) -> Tensor:
    """As numpy.einsum. The operands are multiplied from left to right."""
    tensors = as_tensors(*operands)
    if not tensors:
        raise InvalidArgumentError("einsum needs at least one operand")
    dtype, handles = promote(*(x.dtype for x in tensors)), tuple(x._handle for x in tensors)
    narrowing = enumerator("precision", precision)
    return produce(_native.einsum, out, dtype, tensors[0].device, handles, equation, narrowing)


def axpy(alpha: float, x: Array, y: Tensor, /) -> Tensor:
    """y += alpha * x, with one rounding to the type of y, which it returns."""
    return compute(_native.axpy, checked_out(y), as_tensor(x, y.device), alpha=alpha)


def pack_weights(
    codes: Array, scales: Array, /, zero_points: Array | None = None, *, dtype: DTypeLike
) -> Tensor:
    """(codes - zero_points) * scales as q4_0, q8_0, q4_w or q8_w. 32 uint8 codes share a scale."""
    codes, scales = as_tensors(codes, scales)
    out = allocate(codes.shape, as_dtype(dtype), codes.device)
    return compute(_native.pack_weights, out, codes, scales, zero_points)
