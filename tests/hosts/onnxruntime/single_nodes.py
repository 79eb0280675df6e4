"""Models of one node, on Clatch and on a reference."""

import numpy
import onnx
import onnx.reference
import onnxruntime
from sessions import FATAL_ERRORS_ONLY, on_clatch, on_host


def draw(rng, *shape, dtype="f4"):
    return numpy.asarray(rng.standard_normal(shape), dtype)


def one_node(operator, inputs, opset=22, outputs=1, constants=(), **attributes):
    """Gives the model and its feeds. An input may be None."""
    domain, _, operator = operator.rpartition(".")
    names = [f"x{place}" if x is not None else "" for place, x in enumerate(inputs)]
    given = {name: numpy.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    tensors = [onnx.numpy_helper.from_array(x, name) for name, x in given.items()]
    fixed = [names[place] for place in constants]
    results = [f"y{place}" for place in range(outputs)]
    declare = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, results, domain=domain, **attributes)],
        operator,
        [declare(t.name, t.data_type, t.dims) for t in tensors if t.name not in fixed],
        [onnx.ValueInfoProto(name=name) for name in results],
        [t for t in tensors if t.name in fixed],
    )
    opsets = [onnx.helper.make_opsetid(*pair) for pair in [("", opset), ("com.microsoft", 1)]]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model, {name: x for name, x in given.items() if name not in fixed}


def run(operator, inputs, device="cpu", **details):
    model, feeds = one_node(operator, inputs, **details)
    return on_clatch(model, rewritten=False, device=device).run(None, feeds)


def by_the_host(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ERRORS_ONLY
    return on_host(model, options).run(None, feeds)


def by_the_standard(model, feeds):
    return onnx.reference.ReferenceEvaluator(model).run(None, feeds)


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


def check(operator, inputs, device="cpu", reference=by_the_host, **details):
    """`reference` is a function of the model and its feeds, or a list of arrays."""
    what = f"{operator} {[numpy.shape(x) if numpy.size(x) > 8 else x for x in inputs]} {details}"
    if callable(reference):
        reference = reference(*one_node(operator, inputs, **details))
    for actual, expected in zip(run(operator, inputs, device, **details), reference, strict=True):
        assert_close(actual, numpy.asarray(expected), what)
