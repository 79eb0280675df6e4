"""Small dense matrices, and Fourier transforms."""

from numpy.lib.array_utils import normalize_axis_index

from clatch import _dtypes, _native
from clatch._calls import as_tensor, compute, either
from clatch._manipulation import moveaxis
from clatch._tensor import Array, Tensor

__all__ = ["det", "dft", "sinkhorn", "solve_triangular"]


def det(x: Array, /, *, out: Tensor | None = None) -> Tensor:
    """The determinants of x[..., N, N]."""
    return compute(_native.determinant, out, x)


def solve_triangular(
    a: Array,
    b: Array,
    /,
    *,
    upper: bool = False,
    unit_diagonal: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """float32 x[..., N, K] from a @ x = b. It reads only one triangle of a[..., N, N]."""
    triangle = {"upper": bool(upper), "unit_diagonal": bool(unit_diagonal)}
    return compute(_native.solve_triangular, either(out, _dtypes.float32), a, b, **triangle)


def sinkhorn(x: Array, /, steps: int, *, eps: float = 0.0, out: Tensor | None = None) -> Tensor:
    """Divides matrices of up to 8 x 8 by their column sums and their row sums in turn."""
    return compute(_native.sinkhorn, out, x, steps=steps, epsilon=eps)


def dft(
    x: Array,
    /,
    n: int | None = None,
    *,
    axis: int = -1,
    inverse: bool = False,
    one_sided: bool = False,
) -> Tensor:
    """NumPy's fft or ifft of n points, and if `one_sided` its rfft or irfft."""
    x = as_tensor(x)
    x = moveaxis(x, axis := normalize_axis_index(axis, x.ndim), -1)
    dtype = _dtypes.promote(x.dtype, _dtypes.complex64)
    parts, is_real = _dtypes.of_parts(dtype), inverse and one_sided
    pairs = x[..., None].view(parts) if x.dtype is dtype else x[..., None].astype(parts, copy=False)
    if n is None:
        n = 2 * (x.shape[-1] - 1) if is_real else x.shape[-1]
    way = {"inverse": bool(inverse), "one_sided": bool(one_sided)}
    result = compute(_native.dft, None, pairs, length=n, **way)
    return moveaxis((result if is_real else result.view(dtype))[..., 0], -1, axis)
