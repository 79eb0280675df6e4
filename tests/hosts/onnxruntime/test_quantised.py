"""Quantised operators, beside the CPU provider and exact integer arithmetic."""

import itertools

import numpy
import onnx
import onnx.reference
import pytest
from sessions import on_both_devices, on_clatch, on_host, parse, with_weights
from single_nodes import MICROSOFT, Constant, by_the_host, compare, draw, judged, model_of, results
from test_lengths import log_of

INT4, UINT4 = onnx.TensorProto.INT4, onnx.TensorProto.UINT4


def codes(rng, dtype, *shape):
    limits = numpy.iinfo(dtype)
    return numpy.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def nibbles(rng, onnx_type, *shape):
    return Constant(rng.integers(0, 16, shape) - 8 * (onnx_type == INT4), onnx_type)


def steps(rng, *shape, dtype="f4"):
    return numpy.asarray(rng.uniform(0.01, 0.03, shape), dtype)


# The shape of the scales for [6, 10], and the attributes.
GRAINS = [((), {}), ((6,), {"axis": 0}), ((10,), {"axis": -1}), ((6, 3), {"block_size": 4})]


@on_both_devices
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_to_and_from_codes(device, dtype, rng):
    for shape, more in GRAINS:
        scaling = [steps(rng, *shape), codes(rng, dtype, *shape)]
        compare(device, "QuantizeLinear", [draw(rng, 6, 10) * 3, *scaling], 0, **more)
        compare(device, "DequantizeLinear", [codes(rng, dtype, 6, 10), *scaling], 1e-7, **more)
    ties = numpy.arange(-40, 40, dtype="f4") * 1.5
    compare(device, "QuantizeLinear", [ties, numpy.float32(3), numpy.zeros((), dtype)], 0)


@on_both_devices
@pytest.mark.parametrize("onnx_type", [INT4, UINT4])
def test_four_bits(device, onnx_type, rng):
    for shape, more in GRAINS:
        scaling = [Constant(steps(rng, *shape) * 10), nibbles(rng, onnx_type, *shape)]
        compare(
            device, "DequantizeLinear", [nibbles(rng, onnx_type, 6, 10), *scaling], 1e-7, **more
        )
    model = parse(
        """g (float[3, 5] x) => (float[3, 5] y) <float step = {0.25}> {
        q = QuantizeLinear(x, step, zero) y = DequantizeLinear(q, step, zero) }""",
        21,
    )
    model.graph.initializer.append(Constant(numpy.array(2), onnx_type).tensor("zero"))
    feeds = {"x": draw(rng, 3, 5) * 3}
    ours = on_clatch(model, rewritten=False, device=device).run(None, feeds)
    numpy.testing.assert_array_equal(ours, on_host(model).run(None, feeds))


@on_both_devices
def test_quantising_by_range(device, rng):
    for x in draw(rng, 7, 9), abs(draw(rng, 5)), -abs(draw(rng, 5)), numpy.zeros(3, "f4"):
        compare(device, "DynamicQuantizeLinear", [x], 1e-7, outputs="ysz")


@on_both_devices
@pytest.mark.parametrize("length", [7, 300, 5000, 20000])
def test_integer_products_are_exact(device, length, rng):
    a, b = codes(rng, "u1", 2, 3, length) | 0xF0, codes(rng, "i1", length, 4) | 0x70
    zeros = numpy.uint8(1), numpy.int8([-128, 5, 0, 127])
    right = (a.astype(int) - 1) @ (b.astype(int) - zeros[1])
    ours = results(device, "MatMulInteger", [a, Constant(b), *zeros])[0]
    numpy.testing.assert_array_equal(ours, right.astype("i4"), strict=True)


@on_both_devices
def test_integer_convolution_is_exact(device, rng):
    x, filters = codes(rng, "u1", 1, 128, 5, 6) | 0xF0, codes(rng, "u1", 4, 64, 3, 3) | 0xF0
    inputs = [x, Constant(filters), numpy.uint8(3), numpy.uint8(1)]
    compare(device, "ConvInteger", inputs, 0, group=2, pads=[1, 0, 1, 2])


def assert_at_most_ties_differ(device, operator, inputs, **more):
    ours, right = (
        results(device, operator, inputs, **more),
        judged(by_the_host, operator, inputs, **more),
    )
    differences = abs(ours[0].astype(int) - right[0])
    assert ours[0].dtype == right[0].dtype and len(numpy.unique(right[0])) > 8
    assert differences.max() <= 1 and differences.mean() < 0.01


