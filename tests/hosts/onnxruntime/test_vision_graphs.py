"""The tasks and the recordings that the layers of U-Nets and vocoders become."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from sessions import on_clatch, on_host, parse, with_weights
from single_nodes import assert_close, draw
from test_fusion import tasks_of
from test_lengths import log_of

CONV, WATCH = "conv out=f16 x=f16 filters=f16", "reduce out=f32 x=f16"
GROUP_NORM = """
    shape = Shape(c) grouped = Reshape(c, groups)
    scores = InstanceNormalization(grouped, ones, zeros)
    image = Reshape(scores, shape) weighed = Mul(image, gain) n = Add(weighed, shift)"""


def test_a_group_norm_is_two_tasks_and_copies_nothing():
    text = f"""g (float16[2, 8, 6, 6] x) => (float16[2, 8, 12, 12] y)
        <int64[3] groups = {{0, 2, -1}}, float[4] scales = {{1, 1, 2, 2}}> {{
        c = Conv<pads = [1, 1, 1, 1]>(x, w) {GROUP_NORM}
        s = Sigmoid(n) a = Mul(n, s) d = Conv<pads = [1, 1, 1, 1]>(a, w)
        u = Resize(d, , scales)
        y = Conv<pads = [1, 1, 1, 1]>(u, w) }}"""
    weights = {"w": (8, 8, 3, 3), "ones": 2, "zeros": 2, "gain": (8, 1, 1), "shift": (8, 1, 1)}
    tasks = tasks_of(text, {"x": (2, 8, 6, 6)}, weights)
    assert [task for task in tasks if "x=f16" in task or "out=f16" in task] == [
        CONV,
        "group_terms factors=f32 x=f16 shifts=f32 weight=f16 bias=f16",
        "map multiply subtract multiply add silu out=f16 in=f16 in=f32 in=f32 in=f16 in=f16",
        CONV,
        "copy out=f16 x=f16",
        WATCH,
        CONV,
    ]
    assert len(tasks) == 7


def test_attention_spelled_as_einsum_is_one_task():
    text = """g (float16[2, 12, 2, 8] q, float16[2, 9, 2, 8] k, float16[2, 9, 2, 8] v)
        => (float16[2, 12, 2, 8] y) <float16 half = {14336}> {
        s1 = Einsum<equation = "bqhd,bkhd->bhqk">(q, k) s2 = Mul(s1, half) s = Softmax(s2)
        y = Einsum<equation = "bhqk,bkhd->bqhd">(s, v) }"""
    inputs = {"q": (2, 12, 2, 8), "k": (2, 9, 2, 8), "v": (2, 9, 2, 8)}
    assert tasks_of(text, inputs, {}) == ["attention out=f16 q=f16 k=f16 v=f16"]


def test_a_vocoder_upsamples_by_one_convolution():
    """Only the bias and the filters are copied."""
    text = """g (float16[1, 8, 20] x) => (float16[1, 4, 80] y) {
        c = Conv<pads = [1, 1]>(x, first)
        t = ConvTranspose<strides = [4], pads = [2, 2]>(c, up, bias) a = LeakyRelu(t)
        y = Conv<pads = [1, 1]>(a, last) }"""
    weights = {"first": (8, 8, 3), "up": (8, 4, 8), "bias": 4, "last": (4, 4, 3)}
    assert tasks_of(text, {"x": (1, 8, 20)}, weights) == [
        CONV,
        *["copy out=f16 x=f16"] * 2,
        CONV + " bias=f16",
        "map multiply less where out=f16 in=f16",
        WATCH,
        CONV,
    ]


LAYERS = {
    "group norm": f"c = Conv<pads = [1, 1, 1, 1]>(x, w) {GROUP_NORM} y = Relu(n)",
    "other reshapes": "t = Transpose<perm = [0, 2, 1, 3]>(x) g = Reshape(t, groups) "
    "n = InstanceNormalization(g, ones, zeros) y = Reshape(n, back)",
    "sizes": "s = Shape<end = 2>(x) to = Concat<axis = 0>(s, sides) y = Resize(x, none, none, to)",
    "nearest": "y = Resize(x, , scales)",
    "linear": 'y = Resize<mode = "linear">(x, , scales)',
    "einsum": 'y = Einsum<equation = "nchw,mchv->nwmv">(x, x)',
    "blocks": "d = DepthToSpace<blocksize = 2>(x) y = SpaceToDepth<blocksize = 2>(d)",
    "fourier": "y = DFT<axis = 2>(x)",
    "transposed": "y = ConvTranspose(x, w)",
    "pooled": "p = LpPool<kernel_shape = [2, 1]>(x) y = LRN<size = 3>(p)",
}


def compare_over(layer, shapes):
    rng = numpy.random.default_rng(0)
    model = parse(f"""g (float[N, 4, H, 2] x) => (float[A, B, C, D] y)
        <int64[3] groups = {{0, 2, -1}}, float[4] scales = {{1, 1, 1.5, 2}}, float[0] none = {{}},
        int64[4] back = {{0, 0, 0, 1}}, int64[2] sides = {{5, 3}}> {{ {LAYERS[layer]} }}""")
    sizes = {"w": (4, 4, 3, 3), "ones": [2], "zeros": [2], "gain": (4, 1, 1), "shift": (4, 1, 1)}
    with_weights(model, **{name: draw(rng, *size) for name, size in sizes.items()})
    session, host = on_clatch(model, rewritten=False, device="cpu"), on_host(model)
    for batch, height in shapes:
        feeds = {"x": draw(rng, batch, 4, height, 2)}
        assert_close(session.run(None, feeds)[0], host.run(None, feeds)[0], f"{batch} {height}")


@pytest.mark.parametrize("layer", LAYERS)
def test_lengths_change_between_runs(layer):
    compare_over(layer, [(2, 3), (3, 3), (5, 3), (1, 3), (3, 4), (4, 6), (2, 5), (6, 2), (2, 3)])


def test_a_varying_batch_is_recorded_once_more():
    layers = ["group norm", "nearest", "linear", "sizes", "einsum", "blocks", "fourier"]
    log = log_of(
        "from test_vision_graphs import compare_over\n"
        f"for layer in {layers}: compare_over(layer, [(batch, 3) for batch in range(2, 8)])"
    )
    assert log.count("a recording of") == 2 * len(layers)


def test_a_bit_cast_sees_the_stored_bits():
    text = """g (float16[9] x) => (int16[9] y) <int16 one = {1}> {
        square = Mul(x, x) bits = BitCast<to = 5>(square) next = Add(bits, one)
        half = BitCast<to = 10>(next) negative = Neg(half) y = BitCast<to = 5>(negative) }"""
    try:
        session = on_clatch(parse(text, opset=26), rewritten=False, device="cpu")
    except Fail as error:
        assert "Opset 26" in str(error)
        pytest.skip("this ONNX Runtime is older than BitCast")
    x = draw(numpy.random.default_rng(0), 9, dtype="f2")
    expected = (-((x * x).view("i2") + 1).view("f2")).view("i2")
    assert_close(session.run(None, {"x": x})[0], expected)
