"""Matrix products, triangular solves and Fourier transforms."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import clatch
from clatch import _native
from clatch._tensor import Tensor as Array
from clatch.torch._build import shim
from clatch.torch._devices import HALVES, ROW_MAJOR, produce
from clatch.torch._registry import Function, composite, direct, kernel


def _multiplied(op: Any, ranks: tuple[int, int], a: Tensor, b: Tensor, **fields: Any) -> Tensor:
    """Clatch would broadcast and promote, and PyTorch does neither."""
    if a.dtype is not b.dtype:
        raise RuntimeError(
            f"expected both factors to have the same dtype, got {a.dtype}, {b.dtype}"
        )
    left, right = a.shape, b.shape
    fit = (len(left), len(right)) == ranks and left[-1] == right[ranks[1] == 3]
    if not fit or (ranks[1] == 3 and left[0] != right[0]):
        raise RuntimeError(f"shapes cannot be multiplied ({[*left]} and {[*right]})")
    handles = shim.handle(a), shim.handle(b)
    return produce(op, a.get_device(), a.dtype, ROW_MAJOR, *handles, **fields)


def _product_and_sum(rank: int) -> Function:
    def run(term: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
        if term.dtype is not a.dtype:
            raise RuntimeError(f"expected the same dtype, but got {term.dtype} and {a.dtype}")
        if a.dtype is torch.float32 or a.dtype in HALVES:
            bias = None if beta == 0 else shim.handle(term if beta == 1 else term * beta)
            return _multiplied(_native.gemm, (rank, rank), a, b, bias=bias, alpha=alpha)
        if not (a.is_floating_point() or a.is_complex()):
            alpha, beta = int(alpha), int(beta)
        product = _multiplied(_native.gemm, (rank, rank), a, b).mul_(alpha)
        return product.add_(term, alpha=beta) if beta else product

    return run


direct("dot")(functools.partial(_multiplied, _native.dot, (1, 1)))
direct("mv")(functools.partial(_multiplied, _native.gemv, (2, 1)))
direct("mm")(functools.partial(_multiplied, _native.gemm, (2, 2)))
direct("bmm")(functools.partial(_multiplied, _native.gemm, (3, 3)))
direct("addmm")(_product_and_sum(2))
direct("baddbmm")(_product_and_sum(3))


@composite("vdot")
def _vdot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a.conj(), b)


@composite("addmv")
def _addmv(term: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return torch.addmm(term.unsqueeze(-1), a, b.unsqueeze(-1), **factors).squeeze(-1)


@composite("addbmm")
def _addbmm(term: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    if (a.dim(), b.dim()) != (3, 3) or len(a) != len(b):
        raise RuntimeError(f"batches of shapes {[*a.shape]} and {[*b.shape]} do not match")
    return torch.addmm(term, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


@kernel("linalg_solve_triangular")
def _solve(
    a: Array, b: Array, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    if left:
        x = clatch.solve_triangular(a, b, upper=upper, unit_diagonal=unitriangular)
        return x.astype(b.dtype, copy=False)
    return _solve(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT


def _transformed(x: Array, axes: list[int], inverse: bool) -> Array:
    for axis in axes:
        x = clatch.dft(x, axis=axis, inverse=inverse)
    return x


def _normalised(x: Array, lengths: list[int], mode: int, inverse: bool) -> Array:
    """Modes 0, 1 and 2 divide by 1, sqrt(n) and n. Clatch's inverse has divided by n."""
    result: Array = x * math.prod(lengths) ** (inverse - mode / 2)
    return result


@kernel("_fft_c2c")
def _complex_fft(x: Array, axes: list[int], mode: int, forward: bool) -> Array:
    lengths = [x.shape[axis] for axis in axes]
    return _normalised(_transformed(x, axes, not forward), lengths, mode, not forward)


@kernel("_fft_r2c")
def _real_fft(x: Array, axes: list[int], mode: int, one_sided: bool) -> Array:
    spectrum = _transformed(clatch.dft(x, axis=axes[-1], one_sided=one_sided), axes[:-1], False)
    return _normalised(spectrum, [x.shape[axis] for axis in axes], mode, False)


@kernel("_fft_c2r")
def _fft_to_real(x: Array, axes: list[int], mode: int, length: int) -> Array:
    x = _transformed(x, axes[:-1], True)
    x = clatch.dft(x, length, axis=axes[-1], inverse=True, one_sided=True)
    return _normalised(x, [x.shape[axis] for axis in axes], mode, True)
