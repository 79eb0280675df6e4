"""Session options that change what the provider may take."""

import numpy
import onnxruntime
import pytest
from sessions import groups_of, offered_devices, on_clatch, on_host, parse

pytestmark = pytest.mark.smoke

X = numpy.float32([1, -2])
WEIGHTS = "<float[2] w = {1, 2}, float[2] b = {5, 7}>"


@pytest.mark.parametrize(
    "text",
    [
        f"g (float[2] x) => (float[2] y) {WEIGHTS} {{ p = Mul(x, w) y = Add(p, b) }}",
        f"g (float[2] x, float[2] w) => (float[2] y) {WEIGHTS} {{ p = Mul(x, w) y = Add(p, b) }}",
        f"""g (float[2] x, bool flag) => (float[2] y) {WEIGHTS} {{
        p = If(flag) <then_branch = yes () => (float[2] c) {{ c = Mul(x, w) }},
            else_branch = no () => (float[2] d) {{ d = Neg(x) }}>
        y = Add(p, b) }}""",
    ],
    ids=["a constant", "an optional input", "in a branch"],
)
def test_an_added_initializer_replaces_the_files(text):
    replacement = onnxruntime.OrtValue.ortvalue_from_numpy(numpy.float32([10, 20]))
    options = onnxruntime.SessionOptions()
    options.add_initializer("w", replacement)
    session = on_clatch(parse(text), alone=False, options=options, device="cpu")
    feeds = {"x": X, "flag": numpy.array(True)} if "flag" in text else {"x": X}
    assert session.run(None, feeds)[0].tolist() == [15, -33]
    assert ["Add"] in groups_of(session)


def test_a_session_that_asks_for_a_compiled_model_runs(tmp_path):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_file_path", str(tmp_path / "compiled.onnx"))
    model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    session = on_clatch(model, alone=False, options=options)
    assert session.run(None, {"x": X})[0].tolist() == [-1, 2]


def test_the_model_compiler_writes_a_model_that_runs_anywhere():
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(offered_devices(), {})
    model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }").SerializeToString()
    compiled = onnxruntime.ModelCompiler(options, model).compile_to_bytes()
    for session in on_host(compiled), on_clatch(compiled):
        assert session.run(None, {"x": X})[0].tolist() == [-1, 2]
