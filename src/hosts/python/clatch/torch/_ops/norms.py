"""Batch, group and layer norms. `factor` is the reciprocal of the standard deviation."""

import math
from typing import Any

import torch
from torch import Tensor

from clatch import Formula, _native
from clatch.torch._calculate import calculate, require_layer_inputs, run, update
from clatch.torch._registry import composite

_F32 = torch.float32
_factor = Formula(lambda variance, epsilon: (variance + epsilon).rsqrt())
_product = Formula(lambda a, b: a * b)
_blend = Formula(lambda old, new, kept, taken: old * kept + new * taken)
_normalised = Formula(lambda x, mean, gain, bias: (x - mean) * gain + bias)
# The gradient by x is a line in x, beside the one by the result.
_slope = Formula(lambda products, gain, factor, share: products * gain * factor * share)
_offset = Formula(lambda sums, gain, mean, slope, share: sums * gain * share - mean * slope)
_line = Formula(
    lambda x, gradient, gain, weight, slope, offset: gradient * weight * gain + x * slope + offset
)


def _moments(rows: Tensor) -> tuple[Tensor, Tensor]:
    mean = rows.new_empty(rows.shape[:-2], dtype=_F32)
    variance = torch.empty_like(mean)
    return run(_native.moments, mean, variance, rows), variance


def _sums(rows: Tensor, *inputs: Tensor | None, dtype: torch.dtype = _F32) -> tuple[Tensor, Tensor]:
    """The inputs are the gradient, the mean, the factor and perhaps a weight."""
    sums = rows.new_empty(rows.shape[:-2], dtype=dtype)
    products = torch.empty_like(sums)
    return run(_native.norm_sums, sums, products, rows, *inputs), products


def _gain(factor: Tensor, weight: Tensor | None) -> Tensor:
    return factor if weight is None else calculate(_product, _F32, factor, weight)


