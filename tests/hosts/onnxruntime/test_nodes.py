"""ONNX's own node tests, with their own tolerances: each one that Clatch takes whole must pass."""

import ctypes
import re

import numpy
import onnx
import onnx.backend.test.loader
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from sessions import groups_of, on_both_devices, on_clatch, on_host
from single_nodes import by_the_host, by_the_standard

LEAST_CLAIMED, LEAST_SHARE = 1300, 0.9
# What ONNX's runner allows for bfloat16.
BFLOAT16_TOLERANCE = 2**-6
# These spell out log(1 + x) for an x below the type's last digit, and expect log1p(x). The nodes
# mean 0, so the CPU provider's result is the reference.
BEYOND_THEIR_TYPE = re.compile(r"test_logsoftmax_small_log_probability_float(32|64)_.*_expanded")
# These expect the rounding errors of NumPy in f32, where the result is 0. The reference is in f64.
NOISY = re.compile(r"test_dft_inverse(_opset19)?$")
# These expect the very numbers of NumPy's generator. test_draws.py tests the distributions.
DRAWN = re.compile(r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)$")
REFUSALS = (errors.Fail, errors.InvalidGraph, errors.InvalidArgument, errors.NotImplemented)


def as_array(data):
    is_proto = isinstance(data, onnx.TensorProto)
    return numpy.array(onnx.numpy_helper.to_array(data) if is_proto else data, order="C")


def to_value(array):
    """By way of ONNX's own packing, since the host takes no array of a type that NumPy lacks."""
    tensor = onnx.numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    ctypes.memmove(value.data_ptr(), tensor.raw_data, len(tensor.raw_data))
    return value


def to_array(value):
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return as_array(
        onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    )


def compare(actual, expected, case):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        numpy.testing.assert_array_equal(actual, expected)
        return
    rtol = BFLOAT16_TOLERANCE if expected.dtype.name == "bfloat16" else case.rtol
    numpy.testing.assert_allclose(
        actual.astype(float), expected.astype(float), rtol=rtol, atol=case.atol
    )


def run_case(case, session):
    for inputs, outputs in case.data_sets:
        feeds = {
            value.name: to_value(as_array(data))
            for value, data in zip(case.model.graph.input, inputs, strict=True)
        }
        if BEYOND_THEIR_TYPE.match(case.name):
            outputs = map(to_array, on_host(case.model).run_with_ort_values(None, feeds))
        if NOISY.match(case.name):
            wide = {name: to_array(value) for name, value in feeds.items()}
            wide["x"] = wide["x"].astype(float)
            outputs = [y.astype("f") for y in by_the_standard(case.model).run(None, wide)]
        for value, expected in zip(session.run_with_ort_values(None, feeds), outputs, strict=True):
            compare(to_array(value), as_array(expected), case)


def open_if_claimed(model, device):
    try:
        session = on_clatch(model, rewritten=False, device=device)
    except REFUSALS as error:
        assert "Clatch:" not in str(error)
        return None
    return session if groups_of(session) else None


@pytest.mark.filterwarnings("ignore::RuntimeWarning:onnx")
@on_both_devices
def test_claimed_node_tests_pass(device, capsys):
    claimed, failures = 0, []
    for case in onnx.backend.test.loader.load_model_tests(kind="node"):
        session = open_if_claimed(case.model, device)
        if session and not DRAWN.match(case.name):
            claimed += 1
            try:
                run_case(case, session)
            except (AssertionError, *REFUSALS) as error:
                failures.append(f"{case.name}: {error}")
    with capsys.disabled():
        print(f"\nOn {device}, {claimed - len(failures)} of {claimed} claimed node tests pass")
    assert not failures, "\n".join(failures)
    assert claimed >= LEAST_CLAIMED


def passes_on_host(case):
    ends = [*case.model.graph.input, *case.model.graph.output]
    if any(end.type.tensor_type.elem_type in (0, onnx.TensorProto.STRING) for end in ends):
        return False
    try:
        run_case(case, by_the_host(case.model))
    except Exception:
        return False
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning:onnx")
def test_nine_in_ten_that_the_host_passes_are_claimed(capsys):
    cases = list(filter(passes_on_host, onnx.backend.test.loader.load_model_tests(kind="node")))
    claimed = sum(open_if_claimed(case.model, "cpu") is not None for case in cases)
    with capsys.disabled():
        print(f"\nClatch claims {claimed} of the {len(cases)} that the CPU provider passes")
    assert claimed >= LEAST_SHARE * len(cases) > 0
