"""Taking part of a model must not hurt, and the user is told what was left."""

import numpy
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import groups_of, on_clatch, on_host, parse, with_weights
from single_nodes import draw

pytestmark = pytest.mark.smoke

FOREIGN = "com.microsoft.Trilu"
MOST_GROUPS = 128


def chain(rng, steps, width):
    nodes = " ".join(f"[n{at}] x{at + 1} = " + step % f"x{at}" for at, step in enumerate(steps))
    shape = f"float[{width}, {width}]"
    model = parse(f"g ({shape} x0) => ({shape} x{len(steps)}) {{ {nodes} }}")
    return with_weights(model, w=draw(rng, width, width) / width**0.5)


def test_only_groups_that_repay_their_copies_are_taken(rng, capfd):
    steps = ["Tanh(%s)", f"{FOREIGN}(%s)", "MatMul(%s, w)", "Relu(%s)", f"{FOREIGN}(%s)", "Neg(%s)"]
    model = chain(rng, steps, 256)
    session = on_clatch(model, alone=False, device="cpu", groups="auto")
    assert groups_of(session) == [["MatMul", "Relu"]]
    assert (
        'Clatch leaves 4 of 6 nodes to ONNX Runtime. 1 Tanh ("n0"), 1 Neg ("n5"): its group would '
        'cost more in copies than it saves. 2 Trilu ("n1" first): Clatch has no such operation'
    ) in capfd.readouterr().err
    feeds = {"x0": draw(rng, 256, 256)}
    numpy.testing.assert_allclose(
        session.run(None, feeds), on_host(model).run(None, feeds), atol=1e-5
    )
    assert len(groups_of(on_clatch(model, alone=False, device="cpu", groups=" All "))) == 3


def test_small_products_are_left_but_a_whole_model_is_not(rng, capfd):
    mixed = chain(rng, ["MatMul(%s, w)", f"{FOREIGN}(%s)"] * 50, 8)
    assert not groups_of(on_clatch(mixed, alone=False, device="cpu", groups="auto"))
    capfd.readouterr()
    assert groups_of(on_clatch(chain(rng, ["Neg(%s)"], 2), False, device="cpu", groups="auto"))
    assert "Clatch leaves" not in capfd.readouterr().err


def test_the_number_of_groups_is_bounded(rng):
    model = chain(rng, ["MatMul(%s, w)", f"{FOREIGN}(%s)"] * 300, 256)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = on_clatch(model, alone=False, options=options, device="cpu", groups="auto")
    assert len(groups_of(session)) == MOST_GROUPS


def test_the_option_is_checked(rng):
    with pytest.raises(
        (InvalidArgument, RuntimeError), match='"some", but must be "auto" or "all"'
    ):
        on_clatch(chain(rng, ["Neg(%s)"], 2), groups="some")
