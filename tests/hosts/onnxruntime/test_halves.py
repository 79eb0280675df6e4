"""f16 models have the range of f32 between their nodes, and f16 where it makes them fast."""

import numpy
import pytest
from sessions import groups_of, on_clatch, parse, with_weights

pytestmark = pytest.mark.smoke

ROW = numpy.float16([[800, -3, 2, 1]])
CONSTANTS = """<float16 two = {16384}, float16 one = {15360}, float16 tiny = {168},
    float16 four = {17408}, float16 eighth = {12288}, float16 lowest = {64511}>"""


def check(model, inputs, right, device="cpu", rewritten=False):
    result = on_clatch(model, rewritten=rewritten, device=device).run(None, inputs)[0]
    numpy.testing.assert_allclose(result, right, rtol=2**-10)


MEANS_OF_SQUARES = {
    "pow": "s = Pow(x, two) m = ReduceMean<axes = [-1]>(s)",
    "mul": "s = Mul(x, x) m = ReduceMean<axes = [-1]>(s)",
    "sum": "s = Mul(x, x) t = ReduceSum(s) m = Div(t, four)",
    "sum of squares": "t = ReduceSumSquare(x) m = Div(t, four)",
    "product with itself": "c = Transpose(x) t = MatMul(x, c) m = Div(t, four)",
    "product with weights": "s = Mul(x, x) m = MatMul(s, quarters)",
    "joined": "s = Mul(x, x) j = Concat<axis = 1>(s, s) i = Identity(j) m = ReduceMean(i)",
}
DIVISIONS = {
    "div": "r = Sqrt(e) y = Div(x, r)",
    "reciprocal": "r = Sqrt(e) f = Reciprocal(r) y = Mul(x, f)",
    "one over": "r = Sqrt(e) f = Div(one, r) y = Mul(f, x)",
}


def norm_model(mean, division):
    body = f"{MEANS_OF_SQUARES[mean]} e = Add(m, tiny) {DIVISIONS[division]}"
    model = parse(f"g (float16[1, 4] x) => (float16[1, 4] y) {CONSTANTS} {{ {body} }}")
    return with_weights(model, quarters=numpy.full((4, 1), 0.25, "e"))


def normalised(x):
    return x / numpy.sqrt((x.astype(float) ** 2).mean())


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize("division", DIVISIONS)
@pytest.mark.parametrize("mean", MEANS_OF_SQUARES)
def test_a_norm_in_any_spelling(mean, division, rewritten):
    check(norm_model(mean, division), {"x": ROW}, normalised(ROW), rewritten=rewritten)


def test_a_spelled_out_norm_on_opencl():
    check(norm_model("sum", "one over"), {"x": ROW}, normalised(ROW), "opencl")


@pytest.mark.parametrize(
    ("mixing", "device"),
    [
        ("p = Softmax(m) y = MatMul(p, v)", "cpu"),
        ("p = Softmax(m) y = MatMul(p, v)", "opencl"),
        (
            """top = ReduceMax<axes = [-1]>(m) d = Sub(m, top) e = Exp(d) w = MatMul(e, v)
            last = Constant<value_ints = [-1]>() total = ReduceSum(e, last) y = Div(w, total)""",
            "cpu",
        ),
    ],
)
def test_attention_whose_scores_pass_the_range(mixing, device, rng):
    model = parse(f"""g (float16[1, 3, 64] q, float16[1, 64, 3] k, float16[1, 3, 64] v,
        bool[3, 3] seen) => (float16[1, 3, 64] y) {CONSTANTS} {{
        s = MatMul(q, k) t = Mul(s, eighth) m = Where(seen, t, lowest) {mixing} }}""")
    q, seen = numpy.full((1, 3, 64), 40, "e"), numpy.tri(3, dtype=bool)
    v = numpy.float16(1 + rng.random((1, 3, 64)))
    inputs = {"q": q, "k": q.reshape(1, 64, 3), "v": v, "seen": seen}
    check(model, inputs, seen / seen.sum(axis=1, keepdims=True) @ v, device)


@pytest.mark.parametrize(
    "mean",
    [
        't = Einsum<equation = "ij,kj->ik">(x, x) m = Div(t, four)',
        's = Mul(x, x) t = Einsum<equation = "ij,jk->ik">(s, quarters) m = Mul(t, one)',
        "s = Mul(x, x) h = com.microsoft.Trilu(x) z = Sub(h, h) t = Add(s, z) m = ReduceMean(t)",
    ],
)
def test_a_norm_with_an_einsum_or_a_node_that_the_host_keeps(mean):
    body = f"x = Neg(given) {mean} r = Sqrt(m) y = Div(x, r)"
    model = parse(f"g (float16[1, 4] given) => (float16[1, 4] y) {CONSTANTS} {{ {body} }}")
    with_weights(model, quarters=numpy.full((4, 1), 0.25, "e"))
    session = on_clatch(model, alone=False, rewritten=False, device="cpu")
    assert "Neg" in groups_of(session)[0]
    # Version 1.24 does not list a node that it has to widen.
    assert not any("Trilu" in group for group in groups_of(session))
    assert "Trilu" in mean or not groups_of(session, "CPUExecutionProvider")
    result = session.run(None, {"given": -ROW})[0]
    numpy.testing.assert_allclose(result, normalised(ROW), rtol=2**-10)


@pytest.mark.parametrize("tail", ["Identity", "Tanh"])
@pytest.mark.parametrize(
    ("product", "axes", "device"),
    [("MatMul", (), "cpu"), ("MatMul", (), "opencl"), ("Conv", (1, 1), "cpu")],
)
def test_an_activation_that_overflows_between_layers(product, axes, device, tail):
    shape = [1, 4, *axes]
    model = parse(f"""g (float16{shape} x) => (float16{shape} y) {{
        a = {product}(x, up) b = Relu(a) c = {product}(b, same) d = {product}(c, down)
        y = {tail}(d) }}""")
    same = numpy.eye(4, dtype="e").reshape(4, 4, *axes)
    with_weights(model, up=same * 2**10, same=same, down=same * 2**-14)
    session = on_clatch(model, rewritten=False, device=device)
    for first in 8, 80, 8:
        x = numpy.float16([first, -3, 2, 1]).reshape(shape)
        right = numpy.maximum(x, 0).astype(float) / 16
        right = numpy.tanh(right) if tail == "Tanh" else right
        numpy.testing.assert_allclose(session.run(None, {"x": x})[0], right, rtol=2**-10)


@pytest.mark.parametrize(
    ("tail", "right"),
    [
        ("y = Cast<to = 1>(h)", [2048, numpy.inf]),
        ("w = Cast<to = 1>(h) y = Sub(x, w)", [1, -numpy.inf]),
        ("i = IsInf(h) y = Cast<to = 1>(i)", [0, 1]),
        ("m = Mul(h, eighth) y = Cast<to = 1>(m)", [256, numpy.inf]),
    ],
)
def test_a_cast_rounds(tail, right):
    body = f"h = Cast<to = 10>(x) {tail}"
    model = parse(f"g (float[2] x) => (float[2] y) {CONSTANTS} {{ {body} }}", opset=20)
    session = on_clatch(model, rewritten=False, device="cpu")
    assert session.run(None, {"x": numpy.float32([2049, 70000])})[0].tolist() == right
