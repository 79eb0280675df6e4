"""Seeded models in which views, layouts, fusion, shape arithmetic and the host's nodes meet."""

import numpy
import onnx
import pytest
from random_models import Model
from random_steps import STEPS
from sessions import groups_of, on_clatch


def check(seed, device):
    model = Model(numpy.random.default_rng(seed))
    shape = [model.choose([1, 2, 3, 4, 8]) for _ in range(model.choose([2, 3, 4, 4]))]
    model.values.append(model.input(model.numbers(shape)))
    length = model.choose(range(2, 16))
    while len(model.values) < length:
        model.grow(model.choose(STEPS))
    outputs = [value for value in model.values[1:-1] if model.rng.random() < 0.2]
    outputs.append(model.values[-1])
    finished = model.finish(outputs)
    session = on_clatch(finished, alone=False, rewritten=seed % 2, device=device)
    left = {name for group in groups_of(session, "CPUExecutionProvider") for name in group}
    assert left <= {"Binarizer"}
    largest = max(abs(value.data).max() for value in model.values)
    for _ in "recorded", "replayed":
        for result, value in zip(session.run(None, model.feeds()), outputs, strict=True):
            numpy.testing.assert_allclose(
                result.astype(float),
                value.data,
                rtol=0,
                atol=0 if value.is_exact else 2e-5 * max(largest, 1),
                strict=True,
                err_msg=f"{value.name} with the seed {seed} in {onnx.printer.to_text(finished)}",
            )


@pytest.mark.parametrize(("device", "count"), [("cpu", 600), ("opencl", 20)])
def test_random_models_match_numpy(device, count):
    for seed in range(count):
        check(seed, device)
