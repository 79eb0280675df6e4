"""Lengths that change from run to run, and tensors that are used where they lie."""

import json

import numpy
import onnxruntime
import pytest
from decoder import GROUPS, HEAD_SIZE, VOCABULARY, cache_names, decoder
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import on_clatch, on_device, on_host, parse
from test_processes import run

pytestmark = pytest.mark.smoke

LAYERS, PROMPT = 2, 5


def generate(device, batch, tokens):
    """Compares every output of each step. The cache stays on the device."""
    rng = numpy.random.default_rng(batch)
    model = decoder(rng, LAYERS)
    session, host = on_clatch(model, device=device), on_host(model)
    pasts = cache_names("past", LAYERS)
    feeds = dict.fromkeys(pasts, numpy.zeros((batch, GROUPS, 0, HEAD_SIZE), numpy.float32))
    bound = {}
    for keys in range(PROMPT, PROMPT + tokens):
        feeds["ids"] = rng.integers(0, VOCABULARY, (batch, 1 if bound else PROMPT))
        feeds["mask"] = numpy.tile(numpy.arange(keys) != 1, (batch, 1)).astype(numpy.int64)
        expected = host.run(None, feeds)
        outputs = [on_device(numpy.full_like(right, numpy.nan)) for right in expected]
        binding = session.io_binding()
        for name, array in feeds.items():
            binding.bind_ortvalue_input(
                name, bound.get(name) or onnxruntime.OrtValue.ortvalue_from_numpy(array)
            )
        for described, output in zip(session.get_outputs(), outputs, strict=True):
            binding.bind_ortvalue_output(described.name, output)
        session.run_with_iobinding(binding)
        for output, right in zip(outputs, expected, strict=True):
            numpy.testing.assert_allclose(output.numpy(), right, atol=1e-4, strict=True)
        feeds |= zip(pasts, expected[1:], strict=True)
        bound = dict(zip(pasts, outputs[1:], strict=True))


def log_of(script):
    done = run(script, CLATCH_DEVICE="opencl", CLATCH_LOG="debug")
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


@pytest.mark.parametrize(("device", "batch", "tokens"), [("cpu", 2, 40), ("opencl", 1, 6)])
def test_a_decoder_records_its_prompt_and_its_first_token(device, batch, tokens):
    log = log_of(f"from test_lengths import generate; generate({device!r}, {batch}, {tokens})")
    assert log.count("a recording of") == 2
    assert log.count("graph task 1 of") == tokens


def compare_over(text, shapes):
    model, rng = parse(text), numpy.random.default_rng(0)
    session, host = on_clatch(model, rewritten=False, device="cpu"), on_host(model)
    for shape in shapes:
        feeds = {"x": rng.standard_normal(shape, numpy.float32)}
        ours, right = session.run(None, feeds)[0], host.run(None, feeds)[0]
        numpy.testing.assert_allclose(ours, right, rtol=1e-5, atol=1e-5, strict=True)


SHAPES = [(3, 5), (4, 7), (5, 5), (2, 9), (7, 2), (6, 12), (9, 3)]
FOLLOWS, FIXES = 2, len(SHAPES)
CASES = {
    "y = Softmax<axis = 0>(x)": FOLLOWS,
    "t = Transpose(x) y = Reshape(t, s)": FOLLOWS,
    "c = Cast<to = 1>(n) y = Div(x, c)": FOLLOWS,
    "z = Size(x) c = Cast<to = 1>(z) y = Mul(x, c)": FOLLOWS,
    "b = Neg(n) y = Slice(x, less, b, one, less)": 3,
    "h = Div(n, two) y = Slice(x, h, n, one)": 3,
    "k = Sub(n, two) y = Gather<axis = 1>(x, k)": FOLLOWS,
    "k = Squeeze(n) y = Trilu(x, k)": FOLLOWS,
    "k = Squeeze(n) o = Squeeze(one) r = Range(o, k, o) y = Gather<axis = 1>(x, r)": 3,
    "y = CumSum<exclusive = 1, reverse = 1>(x, one)": 3,
    "y = Tile(x, s)": FOLLOWS,
    "y = ReduceMean<axes = [1]>(x)": FOLLOWS,
    "m = Mod(n, two) e = Add(m, one) y = Slice(x, less, e, one, less)": FIXES,
    "c = Cast<to = 6>(n) y = Slice(x, zero32, c, zero32)": FIXES,
    "p = Concat<axis = 0>(s, s) y = Pad(x, p)": FIXES,
}


def test_arithmetic_on_lengths_is_followed_or_recorded_again():
    """The number is how many recordings it may take. Lengths of 0 and 1 need their own."""
    head = """g (float[M, N] x) => (float[] y) <int64[1] one = {1}, int64[1] two = {2},
        int64[1] less = {-1}, int32[1] zero32 = {0}> { s = Shape(x) n = Shape<start = 1>(x)"""
    script = "import sys; from test_lengths import compare_over, SHAPES\n" + "".join(
        f"compare_over({head + nodes + '}'!r}, SHAPES); print('NEXT', file=sys.stderr)\n"
        for nodes in CASES
    )
    counts = [part.count("a recording of") for part in log_of(script).split("NEXT")]
    assert dict(zip(CASES, counts, strict=False)) == CASES


def test_an_index_is_judged_by_the_present_length():
    model = parse("g (float[N] x, int64[K] places) => (float[K] y) { y = Gather(x, places) }")
    session = on_clatch(model, device="cpu")
    for length in 4, 5, 9, 3:
        x, places = numpy.arange(length, dtype=numpy.float32), numpy.arange(-length, length)
        assert (session.run(None, {"x": x, "places": places})[0] == x[places]).all()
        with pytest.raises(InvalidArgument, match=f"index {length} .* of length {length}"):
            session.run(None, {"x": x, "places": places + 1})


def join_on_device(output_is_input=False):
    model = parse("""g (float[2, 2] a, float[2, 2] b) => (float[2, 2] y, float[4, 2] z) {
        y = Sub(a, b) z = Concat<axis = 0>(a, b) }""")
    session = on_clatch(model)
    for factor in 1, 2, 3:
        a = numpy.float32([[1, 2], [3, 4]]) * factor
        ends = {"a": a, "b": -a, "y": a * 0, "z": numpy.zeros((4, 2), numpy.float32)}
        ends = {name: on_device(array) for name, array in ends.items()}
        ends["y"] = ends["a" if output_is_input else "y"]
        binding = session.io_binding()
        for name, value in ends.items():
            bind = binding.bind_ortvalue_input if name in "ab" else binding.bind_ortvalue_output
            bind(name, value)
        session.run_with_iobinding(binding)
        assert (ends["y"].numpy() == 2 * a).all()
        assert (ends["z"].numpy() == numpy.vstack([a, -a])).all()


def test_an_output_may_lie_over_an_input():
    join_on_device(output_is_input=True)


def test_tensors_on_the_device_are_not_copied(tmp_path):
    """Each run is the Sub and the two parts of the Concat."""
    trace = tmp_path / "trace.json"
    script = "from test_lengths import join_on_device; join_on_device()"
    done = run(script, CLATCH_DEVICE="opencl", CLATCH_TRACE=str(trace))
    assert done.returncode == 0, done.stderr
    spans = [span for span in json.loads(trace.read_text()) if span["ph"] == "X"]
    sessions_stream = next(span["tid"] for span in spans if span["name"] == "map")
    assert [span["name"] for span in spans if span["tid"] == sessions_stream] == ["map"] * 3 * 3
