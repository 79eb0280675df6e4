"""Shapes that depend on what the device computes cost a read, and not a group."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import groups_of, on_clatch, on_host, parse, with_weights
from single_nodes import draw
from test_lengths import log_of

pytestmark = pytest.mark.smoke

HEAD = """g (float[B, T] x, int64[B, T] mask) => (float[] y, float[] z)
    <int64[1] zero = {0}, int64[1] one = {1}, float half = {0.5}> {
    lengths = ReduceSum<keepdims = 0>(mask, one) longest = ReduceMax(lengths) z = Neg(x)"""
# With how many recordings each may take: two for each leg, once its lengths vary.
BODIES = {
    "cut = Slice(x, zero, longest, one) y = Exp(cut)": 4,
    "b = Shape<end = 1>(z) s = Concat<axis = 0>(b, longest) y = Expand(half, s)": 4,
    "n = Squeeze(longest) o = Squeeze(one) r = Range(o, n, o) y = Gather<axis = 1>(z, r)": 4,
    "c = Slice(mask, zero, longest, one) m = ReduceSum<keepdims = 0>(c, one) k = ReduceMin(m) "
    "y = Slice(z, zero, k, one)": 6,
    "f = Cast<to = 9>(mask) p = NonZero(f) t = Transpose(p) y = GatherND(z, t)": 4,
}


def follow_lengths(body, device):
    model, rng = parse(f"{HEAD} {body} }}"), numpy.random.default_rng(0)
    session, host = on_clatch(model, rewritten=False, device=device), on_host(model)
    assert len(groups_of(session)) == 1
    for step in range(6):
        shape = 2 + step, 9 + step
        mask = numpy.arange(shape[1]) < 3 + step + numpy.arange(shape[0])[:, None] % 2
        feeds = {"x": draw(rng, *shape), "mask": mask.astype("i8")}
        for ours, right in zip(session.run(None, feeds), host.run(None, feeds), strict=True):
            numpy.testing.assert_allclose(ours, right, rtol=1e-6, strict=True)


@pytest.mark.parametrize("body", BODIES)
def test_a_length_that_is_read_back_may_vary(body):
    log = log_of(f"from test_legs import follow_lengths; follow_lengths({body!r}, 'cpu')")
    assert log.count("a recording of") == BODIES[body]


def test_legs_on_a_driver():
    follow_lengths(list(BODIES)[3], "opencl")


def test_a_bad_index_is_found_before_its_result_becomes_a_shape():
    model = parse("""g (int64[2, 2] sizes, int64[1] at) => (float[] y) {
        row = Gather(sizes, at) least = ReduceMin<keepdims = 0, axes = [1]>(row)
        y = ConstantOfShape(least) }""")
    session, sizes = on_clatch(model, device="cpu"), numpy.int64([[2, 3], [5, 4]])
    assert session.run(None, {"sizes": sizes, "at": numpy.int64([1])})[0].shape == (4,)
    with pytest.raises(InvalidArgument, match="index 2 is out of range"):
        session.run(None, {"sizes": sizes, "at": numpy.int64([2])})


def test_an_overflow_in_an_earlier_leg_is_mended(rng):
    model = parse("""g (float16[2, 8] x, int64[2, 8] mask) => (float16[] y)
        <int64[1] zero = {0}, int64[1] one = {1}> {
        large = MatMul(x, up) small = MatMul(large, down)
        lengths = ReduceSum<keepdims = 0>(mask, one) longest = ReduceMax(lengths)
        y = Slice(small, zero, longest, one) }""")
    with_weights(model, up=numpy.eye(8, dtype="f2") * 4096, down=numpy.eye(8, dtype="f2") / 4096)
    feeds = {"x": draw(rng, 2, 8, dtype="f2") * 64, "mask": numpy.tri(2, 8, 3, "i8")}
    y = on_clatch(model, device="cpu").run(None, feeds)[0]
    numpy.testing.assert_array_equal(y, feeds["x"][:, :5])
