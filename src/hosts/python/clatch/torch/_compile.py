"""The backend of torch.compile. It parts the host's work from the device's, which it records."""

from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.passes.split_module import split_module
from torch.utils._pytree import tree_leaves

from clatch.torch._replay import Replayer

aten = torch.ops.aten
_HOST, _DEVICE = range(2)
_RECORDABLE = "aten", "prims", "clatch"


def _devices(node: Node) -> set[str]:
    values = tree_leaves(node.meta.get("val"))
    return {value.device.type for value in values if isinstance(value, torch.Tensor)}


def _copy_cpu_inputs(graph: Graph) -> None:
    """The host's part runs first, and may write to a tensor that the device is yet to read."""
    for node in [node for node in graph.nodes if "clatch" in _devices(node)]:
        for source in (source for source in node.all_input_nodes if _devices(source) == {"cpu"}):
            with graph.inserting_before(node):
                copy = graph.call_function(aten.clone.default, (source,))
            copy.meta["val"] = source.meta["val"]
            node.replace_input_with(source, copy)


def _stages(graph: Graph) -> dict[Node, int]:
    """An optimiser counts its steps on the CPU, which a recording would do only once."""
    stages: dict[Node, int] = {}
    for node in graph.nodes:
        follows_device = _DEVICE in map(stages.get, node.all_input_nodes)
        stages[node] = _DEVICE if follows_device or "clatch" in _devices(node) else _HOST
    return stages


def _is_recordable(node: Node) -> bool:
    """Another library's op may do what no graph would repeat."""
    is_known = getattr(node.target, "namespace", "aten") in _RECORDABLE
    return is_known and _devices(node) <= {"clatch"}


def _compile(module: GraphModule, examples: list[Any]) -> Any:
    from functorch.compile import make_boxed_func

    # Tracing may have expected other strides. The graph is functional, so a copy does as well.
    for node in module.graph.nodes:
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
    _copy_cpu_inputs(module.graph)
    module.recompile()
    stages = _stages(module.graph)
    work = [n for n, stage in stages.items() if stage == _DEVICE and n.op == "call_function"]
    if work and all(map(_is_recordable, work)):
        module = split_module(module, None, stages.__getitem__)
        name = f"submod_{_DEVICE}"
        setattr(module, name, Replayer(getattr(module, name)))
    return make_boxed_func(module.forward)


def backend(module: GraphModule, examples: list[Any]) -> Any:
    """What torch.compile takes as backend="clatch"."""
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    # Fused elementwise ops cost less to repeat in the backward pass than to store.
    options = {"partition_fn": min_cut_rematerialization_partition, "fw_compiler": _compile}
    return aot_autograd(keep_inference_input_mutations=True, **options)(module, examples)