def scaled(rng, dtype, shape, entries=(), wrap=lambda x: x):
    """Small zeros and weights keep the CPU provider's pairs of products from saturating."""
    values = codes(rng, dtype, *shape) // (2 if dtype == "i1" else 1)
    zeros = numpy.full(entries, 120 if dtype == "u1" else 0, dtype)
    return [wrap(values), wrap(steps(rng, *entries)), wrap(zeros)]


@on_both_devices
@pytest.mark.parametrize(("rows", "length"), [(3, 64), (40, 64), (5, 21)])
def test_quantised_products(device, rows, length, rng):
    output = [numpy.float32(0.4), numpy.uint8(130)]
    for dtype, entries in itertools.product(["i1", "u1"], [(), (24,)]):
        a = scaled(rng, "u1", (rows, length))
        b, flipped = (
            scaled(rng, dtype, s, entries, Constant) for s in [(length, 24), (24, length)]
        )
        assert_at_most_ties_differ(device, "QLinearMatMul", [*a, *b, *output])
        gemm = [*a, *flipped, rng.integers(-999, 999, 24, "i4")]
        assert_at_most_ties_differ(device, f"{MICROSOFT}.QGemm", gemm + output, transB=1, alpha=0.5)
        compare(device, f"{MICROSOFT}.QGemm", gemm, transB=1)
        bias = draw(rng, 24)
        compare(
            device, f"{MICROSOFT}.MatMulIntegerToFloat", [a[0], b[0], a[1], b[1], a[2], b[2], bias]
        )
        compare(device, f"{MICROSOFT}.DynamicQuantizeMatMul", [draw(rng, rows, length), *b, bias])


@on_both_devices
def test_quantised_convolution(device, rng):
    x, filters = scaled(rng, "u1", (2, 6, 7, 8)), scaled(rng, "i1", (4, 3, 3, 2), (4,), Constant)
    inputs = [*x, *filters, numpy.float32(0.2), numpy.uint8(99), rng.integers(-999, 999, 4, "i4")]
    assert_at_most_ties_differ(device, "QLinearConv", inputs, group=2, pads=[1] * 4, strides=[2, 1])


@on_both_devices
def test_quantised_elementwise_operators(device, rng):
    a, b = scaled(rng, "u1", (2, 20, 4, 3)), scaled(rng, "u1", (2, 20, 4, 3))
    output = [numpy.float32(0.02), numpy.uint8(110)]
    for operator, inputs, more in [
        ("Add", a + b + output, {}),
        ("Mul", a + b + output, {}),
        ("Sigmoid", a + output, {}),
        ("LeakyRelu", a + output, {"alpha": 0.2}),
        ("GlobalAveragePool", a + output, {}),
        ("Concat", output + a + b, {"axis": 1}),
    ]:
        assert_at_most_ties_differ(device, f"{MICROSOFT}.QLinear{operator}", inputs, **more)


