"""The tasks that f16 networks become, as PyTorch exports them. Tensor cores need f16 factors."""

import re

import pytest
from test_processes import run

pytestmark = pytest.mark.smoke

SCRIPT = """
import onnx
model, rng = parse({text!r}, opset=18), numpy.random.default_rng(0)
for name, shape in {weights}.items():
    array = numpy.float16(rng.standard_normal(shape) / 4)
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
feeds = {{name: numpy.float16(rng.standard_normal(shape)) for name, shape in {inputs}.items()}}
ours = on_clatch(model, rewritten=False, device="cpu").run(None, feeds)[0]
right = on_host(model).run(None, feeds)[0]
numpy.testing.assert_allclose(ours, right, atol=2**-8 * abs(right).max())
"""


DECODER_SCRIPT = """
import sys, types
sys.path.append("../../bench")
from onnx_llama import BLOCK, Decoding, write_llama
rng = numpy.random.default_rng(0)
weights = types.SimpleNamespace(
    floats=lambda _, shape: rng.standard_normal(shape),
    codes=lambda _, rows, columns: (
        rng.integers(256, size=rows * columns // 2, dtype="u1"),
        rng.uniform(-0.02, 0.02, rows * columns // BLOCK),
    ),
)
shape = types.SimpleNamespace(layers=2, width=64, feed_forward=96, heads=4, kv_heads=2, head=16,
    vocabulary=32, context=64, rope_base=1e4, epsilon=1e-5)
write_llama({path!r}, shape, numpy.float16, weights)
ours = Decoding(on_clatch({path!r}, device="cpu")).step([3])
right = Decoding(on_host({path!r})).step([3])
numpy.testing.assert_allclose(ours, right, atol=2**-7 * abs(right).max())
"""


def tasks_of(text, inputs, weights):
    return tasks_in(SCRIPT.format(text=text, inputs=inputs, weights=weights))


def tasks_in(script):
    """Each task's line of the log, without the shapes."""
    done = run(script, CLATCH_DEVICE="opencl", CLATCH_LOG="debug")
    assert done.returncode == 0, done.stderr
    lines = re.findall(r"graph task \d+ of \d+: (.*)", done.stderr)
    return [re.sub(r"\[.*?\]", "", line) for line in lines]


def test_an_encoder_layer():
    text = """g (float16[2, 12, 16] x, float16[2, 1, 12, 12] mask) => (float16[2, 12, 16] y)
        <int64[4] heads = {2, 12, 2, 8}, int64[3] rows = {2, 12, 16}, float16 zero = {0},
        float16 half = {14336}, float16 one = {15360}, float16 root = {15784}> {
        n = LayerNormalization(x, gain, bias)
        q1 = MatMul(n, wq) q2 = Add(q1, bias) q3 = Reshape(q2, heads)
        k1 = MatMul(n, wk) k2 = Add(k1, bias) k3 = Reshape(k2, heads)
        v1 = MatMul(n, wv) v2 = Add(v1, bias) v3 = Reshape(v2, heads)
        q4 = Transpose<perm = [0, 2, 1, 3]>(q3) q = Mul(q4, half)
        k4 = Transpose<perm = [0, 2, 3, 1]>(k3) k = Mul(k4, half)
        v = Transpose<perm = [0, 2, 1, 3]>(v3)
        s1 = MatMul(q, k) s2 = Add(s1, mask) s3 = Softmax(s2)
        nan = IsNaN(s3) s = Where(nan, zero, s3)
        a1 = MatMul(s, v) a2 = Transpose<perm = [0, 2, 1, 3]>(a1) a = Reshape(a2, rows)
        o1 = MatMul(a, wo) o2 = Add(o1, bias) o3 = Add(o2, n) o = LayerNormalization(o3, gain, bias)
        u1 = MatMul(o, up) u = Add(u1, bias)
        g1 = Div(u, root) g2 = Erf(g1) g3 = Add(g2, one) g4 = Mul(half, g3) g = Mul(u, g4)
        d1 = MatMul(g, down) d2 = Add(d1, bias) d = Add(d2, o)
        y = LayerNormalization(d, gain, bias) }"""
    weights = {name: (16, 16) for name in ("wq", "wk", "wv", "wo", "up", "down")}
    inputs = {"x": (2, 12, 16), "mask": (2, 1, 12, 12)}
    assert tasks_of(text, inputs, {**weights, "gain": 16, "bias": 16}) == [
        "layer_norm out=f16 x=f16 weight=f16 bias=f16",
        *["matmul out=f16 a=f16 b=f16 bias=f16"] * 3,
        "attention out=f16 q=f16 k=f16 v=f16 mask=f16",
        "matmul out=f16 a=f16 b=f16 bias=f16 addend=f16",
        "layer_norm out=f16 x=f16 weight=f16 bias=f16",
        "matmul gelu out=f16 a=f16 b=f16 bias=f16",
        "reduce out=f32 x=f16",
        "matmul out=f32 a=f16 b=f16 bias=f16 addend=f16",
        "layer_norm out=f16 x=f32 weight=f16 bias=f16",
    ]


