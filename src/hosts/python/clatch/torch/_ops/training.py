"""The fused steps of optimisers, and the scaling of losses. None of them waits for the device."""

import functools
from typing import Any

import torch
from torch import Tensor

from clatch import Formula, _native
from clatch.torch._calculate import NARROW_FLOATS, calculate, run, update
from clatch.torch._devices import widened
from clatch.torch._registry import composite

# A step that has overflowed `skips` all its updates.
_unscaled = Formula(lambda gradient, scale, skips: skips.where(gradient, gradient / scale))
_decayed = Formula(lambda gradient, sign, weight, decay: gradient * sign + weight * decay)
_blended = Formula(lambda old, new, kept, taken, skips: skips.where(old, old * kept + new * taken))
_taken = Formula(lambda step, skips: skips.where(0, step))
_descended = Formula(lambda weight, step, lr, skips: skips.where(weight, weight - lr * step))


def _number(x: Any) -> Any:
    """A tensor on the device stays there."""
    if not isinstance(x, Tensor):
        return x or 0
    return x.item() if x.is_cpu else x.view(())


def _unscale(gradients: list[Tensor], scale: Tensor | None, skips: Any) -> None:
    for gradient in gradients if scale is not None else ():
        update(_unscaled, gradient, _number(scale), skips)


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
    if not {x.dtype for x in weights} <= NARROW_FLOATS:
        raise NotImplementedError("Clatch's Adam takes float32 and 16-bit floats")
    skips, lr = _number(found_inf), _number(lr)
    _unscale(gradients, grad_scale, skips)
    rate, factor = (1, lr) if isinstance(lr, Tensor) else (lr, None)
    fields = {"rate": rate, "betas": (beta1, beta2), "epsilon": eps, "weight_decay": weight_decay}
    fields |= {"decouples": decouples, "maximises": maximize}
    for at, (*state, step) in enumerate(
        zip(weights, means, squares, gradients, steps, strict=True)
    ):
        step = step.view(()) if step.dim() else step
        if found_inf is not None:
            step = calculate(_taken, step.dtype, step, skips)
        run(_native.adam, *state, step, peaks[at] if amsgrad else None, factor, **fields)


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
    _unscale(gradients, grad_scale, skips)
    for at, (weight, gradient) in enumerate(zip(weights, gradients, strict=True)):
        wide = widened(weight.dtype)
        if weight_decay or maximize:
            gradient = calculate(
                _decayed, wide, gradient, sign, weight_decay and weight, weight_decay
            )
        step = gradient
        if speeds:
            step = speeds[at].zero_() if is_first_step else speeds[at]
            update(_blended, step, gradient, momentum, 1 if is_first_step else 1 - dampening, skips)
        if speeds and nesterov:
            step = calculate(_decayed, wide, gradient, 1, step, momentum)
        update(_descended, weight, step, lr, skips)


@composite("_amp_foreach_non_finite_check_and_unscale_")
def _check_and_unscale(gradients: list[Tensor], found: Tensor, factor: Tensor) -> None:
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
