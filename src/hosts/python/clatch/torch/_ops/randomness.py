"""Random numbers, from PyTorch's generators through clatch_random."""

import math
from typing import Any

import torch
from torch import Tensor

from clatch.torch._devices import HALVES, as_tensor
from clatch.torch._draws import source_for
from clatch.torch._registry import composite

_F32_DRAW = 2.0**-24


def _uniform(like: Tensor, generator: Any) -> Tensor:
    """From 0 to below 1, in f32, or in f64 with twice the bits."""
    source = source_for(like, generator)
    numbers = as_tensor(source.uniform(like.numel())).view(like.shape)
    if like.dtype is not torch.float64:
        return numbers
    return numbers.double() + as_tensor(source.uniform(like.numel())).view(like.shape) * _F32_DRAW


def _require(condition: bool, x: Tensor, message: str) -> None:
    if not (x.is_floating_point() or x.is_complex()):
        raise RuntimeError(f"this distribution does not give {x.dtype}")
    if not condition:
        raise RuntimeError(message)


@composite("uniform_")
def _fill_uniform(x: Tensor, low: float = 0, high: float = 1, *, generator: Any = None) -> Tensor:
    _require(low <= high, x, f"uniform_ expects from <= to, but found {low} and {high}")
    parts = torch.view_as_real(x) if x.is_complex() else x
    parts.copy_(_uniform(parts, generator) * (high - low) + low)
    # Rounding may have reached the upper bound.
    if parts.dtype in HALVES or (low, high) != (0, 1):
        parts.masked_fill_(parts == high, low)
    return x


@composite("normal_")
def _fill_normal(x: Tensor, mean: float = 0, spread: float = 1, *, generator: Any = None) -> Tensor:
    _require(spread >= 0, x, f"normal expects std >= 0.0, but found std {spread}")
    parts, spread = (torch.view_as_real(x), spread / 2**0.5) if x.is_complex() else (x, spread)
    numbers = as_tensor(source_for(x, generator).normal(parts.numel())).view(parts.shape)
    parts.copy_(numbers.to(torch.promote_types(parts.dtype, numbers.dtype)) * spread + mean)
    return x


@composite("normal.Tensor_Tensor normal.Tensor_float normal.float_Tensor")
def _normal(mean: Any, spread: Any = 1.0, *, generator: Any = None) -> Tensor:
    if isinstance(spread, Tensor):
        torch._assert_async((spread >= 0).all(), "normal expects all elements of std >= 0.0")
    elif not spread >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {spread}")
    return torch.empty_like(mean + spread).normal_(generator=generator) * spread + mean


@composite("bernoulli_.float bernoulli_.Tensor")
def _fill_bernoulli(x: Tensor, p: Any = 0.5, *, generator: Any = None) -> Tensor:
    is_valid = (p >= 0) & (p <= 1)
    if isinstance(p, Tensor):
        torch._assert_async(is_valid.all(), "a probability is not in [0, 1]")
        p = p.to(x.device)
    elif not is_valid:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
    numbers = _uniform(x, generator)
    if x.dtype is torch.bool and not isinstance(p, Tensor):
        return torch.lt(numbers, p, out=x)
    return x.copy_(numbers < p)


@composite("native_dropout")
def _dropout(x: Tensor, p: float, is_training: bool | None) -> tuple[Tensor, Tensor]:
    kept = torch.empty_like(x, dtype=torch.bool)
    if is_training is False:
        return x.clone(), kept.fill_(True)
    factor = 1 / (1 - p) if p < 1 else 0
    return torch.ops.aten.native_dropout_backward(x, _fill_bernoulli(kept, 1 - p), factor), kept


def _exponential(like: Tensor, generator: Any) -> Tensor:
    """Never 0, since samplers divide by it."""
    return -torch.log1p(-_uniform(like, generator).clamp(min=_F32_DRAW / 2))


@composite("exponential_")
def _fill_exponential(x: Tensor, rate: float = 1, *, generator: Any = None) -> Tensor:
    _require(rate > 0, x, f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    return x.copy_(_exponential(x, generator) / rate)


@composite("geometric_")
def _fill_geometric(x: Tensor, p: float, *, generator: Any = None) -> Tensor:
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), but got p={p}")
    return x.copy_((_exponential(x, generator) / -math.log1p(-p)).ceil())


@composite("cauchy_")
def _fill_cauchy(
    x: Tensor, median: float = 0, width: float = 1, *, generator: Any = None
) -> Tensor:
    _require(width > 0, x, f"cauchy_ expects sigma > 0.0, but found sigma={width}")
    return x.copy_(((_uniform(x, generator) - 0.5) * math.pi).tan() * width + median)


@composite("log_normal_")
def _fill_log_normal(x: Tensor, mean: float = 1, spread: float = 2, **options: Any) -> Tensor:
    _require(spread > 0, x, f"log_normal_ expects std > 0.0, but found std={spread}")
    return _fill_normal(x, mean, spread, **options).exp_()


def _whole_numbers_end(dtype: torch.dtype) -> int:
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps) + 1
    return 2 if dtype is torch.bool else int(torch.iinfo(dtype).max) + 1


@composite("random_ random_.from")
def _fill_integers(x: Tensor, low: int = 0, high: Any = None, *, generator: Any = None) -> Tensor:
    end = _whole_numbers_end(x.dtype)
    span = (end if high is None else high) - low
    if span <= 0 or (low + span > end and not x.is_floating_point()):
        raise RuntimeError(f"random_ cannot give {x.dtype} from {low} to below {high}")
    if span > 2**63:
        raise NotImplementedError("Clatch draws 63 bits at once")
    bits = as_tensor(source_for(x, generator)._bits(x.numel())).view(x.shape)
    return x.copy_((bits if span == 2**63 else bits % span) + low)


composite("random_.to")(lambda x, high, **options: _fill_integers(x, 0, high, **options))


@composite("randperm.generator_out")
def _permutation(count: int, *, generator: Any = None, out: Tensor) -> Tensor:
    out.resize_(count)
    return out.copy_(as_tensor(source_for(out, generator).permutation(count)))


@composite("multinomial")
def _multinomial(p: Tensor, count: int, replaces: bool = False, *, generator: Any = None) -> Tensor:
    _require(p.dim() in (1, 2), p, "prob_dist must be 1 or 2 dim")
    _require(count > 0 and (replaces or count <= p.size(-1)), p, f"cannot sample {count} times")
    p = p.to(torch.promote_types(p.dtype, torch.float32))
    is_valid = ((p >= 0) & p.isfinite()).all() & (p.sum(-1) > 0).all()
    torch._assert_async(is_valid, "probabilities are negative, not finite or all 0")
    if not replaces:
        # The earliest of clocks that ring at these rates.
        return (p / _exponential(p, generator)).topk(count).indices
    ends = p.cumsum(-1)
    points = (1 - _uniform(p.new_empty(*p.shape[:-1], count), generator)) * ends[..., -1:]
    return torch.searchsorted(ends, points).clamp(max=p.size(-1) - 1)