def test_a_residual_block():
    text = """g (float16[2, 3, 12, 12] x) => (float16[2, 8] y) <int64[2] sides = {2, 3}> {
        s1 = Conv(x, stem, bias) s2 = Relu(s1) s = MaxPool<kernel_shape = [2, 2]>(s2)
        a1 = Conv(s, point, bias) a = Relu(a1)
        b1 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(a, window, bias) b = Relu(b1)
        c = Conv(b, point, bias) side = Conv<strides = [2, 2]>(s, point, bias)
        d1 = Add(c, side) d = Relu(d1) m = ReduceMean<keepdims = 0>(d, sides)
        y = Gemm<transB = 1>(m, classes, bias) }"""
    weights = {"stem": (8, 3, 3, 3), "point": (8, 8, 1, 1), "window": (8, 8, 3, 3)}
    tasks = tasks_of(text, {"x": (2, 3, 12, 12)}, {**weights, "classes": (8, 8), "bias": 8})
    assert sorted(tasks) == [
        "conv out=f16 x=f16 filters=f16 bias=f16",
        *["conv relu out=f16 x=f16 filters=f16 bias=f16"] * 2,
        "matmul out=f16 a=f16 b=f16 bias=f16",
        "matmul relu out=f16 a=f16 b=f16 bias=f16",
        "matmul relu out=f16 a=f16 b=f16 bias=f16 addend=f16",
        "pool out=f16 x=f16",
        "reduce out=f16 x=f16",
        "reduce out=f32 x=f16",
    ]


def test_an_activation_joins_its_convolution_before_a_residual_does():
    text = """g (float16[2, 8, 6, 6] x) => (float16[2, 8, 6, 6] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, window) s = Sigmoid(a) b = Mul(a, s) y = Add(x, b) }"""
    tasks = tasks_of(text, {"x": (2, 8, 6, 6)}, {"window": (8, 8, 3, 3)})
    assert [task.split(" out=")[0] for task in tasks] == ["conv silu", "map add"]


def test_a_token_of_a_quantised_decoder(tmp_path):
    """Only the lengths come before the wait. Norms, gates and residuals all join products."""
    tasks = tasks_in(DECODER_SCRIPT.format(path=str(tmp_path / "model.onnx")))
    assert [task.split()[0] for task in tasks[:2]] == ["reduce", "map"]
    between = [at for at, task in enumerate(tasks) if task.startswith("attention")]
    assert [task.split(" out=")[0].split(" table=")[0] for task in tasks[slice(*between)]] == [
        "attention", "matmul", "matmul silu", "matmul", "matmul", "rope", "rope", "scatter"
    ]  # fmt: skip


def test_a_concat_starts_from_one_that_joined_its_first_parts():
    text = """g (float16[2, 3] a, float16[2, 3] b) => (float16[2, 48] y)
        <int64[2] tall = {4, 3}, int64[2] wide = {2, 12}> {
        two = Concat<axis = 1>(a, b) c = Softmax(two)
        three = Concat<axis = 1>(a, b, c) d = Softmax(three)
        four = Concat<axis = 1>(a, b, c, d) swapped = Concat<axis = 1>(b, a, c)
        e = Reshape(c, tall) down = Concat<axis = 0>(a, b, e) beside = Reshape(down, wide)
        y = Concat<axis = 1>(four, swapped, beside) }"""
    tasks = tasks_of(text, dict.fromkeys("ab", (2, 3)), {})
    copies = {"two": 2, "three": 2, "four": 2, "swapped": 3, "down": 3, "y": 3}
    assert sum(task.startswith("copy") for task in tasks) == sum(copies.values())
