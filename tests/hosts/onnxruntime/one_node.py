"""Models of one node whose lengths are not stated, so that one session takes many inputs."""

import numpy
import onnx
import onnx.reference
import pytest
from sessions import on_clatch, on_host

on_both_devices = pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.smoke), "opencl"]
)


def model_of(operator, inputs, output_types, opset=22, **attributes):
    """An absent input or output is None."""
    names = ["" if x is None else f"x{place}" for place, x in enumerate(inputs)]
    results = ["" if t is None else f"y{place}" for place, t in enumerate(output_types)]

    def declare(name, dtype, shape):
        element = onnx.helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype))
        return onnx.helper.make_tensor_value_info(name, element, shape)

    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, results, **attributes)],
        operator,
        [declare(n, x.dtype, [None] * x.ndim) for n, x in zip(names, inputs, strict=True) if n],
        [declare(n, t, None) for n, t in zip(results, output_types, strict=True) if n],
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def feeds_of(inputs):
    return {f"x{place}": numpy.array(x) for place, x in enumerate(inputs) if x is not None}


def by_onnx(model):
    """For what the CPU provider lacks."""
    return onnx.reference.ReferenceEvaluator(model)


def compare(device, operator, runs, output_types=None, *, error=0, judge=on_host, **attributes):
    """`runs` has the inputs of each run. The one output has the first input's type by default."""
    model = model_of(operator, runs[0], output_types or [runs[0][0].dtype], **attributes)
    session, reference = on_clatch(model, rewritten=False, device=device), judge(model)
    for inputs in runs:
        feeds = feeds_of(inputs)
        about = f"{attributes} {[x.shape for x in feeds.values()]}"
        for ours, right in zip(session.run(None, feeds), reference.run(None, feeds), strict=True):
            numpy.testing.assert_allclose(ours, right, error, error, strict=True, err_msg=about)


def run_once(operator, inputs, output_types=None, **attributes):
    model = model_of(operator, inputs, output_types or [inputs[0].dtype], **attributes)
    return on_clatch(model, rewritten=False, device="cpu").run(None, feeds_of(inputs))


def normal(rng, *shape, dtype="f"):
    return rng.standard_normal(shape).astype(dtype)
