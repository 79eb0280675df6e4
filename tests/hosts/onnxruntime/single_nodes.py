"""Models of one node, on Clatch and on a judge: a function that makes a session of a model."""

import dataclasses

import numpy
import onnx
import onnx.reference
import onnxruntime
from sessions import FATAL_ERRORS_ONLY, on_clatch, on_host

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
    return numpy.asarray(rng.standard_normal(shape), dtype)


def feeds_of(inputs):
    return {
        f"x{place}": numpy.array(x, order="C")
        for place, x in enumerate(inputs)
        if x is not None and not isinstance(x, Constant)
    }


def model_of(operator, inputs, outputs="y", opset=23, stated=False, **attributes):
    """An input that is None is absent. `outputs` has a letter for each, and a space for an absent
    one. Lengths are open unless they are `stated`, so that one session takes many inputs."""
    domain, _, operator = operator.rpartition(".")
    names = ["" if x is None else f"x{place}" for place, x in enumerate(inputs)]
    outputs = [letter.strip() for letter in outputs]

    def declare(name, x):
        element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        return onnx.helper.make_tensor_value_info(
            name, element, x.shape if stated else [None] * x.ndim
        )

    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes)],
        operator,
        [declare(name, x) for name, x in feeds_of(inputs).items()],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        [x.tensor(name) for name, x in zip(names, inputs, strict=True) if isinstance(x, Constant)],
    )
    opsets = [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid(MICROSOFT, 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def by_the_host(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ERRORS_ONLY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return on_host(model, options)


by_the_standard = onnx.reference.ReferenceEvaluator


def results(device, operator, inputs, **details):
    model = model_of(operator, inputs, **details)
    return on_clatch(model, rewritten=False, device=device).run(None, feeds_of(inputs))


def judged(judge, operator, inputs, **details):
    return judge(model_of(operator, inputs, **details)).run(None, feeds_of(inputs))


def compare_runs(device, operator, runs, error=0, judge=by_the_host, **details):
    """`runs` has the inputs of each run of one session."""
    model = model_of(operator, runs[0], **details)
    session, reference = on_clatch(model, rewritten=False, device=device), judge(model)
    for inputs in runs:
        feeds = feeds_of(inputs)
        about = f"{details} {[x.shape for x in feeds.values()]}"
        for ours, right in zip(session.run(None, feeds), reference.run(None, feeds), strict=True):
            numpy.testing.assert_allclose(ours, right, error, error, strict=True, err_msg=about)


def compare(device, operator, inputs, error=2e-5, **details):
    compare_runs(device, operator, [inputs], error, **details)


def assert_close(actual, expected, what=""):
    """Within a few roundings of the largest element."""
    if expected.dtype.kind != "f":
        numpy.testing.assert_array_equal(actual, expected, strict=True, err_msg=what)
        return
    tolerance = {2: 2e-3, 4: 1e-5, 8: 1e-13}[expected.itemsize]
    size = float(numpy.abs(expected[numpy.isfinite(expected)]).max(initial=0))
    numpy.testing.assert_allclose(
        actual, expected, rtol=0, atol=tolerance * max(size, 1), strict=True, err_msg=what
    )
