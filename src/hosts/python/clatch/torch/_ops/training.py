"""The fused steps of optimisers, and the scaling of losses. None of them waits for the device."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from clatch import Formula
from clatch.torch._calculate import calculate, update
from clatch.torch._devices import widened
from clatch.torch._registry import composite

# A step that has overflowed `skips` all its updates.
_unscaled = Formula(lambda gradient, scale, skips: skips.where(gradient, gradient / scale))
_decayed = Formula(lambda gradient, sign, weight, decay: gradient * sign + weight * decay)
_blended = Formula(lambda old, new, kept, taken, skips: skips.where(old, old * kept + new * taken))
_squared = Formula(lambda old, new, kept, taken, skips: skips.where(old, old * kept + new * new * taken))
_larger = Formula(lambda old, new, skips: skips.where(old, old.maximum(new)))
_descended = Formula(lambda weight, step, lr, skips: skips.where(weight, weight - lr * step))


@Formula
def _adapted(
    weight: Any,
    mean: Any,
    square: Any,
    step: Any,
    skips: Any,
    lr: Any,
    kept: Any,
    eps: Any,
    log_beta1: Any,
    log_beta2: Any,
) -> Any:
    """In f32, 1 - beta ** step would lose most of its digits."""
    spread = (square / -(step * log_beta2).expm1()).sqrt() + eps
    return skips.where(weight, weight * kept + mean * (lr / (step * log_beta1).expm1()) / spread)


def _number(x: Any) -> Any:
    """A tensor on the device stays there."""
    if not isinstance(x, Tensor):
        return x or 0
    return x.item() if x.is_cpu else x.view(())


def _prepared(
    gradient: Tensor, weight: Tensor, scale: Tensor | None, skips: Any, sign: int, decay: float
) -> Tensor:
    if scale is not None:
        update(_unscaled, gradient, _number(scale), skips)
    if decay or sign < 0:
        return calculate(_decayed, widened(gradient.dtype), gradient, sign, decay and weight, decay)
    return gradient


def _adam(
    decouples: bool,
    weights: list[Tensor],
    gradients: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    peaks: list[Tensor],
    steps: list[Tensor],
    *,
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    skips, lr = _number(found_inf), _number(lr)
    added, kept = (0, 1 - lr * weight_decay) if decouples else (weight_decay, 1)
    # With a rate on the device, the formula has no room for a second tensor made of it.
    shrinks = isinstance(kept, Tensor)
    logarithms = [math.log(beta) if beta else -math.inf for beta in (beta1, beta2)]
    for at, (weight, mean, square) in enumerate(zip(weights, means, squares, strict=True)):
        gradient = _prepared(gradients[at], weight, grad_scale, skips, -1 if maximize else 1, added)
        update(_blended, mean, gradient, beta1, 1 - beta1, skips)
        update(_squared, square, gradient, beta2, 1 - beta2, skips)
        if amsgrad:
            update(_larger, peaks[at], square, skips)
        if shrinks:
            update(_blended, weight, 0, kept, 0, skips)
        state = mean, peaks[at] if amsgrad else square, _number(steps[at])
        update(_adapted, weight, *state, skips, lr, 1 if shrinks else kept, eps, *logarithms)


composite("_fused_adam_ _fused_adam_.tensor_lr")(functools.partial(_adam, False))
composite("_fused_adamw_ _fused_adamw_.tensor_lr")(functools.partial(_adam, True))


@composite("_fused_sgd_ _fused_sgd_.tensor_lr")
def _sgd(
    weights: list[Tensor],
    gradients: list[Tensor],
    speeds: list[Tensor],
    *,
    weight_decay: float,
    momentum: float,
    lr: Any,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> None:
    skips, lr, sign = _number(found_inf), _number(lr), -1 if maximize else 1
    for at, weight in enumerate(weights):
        step = gradient = _prepared(gradients[at], weight, grad_scale, skips, sign, weight_decay)
        if speeds:
            step = speeds[at].zero_() if is_first_step else speeds[at]
            update(_blended, step, gradient, momentum, 1 if is_first_step else 1 - dampening, skips)
        if speeds and nesterov:
            step = calculate(_decayed, widened(weight.dtype), gradient, 1, step, momentum)
        update(_descended, weight, step, lr, skips)


@composite("_amp_foreach_non_finite_check_and_unscale_")
def _unscale(gradients: list[Tensor], found: Tensor, factor: Tensor) -> None:
    for gradient in gradients:
        found.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.mul_(factor.view(()))


@composite("_amp_update_scale_")
def _update_scale(
    scale: Tensor, streak: Tensor, found: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    failed, grown = found.view(()) != 0, scale * growth
    is_due = streak + 1 == interval
    raised = torch.where(is_due & grown.isfinite(), grown, scale)
    streak.add_(1).masked_fill_(failed | is_due, 0)
    return scale.copy_(torch.where(failed, scale * backoff, raised))