def _line_of(
    sums: Tensor, products: Tensor, mean: Tensor, factor: Tensor, gain: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    slope = calculate(_slope, _F32, products, gain, factor, -1 / count)
    return slope, calculate(_offset, _F32, sums, gain, mean, slope, -1 / count)


def _by_channel(x: Tensor) -> Tensor:
    return x.reshape(len(x), x.size(1), -1).transpose(0, 1)


def _shaped(values: Tensor | None, shape: tuple[int, ...], otherwise: Any = None) -> Any:
    return otherwise if values is None else values.reshape(shape)


def _as_wanted(wanted: list[bool], like: Tensor, *sums: Tensor) -> list[Tensor | None]:
    return [x.to(like.dtype) if wants else None for x, wants in zip(sums, wanted[1:], strict=True)]


@composite("native_batch_norm _native_batch_norm_legit")
def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    require_layer_inputs(x, weight, bias, running_mean, running_variance)
    is_tracked = running_mean is not None
    if is_tracked != (running_variance is not None) or not (is_tracked or is_training):
        raise NotImplementedError("the running statistics are incomplete")
    channels = (x.size(1),) + (1,) * (x.dim() - 2)
    if is_training:
        mean, variance = _moments(_by_channel(x))
    else:
        mean, variance = running_mean.to(_F32, copy=True), running_variance
    factor = calculate(_factor, _F32, variance, epsilon)
    if is_training and is_tracked:
        count = x.numel() // x.size(1)
        unbiasing = count / (count - 1) if count > 1 else math.nan
        update(_blend, running_mean, mean, 1 - momentum, momentum)
        update(_blend, running_variance, variance, 1 - momentum, momentum * unbiasing)
    gain = _gain(factor, _shaped(weight, channels[:1]))
    terms = mean.view(channels), gain.view(channels), _shaped(bias, channels, 0)
    return calculate(_normalised, x.dtype, x, *terms), mean, factor


@composite("_native_batch_norm_legit.no_stats")
def _untracked_batch_norm(x: Tensor, weight: Any, bias: Any, *options: Any) -> Any:
    return _batch_norm(x, weight, bias, None, None, *options)


@composite("native_batch_norm_backward")
def _batch_norm_backward(
    gradient: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Any,
    running_variance: Any,
    mean: Any,
    factor: Any,
    is_training: bool,
    epsilon: float,
    wanted: list[bool],
) -> tuple[Tensor | None, ...]:
    if not is_training:
        mean, factor = running_mean, running_variance
    require_layer_inputs(x, gradient, weight, mean, factor)
    factor = factor if is_training else calculate(_factor, _F32, factor, epsilon)
    channels, gain, of_x = (x.size(1),) + (1,) * (x.dim() - 2), _gain(factor, weight), None
    statistics = mean.view(-1, 1, 1), factor.view(-1, 1, 1)
    sums, products = _sums(_by_channel(x), _by_channel(gradient), *statistics)
    if wanted[0] and is_training:
        slope, offset = _line_of(sums, products, mean, factor, gain, x.numel() // x.size(1))
        terms = gain.view(channels), 1, slope.view(channels), offset.view(channels)
        of_x = calculate(_line, x.dtype, x, gradient, *terms)
    elif wanted[0]:
        of_x = calculate(_product, x.dtype, gradient, gain.view(channels))
    return of_x, *_as_wanted(wanted, x if weight is None else weight, products, sums)


def _by_group(x: Tensor, groups: int) -> Tensor:
    return x.reshape(len(x), groups, x.size(1) // groups, -1)


@composite("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, *sizes_and_epsilon: Any
) -> tuple[Tensor, Tensor, Tensor]:
    require_layer_inputs(x, weight, bias)
    groups, epsilon = sizes_and_epsilon[-2:]
    rows = _by_group(x, groups)
    channels, (mean, variance) = (*rows.shape[1:3], 1), _moments(rows)
    factor = calculate(_factor, _F32, variance, epsilon)
    gain = _gain(factor[..., None, None], _shaped(weight, channels))
    terms = mean[..., None, None], gain, _shaped(bias, channels, 0)
    out = calculate(_normalised, x.dtype, rows, *terms).reshape(x.shape)
    return out, mean.to(x.dtype), factor.to(x.dtype)


@composite("native_group_norm_backward")
def _group_norm_backward(
    gradient: Tensor, x: Tensor, mean: Tensor, factor: Tensor, weight: Tensor | None, *others: Any
) -> tuple[Tensor | None, ...]:
    require_layer_inputs(x, gradient, weight, mean, factor)
    (groups, wanted), of_x = others[-2:], None
    rows, gradient = _by_group(x, groups), _by_group(gradient, groups)
    mean, factor = mean.view(-1, groups, 1, 1), factor.view(-1, groups, 1, 1)
    of_channels = _sums(*(y.unsqueeze(-2) for y in (rows, gradient, mean, factor)))
    if wanted[0]:
        weights = _shaped(weight, rows.shape[1:3])
        sums, products = (_gain(y, weights).sum(2)[..., None, None] for y in of_channels)
        line = _line_of(sums, products, mean, factor, factor, math.prod(rows.shape[2:]))
        gain = _gain(factor, _shaped(weight, (groups, -1, 1)))
        of_x = calculate(_line, x.dtype, rows, gradient, gain, 1, *line).reshape(x.shape)
    sums, products = (y.flatten(1).sum(0) for y in of_channels)
    return of_x, *_as_wanted(wanted, x if weight is None else weight, products, sums)


def _as_rows(x: Tensor, shape: list[int], *terms: Tensor | None) -> Tensor:
    given = [x.shape[-len(shape) :], *(term.shape for term in terms if term is not None)]
    if not shape or any(other != tuple(shape) for other in given):
        raise RuntimeError(f"normalized_shape is {shape}, but the shapes are {given}")
    require_layer_inputs(x, *terms)
    return x.reshape(-1, 1, math.prod(shape))


@composite("native_layer_norm")
def _layer_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    rows, out = _as_rows(x, shape, weight, bias), x.new_empty(x.shape)
    terms = _shaped(weight, (-1,)), _shaped(bias, (-1,))
    run(_native.layer_norm, out.view(rows.shape), rows, *terms, epsilon=epsilon)
    kept, (mean, variance) = x.shape[: -len(shape)] + (1,) * len(shape), _moments(rows)
    return out, mean.view(kept), calculate(_factor, _F32, variance.view(kept), epsilon)


@composite("native_layer_norm_backward")
def _layer_norm_backward(
    gradient: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor,
    factor: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    wanted: list[bool],
) -> tuple[Tensor | None, ...]:
    rows, of_x, of_terms = _as_rows(x, shape, weight, bias), None, [None, None]
    require_layer_inputs(gradient, mean, factor)
    inputs = rows, gradient.reshape(rows.shape), mean.reshape(-1, 1, 1), factor.reshape(-1, 1, 1)
    if wanted[0]:
        sums, products = (y.view(-1, 1, 1) for y in _sums(*inputs, _shaped(weight, (-1,))))
        line = _line_of(sums, products, inputs[2], inputs[3], inputs[3], rows.size(-1))
        weights = _shaped(weight, (-1,), 1)
        of_x = calculate(_line, x.dtype, *inputs[:2], inputs[3], weights, *line).reshape(x.shape)
    if any(wanted[1:]):
        sums, products = _sums(*(y.transpose(0, 2) for y in inputs))
        of_terms = [
            y.to(term.dtype).view(shape) if wants and term is not None else None
            for y, term, wants in zip((products, sums), (weight, bias), wanted[1:], strict=True)
        ]
    return of_x, *of_terms
