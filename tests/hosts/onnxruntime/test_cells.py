"""LSTM, GRU and RNN, beside the CPU provider."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from sessions import on_both_devices
from single_nodes import by_the_standard, compare_runs, draw, results
from test_lengths import log_of

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
SIZE, WIDTH = 7, 5
ERROR = 1e-5


def layer_inputs(rng, operator, direction, steps, batch, dtype="f"):
    directions, rows = 1 + (direction == "bidirectional"), GATES[operator] * SIZE
    shapes = [(steps, batch, WIDTH), (directions, rows, WIDTH), (directions, rows, SIZE)]
    shapes += [(directions, 2 * rows), (directions, batch, SIZE)]
    if operator == "LSTM":
        shapes += [(directions, batch, SIZE), (directions, 3 * SIZE)]
    inputs = [draw(rng, *shape, dtype=dtype) / 2 for shape in shapes]
    # For an empty sequence, the RNN of ONNX Runtime 1.24 reads outside its output.
    inputs.insert(4, rng.integers(int(operator == "RNN"), steps + 1, batch, "i4"))
    inputs[4][0] = steps
    return inputs


def check(device, operator, runs, outputs=None, error=ERROR, **attributes):
    outputs = outputs or ("yhc" if operator == "LSTM" else "yh")
    compare_runs(device, operator, runs, error, outputs=outputs, hidden_size=SIZE, **attributes)


@on_both_devices
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("LSTM", {}),
        ("LSTM", {"input_forget": 1, "clip": 0.7}),
        ("GRU", {"clip": 0.9}),
        ("GRU", {"linear_before_reset": 1}),
        ("RNN", {"clip": 0.8}),
    ],
)
def test_every_input(rng, device, direction, operator, attributes):
    sizes = [(5, 3), (6, 4), (9, 2), (1, 1)]
    runs = [layer_inputs(rng, operator, direction, *size) for size in sizes]
    check(device, operator, runs, direction=direction, **attributes)
    check(device, operator, [run[:3] for run in runs], direction=direction, **attributes)


@pytest.mark.smoke
@pytest.mark.parametrize("operator", ["GRU", "LSTM"])
def test_the_batch_first(rng, operator):
    inputs = layer_inputs(rng, operator, "forward", 5, 3)[:4]
    inputs[0] = inputs[0].swapaxes(0, 1)
    check("cpu", operator, [inputs], "yh", layout=1, judge=by_the_standard)


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("operator", "names"),
    [("RNN", ["Relu"]), ("GRU", ["Tanh", "Relu"]), ("LSTM", ["Sigmoid", "Relu", "Sigmoid"])],
)
def test_other_activations(rng, operator, names):
    inputs = layer_inputs(rng, operator, "bidirectional", 4, 3)
    check("cpu", operator, [inputs], direction="bidirectional", activations=2 * names)


@pytest.mark.smoke
def test_halves_and_absent_outputs(rng):
    inputs = layer_inputs(rng, "LSTM", "bidirectional", 5, 3, "e")
    check("cpu", "LSTM", [inputs], error=2**-10, direction="bidirectional")
    check("cpu", "LSTM", [inputs], "  c", 2**-10, direction="bidirectional")


@pytest.mark.smoke
def test_bad_inputs_are_named(rng):
    inputs = layer_inputs(rng, "GRU", "forward", 5, 3)
    with pytest.raises(InvalidArgument, match="6 is out of range"):
        results("cpu", "GRU", [*inputs[:4], numpy.array([5, 6, 1], "i4")], hidden_size=SIZE)
    with pytest.raises(Fail, match="shape of input 3"):
        results("cpu", "GRU", [*inputs[:3], inputs[3][:, 1:]], hidden_size=SIZE)


def run_many_lengths():
    rng = numpy.random.default_rng(0)
    runs = [layer_inputs(rng, "LSTM", "bidirectional", steps, 1)[:4] for steps in range(2, 9)]
    check("cpu", "LSTM", runs, direction="bidirectional")


@pytest.mark.smoke
def test_a_new_length_needs_no_recording():
    log = log_of("from test_cells import run_many_lengths; run_many_lengths()")
    assert log.count("a recording of") == 2
