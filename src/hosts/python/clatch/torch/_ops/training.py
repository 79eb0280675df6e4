"""The fused steps of Adam, and the scaling of losses. None of them waits for the device."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from clatch.torch._registry import composite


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
    def store(old: Tensor, new: Tensor) -> None:
        old.copy_(new if found_inf is None else torch.where(found_inf.view(()) != 0, old, new))

    for at, weight in enumerate(weights):
        wide = torch.promote_types(weight.dtype, torch.float32)
        x, gradient, step = weight.to(wide), gradients[at].to(wide), steps[at].to(wide)
        if grad_scale is not None:
            store(gradients[at], gradient := gradient / grad_scale.view(()))
        gradient = -gradient if maximize else gradient
        if weight_decay and decouples:
            x = x * (1 - lr * weight_decay)
        elif weight_decay:
            gradient = gradient + x * weight_decay
        store(means[at], mean := means[at].to(wide).lerp(gradient, 1 - beta1))
        store(squares[at], square := squares[at].to(wide).lerp(gradient * gradient, 1 - beta2))
        if amsgrad:
            store(peaks[at], square := torch.maximum(peaks[at], square))
        spread = (square / _unbiasing(beta2, step)).sqrt() + eps
        store(weight, x - mean * (lr / _unbiasing(beta1, step)) / spread)


def _unbiasing(beta: float, step: Tensor) -> Any:
    """1 - beta ** step, which in f32 would lose most of its digits."""
    return -(step * math.log(beta)).expm1() if beta else 1


composite("_fused_adam_ _fused_adam_.tensor_lr")(functools.partial(_adam, False))
composite("_fused_adamw_ _fused_adamw_.tensor_lr")(functools.partial(_adam, True))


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
