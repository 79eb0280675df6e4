from threading import RLock
from typing import Generic, NewType, Protocol, TypeAlias, TypeVar

Context = NewType("Context", object)
Device = NewType("Device", object)
Stream = NewType("Stream", object)
Tensor = NewType("Tensor", object)
Graph = NewType("Graph", object)
Ints: TypeAlias = tuple[int, ...]
Inputs: TypeAlias = tuple[Tensor | float, ...]

version: str
ops: dict[str, int]
# Each type's number, and the length and bytes of a block.
dtypes: dict[str, tuple[int, int, int]]
constants: dict[str, int]
# The device of each thread that is recording.
recordings: dict[int, object]

_Result = TypeVar("_Result")

class Recording(Generic[_Result]):
    def __init__(self, graph: _Result, device: object, lock: RLock, stream: Stream, /) -> None: ...
    def __enter__(self) -> _Result: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...

def create_context(device: str | None, cpu_threads: int, strict: bool, /) -> Context: ...
def fallback_reason(context: Context, /) -> bytes | None: ...
def is_strict(context: Context, /) -> bool: ...
def describe_device(
    context: Context, index: int, /
) -> tuple[Device, bytes, bytes, bytes, int, int] | None: ...
def find_device(context: Context, selector: str | None, /) -> str: ...
def counters(device: Device, /) -> Ints: ...
def set_pool_limit(device: Device, limit: int, /) -> None: ...
def trim(device: Device, /) -> None: ...
def create_stream(device: Device, /) -> Stream: ...
def synchronize(stream: Stream, /) -> None: ...
def graph_parameter(stream: Stream, tensor: Tensor, /) -> None: ...
def bind_graph(graph: Graph, tensors: tuple[Tensor | None, ...], /) -> None: ...
def launch_graph(graph: Graph, /) -> None: ...
def graph_op_count(graph: Graph, /) -> int: ...
def create(stream: Stream, dtype: int, shape: Ints, /) -> Tensor: ...
def transfer(stream: Stream, tensor: Tensor, address: int, is_upload: bool, /) -> None: ...
def create_result(device: Device, dtype: int, order: int = 0, /) -> Tensor: ...
def broadcast(base: Tensor, shape: Ints, /) -> Tensor: ...
def view(base: Tensor, dtype: int, shape: Ints, strides: Ints, byte_offset: int, /) -> Tensor: ...
def reshape(base: Tensor, shape: Ints, /) -> Tensor: ...
def layout(tensor: Tensor, /) -> tuple[int, Ints, Ints]: ...
def promote_types(a: int, b: int, /) -> int: ...
def from_dlpack(stream: Stream, capsule: object, read_only: bool, /) -> Tensor: ...
def to_dlpack(stream: Stream, tensor: Tensor, versioned: bool, is_copy: bool, /) -> object: ...
def result_type(op: int, inputs: Inputs, /) -> int: ...
def apply(stream: Stream, op: int, inputs: Inputs, order: int = 0, /) -> Tensor: ...
def elementwise(stream: Stream, out: Tensor, op: int, inputs: Inputs, /) -> None: ...
def arity(op: int, /) -> int: ...
def formula(stream: Stream, out: Tensor, steps: bytes, inputs: Inputs, /) -> None: ...
def concat(stream: Stream, out: Tensor, parts: tuple[Tensor, ...], axis: int, /) -> None: ...
def einsum(
    stream: Stream, out: Tensor, inputs: tuple[Tensor, ...], equation: str, precision: int, /
) -> None: ...

class Op(Protocol):
    """native/call.h says how these take their arguments."""

    def __call__(
        self, stream: Stream, out: Tensor, /, *tensors: Tensor | None, **fields: object
    ) -> None: ...

adam: Op
attention: Op
attention_gradient: Op
axpy: Op
combine_rows: Op
conv2d: Op
conv3d: Op
conv_transpose2d: Op
conv_transpose3d: Op
copy: Op
cross_entropy: Op
cumulative_product: Op
cumulative_sum: Op
deform_conv2d: Op
determinant: Op
dft: Op
dot: Op
draw: Op
experts: Op
filter_gradient: Op
fold2d: Op
gather_rows: Op
gemm: Op
gemv: Op
group_norm: Op
layer_norm: Op
max_pool2d: Op
moments: Op
nonzero: Op
norm_sums: Op
pack_weights: Op
pad: Op
pool2d: Op
pool2d_gradient: Op
pool3d: Op
pool_regions: Op
recurrence: Op
reduce: Op
resize2d: Op
rms_norm: Op
rope: Op
rotate: Op
run_cells: Op
sample: Op
scale: Op
scatter_rows: Op
sinkhorn: Op
softmax: Op
solve_triangular: Op
suppress_boxes: Op
top_k: Op
unfold: Op
unique_rows: Op
variance: Op
