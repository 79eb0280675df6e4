"""Where the host reads tensors in place, it must never get a handle of the device's memory."""

import numpy
import onnx
import onnxruntime
import pytest
from sessions import groups_of, on_clatch, on_device, on_host, parse

pytestmark = pytest.mark.smoke

MIXED = {
    "between": "a = Relu(x) b = com.microsoft.Trilu(a) c = Add(a, b) y = Neg(c) z = Abs(c)",
    "sharing the input": """a = Relu(x) b = com.microsoft.Trilu(x) c = Add(a, b) y = Mul(c, w)
        z = Abs(c)""",
    "reading an output": "a = Relu(x) y = Neg(a) b = com.microsoft.Trilu(y) z = Add(b, w)",
    "sharing a weight": """a = Mul(x, w) b = ai.onnx.ml.Binarizer(w) c = com.microsoft.Trilu(a)
        y = Add(c, b) z = Neg(a)""",
    "none left": "a = Relu(x) y = Neg(a) z = Add(a, w)",
}
CONTROL_FLOW = {
    "a branch": """a = Tanh(x) top = ReduceMax<keepdims = 0>(x) flag = Greater(top, zero)
        b = If(flag) <
            then_branch = yes () => (float[3, 4] c) {
                d = Mul(a, x) e = com.microsoft.Trilu(d) c = Add(d, e) },
            else_branch = no () => (float[3, 4] f) { f = Neg(a) }>
        y = Add(b, a) z = Neg(b)""",
    "a loop": """a = Tanh(x)
        b, steps = Loop(three, true, a) <body = step (int64 i, bool on, float[3, 4] s) =>
            (bool again, float[3, 4] t, float[3, 4] u) {
            again = Less(i, one) t = Add(s, a) u = Mul(t, w) }>
        y = Neg(b) z = ReduceMax<axes = [0], keepdims = 0>(steps)""",
    "a scan": """a = Tanh(x) first = Gather(a, one)
        last, rows = Scan(first, a) <num_scan_inputs = 1, body = step (float[4] s, float[4] r) =>
            (float[4] t, float[4] u) { t = Add(s, r) u = Mul(t, w) }>
        y = Add(rows, last) z = Neg(rows)""",
    "a sequence": """a = Tanh(x) b = Neg(a) s = SequenceConstruct(a, b)
        m = SequenceMap(s) <body = each (float[3, 4] c) => (float[3, 4] d) { d = Mul(c, w) }>
        e = SequenceAt(m, one) y = Add(e, a) z = Abs(e)""",
}


def model_of(body):
    return parse(f"""g (float[3, 4] x) => (float[3, 4] y, float[3, 4] z)
        <float[4] w = {{1, 2, 3, 4}}, float zero = {{0}}, int64 one = {{1}}, int64 three = {{3}},
        bool true = {{1}}> {{ {body} }}""")


def check_plain_and_bound(session, model, x):
    outputs = [on_device(numpy.zeros_like(x)) for _ in "yz"]
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", on_device(x))
    for name, output in zip("yz", outputs, strict=True):
        binding.bind_ortvalue_output(name, output)
    session.run_with_iobinding(binding)
    for results in session.run(None, {"x": x}), [output.numpy() for output in outputs]:
        numpy.testing.assert_allclose(results, on_host(model).run(None, {"x": x}), atol=1e-5)


@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow(name, rng):
    model = model_of(CONTROL_FLOW[name])
    session = on_clatch(model, alone=False, device="cpu")
    assert groups_of(session)
    check_plain_and_bound(session, model, rng.standard_normal((3, 4), "f"))


def save_as_ort(model, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "model.ort")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    on_host(model, options)
    return folder / "model.ort"


def test_the_ort_format_with_the_allocators_of_the_environment(rng, tmp_path):
    model, options = model_of(MIXED["between"]), onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = on_clatch(str(save_as_ort(model, tmp_path)), alone=False, options=options)
    check_plain_and_bound(session, model, rng.standard_normal((3, 4), "f"))


@pytest.mark.parametrize("from_bytes", [False, True])
@pytest.mark.parametrize("name", [*MIXED, *CONTROL_FLOW])
def test_the_ort_format(name, from_bytes, rng, tmp_path, capfd):
    model = model_of({**MIXED, **CONTROL_FLOW}[name])
    path = save_as_ort(model, tmp_path)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 1
    source = path.read_bytes() if from_bytes else str(path)
    session = on_clatch(source, alone=False, options=options, device="cpu")
    left = capfd.readouterr().err.count("Clatch leaves the")
    assert name in CONTROL_FLOW or left <= 2
    check_plain_and_bound(session, model, rng.standard_normal((3, 4), "f"))


@pytest.mark.parametrize(
    ("search", "inputs"),
    [
        ("GreedySearch", "start, most"),
        ("Sampling", "start, most"),
        ("BeamSearch", "start, most, one, two, one, penalty, penalty"),
    ],
)
def test_a_search_with_a_decoder(search, inputs, rng):
    """The decoder also reads a table that Clatch computes outside it, which 1.24 cannot load."""
    table = "places" if onnxruntime.__version__.startswith("1.24.") else "table"
    one_token = ", top_p = 1e-6" if search == "Sampling" else ""
    model = parse(f"""g (int32[B, S] ids, float[12, 12] raw) => (int32[] y)
        <int32[1] most = {{7}}, int32[1] one = {{1}}, int32[1] two = {{2}},
        float[1] penalty = {{1}}> {{
        start = Abs(ids) table = Tanh(raw)
        found = com.microsoft.{search}<eos_token_id = 11, pad_token_id = 11{one_token}, decoder =
            d (int32[B, S] input_ids, int32[B, S] position_ids, int32[B, T] attention_mask,
                float[2, B, 3, P, 2] past_0) =>
                (float[B, S, 12] logits, float[2, B, 3, T, 2] present_0) {{
            token = Gather({table}, input_ids) place = Gather(places, position_ids)
            logits = Mul(token, place) split = Constant<value_ints = [0, 0, 2, 3, 2]>()
            heads = Reshape(logits, split) pair = Transpose<perm = [2, 0, 3, 1, 4]>(heads)
            present_0 = Concat<axis = 3>(past_0, pair) }}>({inputs})
        y = Neg(found) }}""")
    decoder = onnx.helper.get_node_attr_value(model.graph.node[2], "decoder")
    decoder.initializer.append(onnx.numpy_helper.from_array(rng.random((12, 12), "f"), "places"))
    feeds = {"ids": numpy.int32([[3, -4, 1]]), "raw": rng.random((12, 12), "f")}
    right = on_host(model).run(None, feeds)
    session = on_clatch(model, alone=False, device="cpu")
    assert sorted(groups_of(session)) in ([["Abs", "Tanh"], ["Neg"]], [["Abs"], ["Neg"]])
    numpy.testing.assert_array_equal(session.run(None, feeds), right)