def block_weights(rng, bits, block, length, zeros, dtype="f4", rows=12):
    """MatMulNBits' inputs and attributes, and the weights that they stand for."""
    blocks = -(-length // block)

    def packed(array):
        array = numpy.pad(array, [(0, 0), (0, -array.shape[1] % (8 // bits))])
        return (array.reshape(rows, -1, 8 // bits) << numpy.arange(0, 8, bits)).sum(2).astype("u1")

    levels, scales = rng.integers(0, 2**bits, (rows, blocks * block)), steps(rng, rows, blocks)
    scales = (scales * 8 / 2**bits).astype(dtype)
    points = {
        "none": numpy.full(scales.shape, 2 ** (bits - 1)),
        "packed": rng.integers(0, 2**bits, scales.shape),
        "float": rng.uniform(0, 2**bits, scales.shape).astype(dtype),
    }[zeros]
    weights = (levels - points.astype(float).repeat(block, 1)) * scales.repeat(block, 1)
    inputs = [Constant(packed(levels).reshape(rows, blocks, -1)), Constant(scales)]
    inputs += [
        None if zeros == "none" else Constant(packed(points) if zeros == "packed" else points)
    ]
    return inputs, {"bits": bits, "block_size": block, "K": length, "N": rows}, weights[:, :length]


@on_both_devices
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f2", 4e-3)])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_products_with_blocks(device, bits, dtype, tolerance, rng):
    forms = [(32, 96, "none"), (64, 160, "packed"), (32, 64, "float"), (16, 40, "packed")]
    for (block, length, zeros), rows in itertools.product(forms, [1, 35]):
        inputs, more, weights = block_weights(rng, bits, block, length, zeros, dtype)
        x, bias = draw(rng, 1, rows, length, dtype=dtype), draw(rng, 12, dtype=dtype)
        ours = results(
            device, f"{MICROSOFT}.MatMulNBits", [x, *inputs, None, Constant(bias)], **more
        )[0]
        assert ours.dtype == dtype
        numpy.testing.assert_allclose(ours, x @ weights.T + bias, tolerance, tolerance)
        if bits == 4 and dtype == "f4":
            compare(device, f"{MICROSOFT}.MatMulNBits", [x, *inputs], **more)


@on_both_devices
@pytest.mark.parametrize("block", [16, 32])
def test_gathers_of_blocks(device, block, rng):
    operator, ids = f"{MICROSOFT}.GatherBlockQuantized", rng.integers(-12, 12, (2, 3))
    for onnx_type, has_zeros in itertools.product([INT4, UINT4], [False, True]):
        zeros = nibbles(rng, onnx_type, 12, 96 // block) if has_zeros else None
        scales = Constant(steps(rng, 12, 96 // block))
        inputs = [nibbles(rng, onnx_type, 12, 96), ids, scales, zeros]
        compare(device, operator, inputs, 1e-6, block_size=block)
    for bits, zeros in itertools.product([4, 8], ["none", "packed"]):
        (table, *scaling), _, weights = block_weights(rng, bits, block, 96, zeros)
        inputs = [Constant(table.array.reshape(12, -1)), ids, *scaling]
        # ONNX Runtime 1.24 misreads the zero points of rows with an odd number of blocks.
        (found,) = results(device, operator, inputs, block_size=block, bits=bits)
        numpy.testing.assert_allclose(found, weights[ids], 1e-6, 1e-6)


PRODUCTS = {
    "w = DequantizeLinear<axis = 1>(b, s) y = MatMul(x, w)": ("i1", (64, 8), (8,), "q8_w"),
    "w = DequantizeLinear(b, s) y = Gemm<transB = 1>(x, w)": ("u1", (8, 64), (), "q8_w"),
    "w = DequantizeLinear<axis = 0, block_size = 32>(b, s) y = MatMul(x, w)": (
        INT4, (64, 8), (2, 8), "q4_w",
    ),
    "w = DequantizeLinear<axis = 0>(b, s) y = MatMul(x, w)": ("i1", (64, 8), (64,), None),
    "d = DequantizeLinear(b, s) w = Transpose(d) y = MatMul(x, w)": ("i1", (8, 64), (), None),
    "q, t, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, b, z) c = Cast<to = 1>(p) "
    "u = Mul(t, s) y = Mul(c, u)": ("i1", (64, 8), (), "q8_0"),
}  # fmt: skip


def check_product(nodes, device):
    rng, (dtype, shape, entries, _) = numpy.random.default_rng(0), PRODUCTS[nodes]
    model = parse(f"g (float[M, 64] x) => (float[M, 8] y) {{ {nodes} }}", 21)
    stored = (
        nibbles(rng, dtype, *shape) if dtype == INT4 else Constant(codes(rng, dtype, *shape) // 2)
    )
    with_weights(model, s=steps(rng, *entries)).graph.initializer.append(stored.tensor("b"))
    session = on_clatch(model, rewritten=False, device=device)
    reference = onnx.reference.ReferenceEvaluator(model)
    for rows in 1, 3, 50:
        feeds = {"x": draw(rng, rows, 64)}
        numpy.testing.assert_allclose(
            session.run(None, feeds), reference.run(None, feeds), atol=1e-4
        )


@pytest.mark.smoke
@pytest.mark.parametrize("nodes", PRODUCTS)
def test_weights_stay_packed(nodes):
    log = log_of(f"from test_quantised import check_product; check_product({nodes!r}, 'cpu')")
    formats = {name for name in ("q8_0", "q8_w", "q4_w") if f"={name}[" in log}
    assert formats == {PRODUCTS[nodes][3]} - {None}


@pytest.mark.parametrize("nodes", PRODUCTS)
def test_products_of_dequantised_weights(nodes):
    check_product(nodes, "opencl")


@on_both_devices
def test_weights_of_the_wrong_size_are_refused(device, rng):
    inputs, more, _ = block_weights(rng, 4, 32, 64, "none")
    model = model_of(f"{MICROSOFT}.MatMulNBits", [draw(rng, 1, 96), *inputs], **more | {"K": 96})
    with pytest.raises(Exception, match="Clatch: the MatMulNBits"):
        on_clatch(model, device=device)
