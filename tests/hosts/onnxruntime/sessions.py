"""Sessions on Clatch and on the host's own CPU provider."""

import os
from pathlib import Path

import onnx
import onnxruntime
import pytest

PROVIDER = "ClatchExecutionProvider"
LIBRARIES = Path(os.environ["CLATCH_TEST_LIBRARIES"])
LIBRARY = LIBRARIES / "libclatch-onnxruntime.so"
FATAL_ERRORS_ONLY = 4
on_both_devices = pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.smoke), "opencl"]
)


def offered_devices():
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def open_session(model, options):
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def on_clatch(model, alone=True, rewritten=True, options=None, **provider_options):
    """With `alone`, the session is refused unless Clatch takes every node. Without `rewritten`, the
    nodes reach Clatch as they are in the model. It takes groups however small, unless told."""
    provider_options.setdefault("groups", "all")
    options = options or onnxruntime.SessionOptions()
    if alone:
        options.log_severity_level = FATAL_ERRORS_ONLY
    options.intra_op_num_threads = 1
    options.add_provider_for_devices(offered_devices(), provider_options)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(alone)))
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if not rewritten:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return open_session(model, options)


def on_host(model, options=None):
    return open_session(model, options or onnxruntime.SessionOptions())


def groups_of(session, provider=PROVIDER):
    """The types of the nodes in each group that a provider took."""
    return [
        sorted(node.op_type for node in group.get_nodes())
        for group in session.get_provider_graph_assignment_info()
        if group.ep_name == provider
    ]


def parse(text, opset=17):
    opsets = f'["" : {opset}, "com.microsoft" : 1, "ai.onnx.ml" : 1]'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> {text}")


def with_weights(model, **weights):
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def on_device(array):
    vendor = offered_devices()[0].device.vendor_id
    return onnxruntime.OrtValue.ortvalue_from_numpy(array, "gpu", 0, vendor)
