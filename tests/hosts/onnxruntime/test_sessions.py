"""How a session behaves: groups, changing shapes, I/O binding, threads and bad input."""

import concurrent.futures

import numpy
import onnx
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from sessions import groups_of, offered_devices, on_clatch, on_host, parse
from single_nodes import draw

pytestmark = pytest.mark.smoke

HOST = "CPUExecutionProvider"
WIDTH = 16


def assert_same_answers(model, session, inputs):
    expected = on_host(model).run(None, inputs)
    for actual, right in zip(session.run(None, inputs), expected, strict=True):
        numpy.testing.assert_allclose(actual, right, rtol=1e-5, atol=1e-6, strict=True)


@pytest.fixture
def weights(rng):
    return draw(rng, WIDTH, WIDTH)


@pytest.fixture
def layer(weights):
    model = parse("""layer (float[B, T, 16] x) => (float[B, N] y) {
        product = MatMul(x, weights)
        bent = Relu(product)
        batch = Shape<end = 1>(x)
        rest = Constant<value_ints = [-1]>()
        shape = Concat<axis = 0>(batch, rest)
        y = Reshape(bent, shape) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    return model


def assert_layer(y, x, weights):
    right = numpy.maximum(x.astype(float) @ weights, 0).reshape(len(x), x.shape[1] * WIDTH)
    numpy.testing.assert_allclose(y, right, atol=2e-5)


def test_shapes_change_from_run_to_run(layer, weights, rng):
    session = on_clatch(layer)
    shapes = [(1, 0), *rng.integers(1, 12, (60, 2))]
    for batch, tokens in shapes + shapes[::-1]:
        x = draw(rng, batch, tokens, WIDTH)
        assert_layer(session.run(None, {"x": x})[0], x, weights)


def test_threads_share_a_session(layer, weights, rng):
    session = on_clatch(layer)
    inputs = [draw(rng, batch, tokens, WIDTH) for batch, tokens in rng.integers(1, 9, (200, 2))]
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        outputs = list(threads.map(lambda x: session.run(None, {"x": x})[0], inputs))
    for y, x in zip(outputs, inputs, strict=True):
        assert_layer(y, x, weights)


@pytest.mark.parametrize("device", ["opencl", "cpu"])
def test_bound_tensors_stay_on_the_device(layer, weights, rng, device):
    """With "cpu", the tensors are on another device than the session."""
    place = {"device_type": "gpu", "vendor_id": offered_devices()[0].device.vendor_id}
    session = on_clatch(layer, device=device)
    x = onnxruntime.OrtValue.ortvalue_from_numpy(draw(rng, 2, 3, WIDTH), **place)
    y = onnxruntime.OrtValue.ortvalue_from_shape_and_type((2, 3 * WIDTH), numpy.float32, **place)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_ortvalue_output("y", y)
    session.run_with_iobinding(binding)
    assert y.data_ptr() >> 55 == 1
    assert_layer(y.numpy(), x.numpy(), weights)


def test_the_host_keeps_what_clatch_lacks(rng):
    model = parse("""mixed (float[N, 4] x) => (float[N, 4] y, float[N, 4] z) {
        a = Tanh(x)
        b = Abs(a)
        c = com.microsoft.Trilu(b)
        d = Add(b, c)
        y = Mul(d, a)
        z = Neg(x) }""")
    session = on_clatch(model, alone=False)
    assert sorted(groups_of(session)) == [["Abs", "Neg", "Tanh"], ["Add", "Mul"]]
    assert groups_of(session, HOST) == [["Trilu"]]
    for rows in 3, 700, 3, 0:
        assert_same_answers(model, session, {"x": draw(rng, rows, 4)})


def test_an_input_that_is_a_shape_counts_by_its_value(rng):
    model = parse("g (float[N] x, int64[2] shape) => (float[A, B] y) { y = Reshape(x, shape) }")
    session = on_clatch(model)
    for shape in [2, 6], [3, 4], [2, 6]:
        assert_same_answers(model, session, {"x": draw(rng, 12), "shape": numpy.array(shape)})


def test_branches_read_the_outer_graph(rng):
    model = parse("""choose (float[3] x, bool flag) => (float[3] y) <float[3] w = {1, 2, 3}> {
        a = Tanh(x)
        b = If(flag) <
            then_branch = yes () => (float[3] c) { c = Mul(a, w) },
            else_branch = no () => (float[3] d) { d = Sub(w, a) }>
        e = Add(b, a)
        y = Mul(e, w) }""")
    session = on_clatch(model, alone=False)
    for flag in True, False:
        assert_same_answers(model, session, {"x": draw(rng, 3), "flag": numpy.array(flag)})


def test_an_initializer_can_be_overridden(rng):
    model = parse(
        "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    )
    session = on_clatch(model)
    assert_same_answers(model, session, {"x": draw(rng, 2)})
    assert_same_answers(model, session, {"x": draw(rng, 2), "w": draw(rng, 2)})


@pytest.mark.parametrize(
    ("node", "numbers", "cause"),
    [
        ("Reshape(x, n)", [5, 5], r"Reshape .*\[5, 5\]"),
        ("Reshape(x, n)", [2**62, 2**62, -1], "overflows"),
        ("Reshape(x, n)", [1] * 8 + [6], "more than 8 axes"),
        ("Expand(x, n)", [4, 3], "does not broadcast with .4."),
        ("Squeeze(x, n)", [7], "no axis 7"),
        ("Unsqueeze(x, n)", [1, 1], "named twice"),
        ("Tile(x, n)", [2**40, 2**40], "Tile"),
        ("Pad(x, n)", [1], "1 pads for 2 axes"),
        ("Slice(x, n, n, n, n)", [0], "step is 0"),
    ],
)
def test_a_bad_run_names_its_cause(rng, node, numbers, cause):
    model = parse(f"g (float[2, 3] x, int64[N] n) => (float[] y) {{ y = {node} }}")
    session = on_clatch(model)
    for _ in range(2):
        with pytest.raises(Fail, match=f"Clatch: .*{cause}"):
            session.run(None, {"x": draw(rng, 2, 3), "n": numpy.array(numbers)})


def test_a_session_works_after_a_bad_run(rng):
    model = parse("g (float[A] x, float[B] w) => (float[C] y) { y = Add(x, w) }")
    session = on_clatch(model)
    with pytest.raises(Fail, match="does not broadcast"):
        session.run(None, {"x": draw(rng, 2), "w": draw(rng, 3)})
    assert_same_answers(model, session, {"x": draw(rng, 3), "w": draw(rng, 3)})


def test_options_are_checked(layer):
    assert groups_of(on_clatch(layer, Device=" OpenCL:0 "))
    with pytest.raises(Exception, match="abacus"):
        on_clatch(layer, device="abacus")
    with pytest.raises(Exception, match='no provider option "devise"'):
        on_clatch(layer, devise="cpu")
