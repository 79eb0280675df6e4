"""Models of one node, run on Clatch and on the CPU provider."""

import dataclasses

import numpy
import onnx
import onnxruntime
from sessions import on_clatch, on_host

MICROSOFT = "com.microsoft"


@dataclasses.dataclass
class Constant:
    """An initializer, with ONNX's number for its type if NumPy has none."""

    array: numpy.ndarray
    onnx_type: int = 0

    def tensor(self, name):
        if not self.onnx_type:
            return onnx.numpy_helper.from_array(numpy.asarray(self.array), name)
        return onnx.helper.make_tensor(name, self.onnx_type, self.array.shape, self.array.flatten())


def draw(rng, *shape, dtype=numpy.float32):
    return rng.standard_normal(shape).astype(dtype)


def model_of(operator, inputs, outputs=("y",), opset=23, **attributes):
    """Gives the model and its feeds. An input that is None is absent, as is an output that is ""."""
    domain, _, operator = operator.rpartition(".")
    names = ["" if x is None else f"input_{place}" for place, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    feeds = {name: numpy.asarray(x) for name, x in given.items() if not isinstance(x, Constant)}
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes)],
        operator,
        [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim
            )
            for name, x in feeds.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        [x.tensor(name) for name, x in given.items() if name not in feeds],
    )
    opsets = [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid(MICROSOFT, 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def results(device, operator, inputs, **more):
    model, feeds = model_of(operator, inputs, **more)
    return on_clatch(model, rewritten=False, device=device).run(None, feeds)


def hosts_results(operator, inputs, **more):
    model, feeds = model_of(operator, inputs, **more)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return on_host(model, options).run(None, feeds)


def compare(device, operator, inputs, tolerance=2e-5, **more):
    expected = hosts_results(operator, inputs, **more)
    for ours, right in zip(results(device, operator, inputs, **more), expected, strict=True):
        assert (ours.dtype, ours.shape) == (right.dtype, right.shape)
        numpy.testing.assert_allclose(
            ours.astype(float), right.astype(float), tolerance, tolerance, err_msg=str(more)
        )
