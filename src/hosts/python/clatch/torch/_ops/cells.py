"""One step of an LSTM or a GRU, which PyTorch expects of an added device and lacks on the CPU."""

from typing import Any

import torch
from torch import Tensor

from clatch.torch._registry import composite


def _biased(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


@composite("_thnn_fused_lstm_cell")
def _lstm(
    from_input: Tensor, from_hidden: Tensor, cell: Tensor, bias: Any = None, hidden_bias: Any = None
) -> tuple[Tensor, ...]:
    sums = (_biased(from_input, bias) + _biased(from_hidden, hidden_bias)).chunk(4, 1)
    gates = [sums[0].sigmoid(), sums[1].sigmoid(), sums[2].tanh(), sums[3].sigmoid()]
    admits, keeps, candidate, shows = gates
    cell = keeps * cell + admits * candidate
    return shows * cell.tanh(), cell, torch.cat(gates, 1)


@composite("_thnn_fused_lstm_cell_backward_impl")
def _lstm_backward(
    of_hidden: Any, of_cell: Any, old_cell: Tensor, cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    admits, keeps, candidate, shows = gates.chunk(4, 1)
    of_hidden = torch.zeros_like(cell) if of_hidden is None else of_hidden
    shown = cell.tanh()
    of_cell = _biased(of_hidden * shows * (1 - shown * shown), of_cell)
    parts = [
        of_cell * candidate * admits * (1 - admits),
        of_cell * old_cell * keeps * (1 - keeps),
        of_cell * admits * (1 - candidate * candidate),
        of_hidden * shown * shows * (1 - shows),
    ]
    of_sums = torch.cat(parts, 1)
    return of_sums, of_cell * keeps, of_sums.sum(0) if has_bias else None


@composite("_thnn_fused_gru_cell")
def _gru(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    bias: Any = None,
    hidden_bias: Any = None,
) -> tuple[Tensor, Tensor]:
    new, old = _biased(from_input, bias).chunk(3, 1), _biased(from_hidden, hidden_bias).chunk(3, 1)
    resets, keeps = (new[0] + old[0]).sigmoid(), (new[1] + old[1]).sigmoid()
    candidate = (new[2] + resets * old[2]).tanh()
    saved = torch.cat([resets, keeps, candidate, hidden, old[2]], 1)
    return candidate + keeps * (hidden - candidate), saved


@composite("_thnn_fused_gru_cell_backward")
def _gru_backward(gradient: Tensor, saved: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    resets, keeps, candidate, hidden, recalled = saved.chunk(5, 1)
    of_candidate = gradient * (1 - keeps) * (1 - candidate * candidate)
    of_resets = of_candidate * recalled * resets * (1 - resets)
    of_keeps = gradient * (hidden - candidate) * keeps * (1 - keeps)
    sides = [torch.cat([of_resets, of_keeps, x], 1) for x in (of_candidate, of_candidate * resets)]
    return *sides, gradient * keeps, *(side.sum(0) if has_bias else None for side in sides)
