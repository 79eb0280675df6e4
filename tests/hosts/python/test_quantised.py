"""Quantised tensors. tests/ops holds each format against its own decoder."""

import pickle

import clatch
import numpy
import pytest


@pytest.fixture
def blocks(rng):
    """q8_0 [4, 64] as a GGUF file holds it, and its values."""
    scales = rng.uniform(0.01, 0.1, (4, 2, 1)).astype("float16")
    codes = rng.integers(-127, 128, (4, 2, 32), "int8")
    stored = numpy.concat([scales.view("uint8"), codes.view("uint8")], axis=-1).reshape(4, 68)
    return stored, (codes * scales.astype("float32")).reshape(4, 64)


def test_stored_blocks_are_weights(blocks, device, rng):
    stored, values = blocks
    weights = clatch.asarray(stored, device=device).view("Q8_0")
    assert (weights.shape, weights.dtype) == ((4, 64), "q8_0")
    numpy.testing.assert_array_equal(numpy.asarray(weights), values)
    numpy.testing.assert_array_equal(weights[1:, 32:].astype("float64"), values[1:, 32:])
    numpy.testing.assert_array_equal(weights[[3, 0]], values[[3, 0]])
    for twin in pickle.loads(pickle.dumps(weights)), weights.to_device("cpu"):
        assert twin.dtype == "q8_0" and twin.view("uint8").tolist() == stored.tolist()

    x = rng.standard_normal((3, 64)).astype("float32")
    exact = x.astype(float) @ values.T
    bound = abs(x) @ abs(values.T) * 2**-19
    assert (abs(numpy.asarray(clatch.gemm(x, weights, transpose_b=True)) - exact) <= bound).all()
    assert (abs(numpy.asarray(weights @ x[0]) - exact[0]) <= bound[0]).all()


def test_quantising(device, rng):
    values = rng.uniform(-1, 1, (3, 64))
    cache = clatch.asarray(values, dtype="q8_0", device=device)
    assert abs(numpy.asarray(cache) - values).max() < 0.6 / 127
    cache[[2, 0]] = clatch.ones((2, 64), device=device) * 127
    cache[1] = 0
    assert cache.astype("float32")[:, 5].tolist() == [127, 0, 127]


def test_packing(device, rng):
    codes, scales = rng.integers(0, 16, (2, 64), "uint8"), numpy.array([[0.5, 2]], "float32")
    packed = clatch.pack_weights(clatch.asarray(codes, device=device), scales, dtype="q4_0")
    numpy.testing.assert_array_equal(packed, (codes - 8.0) * scales.repeat(32))


def test_refusals(blocks, cpu):
    weights = clatch.asarray(blocks[0], device=cpu).view("q8_0")
    for statement, cause in {
        "weights[:, 16:48]": "inside a block",
        "weights[:, :16]": "multiple of 32",
        "weights[:, ::-1]": "inside a block",
        "weights + 1": "not quantised",
        "weights.view('q4_K')": "no whole number of q4_K",
        "weights.view('uint8')[:, ::2].view('q8_0')": "must be contiguous",
        "clatch.ones(256, dtype='q4_K')": "cannot be cast",
        "clatch.concat([weights, weights.astype('float32')])": "do not promote",
    }.items():
        with pytest.raises(TypeError, match=cause):
            eval(statement, {"clatch": clatch, "weights": weights})
