"""ONNX's own node tests, with their own tolerances: each one that Clatch takes whole must pass."""

import ctypes
from pathlib import Path

import numpy
import onnx
import onnx.backend.test.loader
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from sessions import groups_of, on_clatch

LEAST_CLAIMED = 500
# What ONNX's runner allows for bfloat16.
BFLOAT16_TOLERANCE = 2**-6
REFUSALS = (errors.Fail, errors.InvalidGraph, errors.InvalidArgument, errors.NotImplemented)


def to_value(path):
    tensor = onnx.load_tensor(path)
    array = numpy.array(onnx.numpy_helper.to_array(tensor))
    if tensor.data_type == onnx.TensorProto.BFLOAT16:
        bits = array.view(numpy.uint16)
        return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, tensor.data_type)
    return onnxruntime.OrtValue.ortvalue_from_numpy(array)


def to_array(value):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return numpy.frombuffer(data, dtype).reshape(value.shape())


def compare(actual, expected, case):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        numpy.testing.assert_array_equal(actual, expected)
        return
    rtol = BFLOAT16_TOLERANCE if expected.dtype.name == "bfloat16" else case.rtol
    numpy.testing.assert_allclose(
        actual.astype(float), expected.astype(float), rtol=rtol, atol=case.atol
    )


def run_case(case, session, graph):
    for data in Path(case.model_dir).glob("test_data_set_*"):
        inputs = {
            value.name: to_value(data / f"input_{place}.pb")
            for place, value in enumerate(graph.input)
        }
        for place, value in enumerate(session.run_with_ort_values(None, inputs)):
            expected = onnx.numpy_helper.to_array(onnx.load_tensor(data / f"output_{place}.pb"))
            compare(to_array(value), expected, case)


def open_if_claimed(model, device):
    try:
        session = on_clatch(model, rewritten=False, device=device)
    except REFUSALS as error:
        assert "Clatch:" not in str(error)
        return None
    return session if groups_of(session) else None


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_claimed_node_tests_pass(device, capsys):
    claimed, failures = 0, []
    for case in onnx.backend.test.loader.load_model_tests(kind="node"):
        model = onnx.load(Path(case.model_dir) / "model.onnx")
        session = open_if_claimed(model, device)
        if session:
            claimed += 1
            try:
                run_case(case, session, model.graph)
            except (AssertionError, *REFUSALS) as error:
                failures.append(f"{case.name}: {error}")
    with capsys.disabled():
        print(f"\nOn {device}, {claimed - len(failures)} of {claimed} claimed node tests pass")
    assert not failures, "\n".join(failures)
    assert claimed >= LEAST_CLAIMED
