"""Mixtures of experts and recurrent layers. The C headers have the formulas and shapes."""

from collections.abc import Sequence

from clatch import _native
from clatch._calls import as_tensors, compute, enumerator, op_number, produce_two
from clatch._tensor import Array, Tensor

__all__ = ["experts", "recurrence", "run_cells"]


def experts(
    x: Array,
    weights: Array,
    choices: Array,
    /,
    bias: Array | None = None,
    *,
    shares: Array | None = None,
    precision: str = "exact",
    out: Tensor | None = None,
) -> Tensor:
    """weights[choices[r, u]] @ x[r, u] + bias, and with shares[R, U] their weighted sum over u."""
    narrowing = enumerator("precision", precision)
    return compute(
        _native.experts, out, x, weights, choices, bias=bias, shares=shares, precision=narrowing
    )


def recurrence(
    state: Array,
    q: Array,
    k: Array,
    v: Array,
    gates: Array,
    /,
    *,
    rule: str = "gated",
    terms: Array | None = None,
    scale: float = 1.0,
) -> tuple[Tensor, Tensor]:
    """The outputs and the next state of linear attention or a state-space layer.

    The rule is "gated", "bonus", "low_rank", "delta" or "selective".
    """
    inputs = as_tensors(state, q, k, v, gates)
    return produce_two(
        _native.recurrence,
        (inputs[3].dtype, inputs[0].dtype),
        inputs,
        rule=enumerator("rule", rule, "recurrence"),
        terms=terms,
        scale=scale,
    )


def run_cells(
    state: Array,
    inputs: Array,
    weights: Array,
    /,
    *,
    cell: str = "plain",
    terms: Array | None = None,
    steps: Array | None = None,
    clip: float = 0.0,
    activations: Sequence[str | None] = (),
) -> tuple[Tensor, Tensor]:
    """The outputs and the next state of a recurrent network.

    The cell is "plain", "gru", "gru_late_reset", "lstm" or "lstm_coupled".
    """
    tensors = as_tensors(state, inputs, weights)
    return produce_two(
        _native.run_cells,
        (tensors[1].dtype, tensors[0].dtype),
        tensors,
        cell=enumerator("cell", cell),
        terms=terms,
        steps=steps,
        clip=clip,
        activations=tuple(op_number("activations", name) for name in activations),
    )
