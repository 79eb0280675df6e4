"""Prints the host's cost of eager ops on four elements, beside that of PyTorch's CPU."""

import timeit

import clatch.torch
import torch

CALLS = 2000
STATEMENTS = "x + y", "x * 2", "x.relu()", "x.add_(y)", "x.view(4)", "x @ y", "x.sum()"

print(f"Microseconds, the best of 7 runs, on {clatch.torch.devices[0].name}")
for statement in STATEMENTS:
    times, results = [], []
    for device in "clatch", "cpu":
        torch.manual_seed(0)
        names = {name: torch.randn(2, 2).to(device) for name in "xy"}
        results.append(eval(statement, names).to("cpu", copy=True))
        runs = timeit.repeat(
            statement, torch.clatch.synchronize, number=CALLS, repeat=7, globals=names
        )
        times.append(min(runs) / CALLS * 1e6)
    torch.testing.assert_close(*results)
    print(f"{statement:10} clatch {times[0]:5.1f}   cpu {times[1]:5.1f}")
