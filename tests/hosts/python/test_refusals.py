"""Bad input raises an exception that names the cause, and changes nothing."""

import re

import clatch
import numpy
import pytest

Invalid = clatch.InvalidArgumentError

# x is float32 [2, 3], n is uint8 [3], and image is float32 [1, 2, 4, 4].
REFUSALS = [
    ("x + x.T", Invalid, "add: inputs[1] has shape [3, 2], which does not broadcast to [2, 3]"),
    ("x[0] += x", Invalid, "does not broadcast to [3]"),
    ("x @ x", Invalid, "clatch_gemm: a of shape [2, 3] has K = 3, but b of shape [2, 3] has 2"),
    ("x @ x[0, 0]", Invalid, "matmul needs axes"),
    ("x & x", Invalid, "bitwise_and: the inputs promote to f32"),
    ("n + 256", Invalid, "256, which is outside the range of u8"),
    ("n[0] = -1", Invalid, "-1, which is outside the range of u8"),
    ("n /= 2", Invalid, "out has type u8, which cannot hold a result of f64"),
    ("n + 2**64", OverflowError, "does not fit in 64 bits"),
    ("x + object()", TypeError, "unsupported operand"),
    ("x += 1j", Invalid, "out has type f32, which cannot hold a result of c64"),
    ("x[0] = 1j", Invalid, "cannot hold a result of c128"),
    ("x < 1j", Invalid, "less: the inputs promote to c64, but the op takes real numbers"),
    ("astype(x * 1j, 'float32')", Invalid, "cannot hold a result of c64"),
    ("imag(x)", TypeError, "no imaginary parts"),
    ("sort(x * 1j)", Invalid, "has type c64"),
    ("x == [1, 2, 3]", TypeError, "expected a tensor, not list"),
    ("x += None", TypeError, "expected a tensor, not NoneType"),
    ("bool(x)", ValueError, "not a single value"),
    ("len(x[0, 0])", TypeError, "without axes"),
    ("hash(x)", TypeError, "unhashable"),
    ("x[2]", IndexError, "index 2 is outside axis 0, of length 2"),
    ("x[0, -4] = 1", IndexError, "index -4 is outside axis 1"),
    ("x[0, 0, 0]", IndexError, "too many indices"),
    ("x[..., ...]", IndexError, "only one ellipsis"),
    ("x[0.0]", IndexError, "not float"),
    ("x[x]", IndexError, "has integers or bools, not float32"),
    ("x[n] = 1", IndexError, "index 2 is outside axis 0, of length 2"),
    ("x[:, [-4]]", IndexError, "index -4 is outside axis 1"),
    ("x[[2**64 - 1]]", IndexError, "index 18446744073709551615 is outside axis 0"),
    ("x[n > 0]", IndexError, "a mask of shape (3,) does not fit the axes (2,)"),
    ("x[[0, 1], n]", IndexError, "do not broadcast"),
    ("x[:, n] = [1, 2]", Invalid, "does not broadcast to [2, 3]"),
    ("take(x, x > 0)", TypeError, "must have integers"),
    ("take_along_axis(x, n)", Invalid, "indices has 1 axes"),
    ("repeat(x, -1)", Invalid, "must not be negative"),
    ("searchsorted(x, x)", Invalid, "must be a vector"),
    ("tensordot(x, x, axes=1)", Invalid, "differ from"),
    (
        "pad(x, 1, 'mirror')",
        Invalid,
        "mode is 'mirror', but must be one of constant, edge, reflect",
    ),
    ("gemm(x, x.T, beta=1)", Invalid, "needs out"),
    ("gemm(x, x.T, 1.0)", TypeError, "expected a tensor, not <class 'float'>"),
    ("gemm(x, x.T, activation='add')", Invalid, "no op of one input"),
    ("conv2d(image, image, stride=2**31)", OverflowError, "past 32 bits"),
    ("Generator(-1)", Invalid, "seed is -1"),
    ("x.__array_namespace__(api_version='1999')", ValueError, "must be one of"),
    ("x[::0]", ValueError, "step cannot be zero"),
    ("x[(None,) * 7]", Invalid, "rank is 9"),
    ("x[:] = [1, 2]", Invalid, "does not broadcast to [2, 3]"),
    ("broadcast_to(x, (2, 2, 3))[...] = 1", Invalid, "overlaps itself"),
    ("broadcast_to(x, (3, 3))", Invalid, "does not broadcast with [3, 3]"),
    ("broadcast_to(x, (3,))", Invalid, "does not broadcast to (3,)"),
    ("x.reshape(4)", Invalid, "another number of elements"),
    ("x.reshape(4, -1)", Invalid, "cannot become (4, -1)"),
    ("permute_dims(x, (0,))", Invalid, "no order of 2 axes"),
    ("squeeze(x, 0)", Invalid, "not of length 1"),
    ("concat([])", Invalid, "at least one tensor"),
    ("concat([x, x.T])", Invalid, "clatch_concat"),
    ("sum(x, axis=2)", ValueError, "axis 2 is out of bounds"),
    ("sum(x, axis=(0, -2))", ValueError, "repeated axis"),
    ("sum(x, out=x)", Invalid, "out has shape (2, 3), but the result has ()"),
    ("exp(x, out=numpy.empty((2, 3)))", TypeError, "out must be a clatch.Tensor"),
    ("max(x[:0])", Invalid, "no elements"),
    ("cumulative_sum(x)", Invalid, "needs an axis"),
    ("vecdot(x, x[:, :1])", Invalid, "end in different lengths"),
    ("where(x, x, x)", Invalid, "a condition must have bool"),
    ("softmax(n)", Invalid, "must have f32, f16 or bf16"),
    ("attention(x, x, x)", Invalid, "axes for heads"),
    ("conv2d(x, image)", Invalid, "needs a rank of 4"),
    ("conv2d(image, image[:, :1])", Invalid, "clatch_conv2d"),
    ("conv2d(image, image, stride=0)", Invalid, "stride is 0"),
    ("max_pool2d(image, 5)", Invalid, "does not fit in an image of (4, 4)"),
    ("empty(-1)", Invalid, "negative length"),
    ("empty(2.0)", TypeError, "integer"),
    ("empty((1,) * 100)", ValueError, "at most 8"),
    ("empty((2**40, 2**40))", Invalid, "more than 2^56 elements"),
    ("empty(2**50, device=x.device)", MemoryError, "allows in one allocation"),
    ("empty(1, dtype='complex32')", TypeError, "no type complex32; it has bool"),
    ("empty(1, device='abacus')", clatch.NoDeviceError, 'no device answers to "abacus"'),
    ("empty(1, device=0)", TypeError, "a device is a clatch.Device or a string"),
    ("configure(cpu_threads=-1)", Invalid, "cpu_threads is -1"),
    ("asarray(numpy.array([None]))", TypeError, "no type object"),
    ("asarray([[1], [1, 2]])", ValueError, "inhomogeneous"),
    ("asarray([256], dtype='uint8')", OverflowError, "256"),
    ("from_dlpack([1])", TypeError, "list has no __dlpack__"),
    ("x.__dlpack__(dl_device=(2, 0))", BufferError, "host memory only"),
    ("x.to_device('cpu', stream=1)", ValueError, "stream must be None"),
    ("iinfo(x)", ValueError, "no integer type"),
]


@pytest.mark.parametrize(("statement", "error", "cause"), REFUSALS, ids=[r[0] for r in REFUSALS])
def test_refusal(statement, error, cause, device):
    arrays = {
        "x": numpy.arange(6, dtype="float32").reshape(2, 3),
        "n": numpy.arange(3, dtype="uint8"),
        "image": numpy.ones((1, 2, 4, 4), "float32"),
    }
    tensors = {name: clatch.asarray(x, device=device, copy=True) for name, x in arrays.items()}
    functions = {name: x for name, x in vars(clatch).items() if name != "bool"}
    with pytest.raises(error, match=re.escape(cause)):
        exec(statement, functions | tensors | {"numpy": numpy})
    assert all(tensors[name].tolist() == x.tolist() for name, x in arrays.items())


def test_tensors_of_two_devices_do_not_mix(cpu, opencl):
    with pytest.raises(Invalid, match=f"is on device {opencl}"):
        clatch.empty(1, device=cpu) + clatch.empty(1, device=opencl)
