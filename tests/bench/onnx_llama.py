"""A Llama with 4-bit weights, laid out as ONNX Runtime GenAI does it, and its decoding loop."""

import pathlib

import numpy
import onnx
import onnxruntime
from onnx import TensorProto, helper

BLOCK = 32
ALIGNMENT = 4096
MICROSOFT = "com.microsoft"


class Writer:
    """`weights.floats(name, shape)` gives an array, and `weights.codes(names, rows, columns)` the
    packed codes and the scales of those matrices, one below the other. Names are a checkpoint's."""

    def __init__(self, file, shape, dtype, weights):
        self.file, self.shape, self.dtype, self.weights = file, shape, dtype, weights
        self.nodes, self.constants = [], []

    def small(self, name, value):
        self.constants.append(onnx.numpy_helper.from_array(numpy.array(value), name))
        return name

    def external(self, name, array):
        array = array.astype(self.dtype, copy=False) if array.dtype.kind == "f" else array
        offset = self.file.seek(-(-self.file.tell() // ALIGNMENT) * ALIGNMENT)
        self.file.write(numpy.ascontiguousarray(array).data)
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        location = pathlib.Path(self.file.name).name
        for key, value in ("location", location), ("offset", offset), ("length", array.nbytes):
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name

    def floats(self, name, *shape):
        return self.external(f"{name}.weight", self.weights.floats(name, shape))

    def node(self, operator, inputs, output=None, others=(), **attributes):
        name = f"{operator}_{len(self.nodes)}"
        outputs = [output or name, *others]
        self.nodes.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs[0]

    def product(self, x, names, rows, columns, output=None):
        codes, scales = self.weights.codes(names, rows, columns)
        codes = self.external(f"{names[0]}.codes", codes.reshape(rows, -1, BLOCK // 2))
        inputs = [x, codes, self.external(f"{names[0]}.scales", scales.reshape(-1))]
        layout = {"K": columns, "N": rows, "bits": 4, "block_size": BLOCK}
        return self.node("MatMulNBits", inputs, output, domain=MICROSOFT, **layout)

    def norm(self, name, residual, addend, is_last=False):
        """Gives the norm of their sum, and the sum."""
        gains, epsilon = self.floats(name, self.shape.width), self.shape.epsilon
        if not addend:
            operator = "SimplifiedLayerNormalization"
            return self.node(operator, [residual, gains], epsilon=epsilon, axis=-1), residual
        total, operator = f"{name}.sum", "SkipSimplifiedLayerNormalization"
        settings = {"others": () if is_last else ("", "", total), "epsilon": epsilon}
        return self.node(operator, [residual, addend, gains], domain=MICROSOFT, **settings), total

    def lengths_and_angles(self):
        """What every attention takes after its cache."""
        count = self.node("ReduceSum", ["attention_mask", self.small("axes", [1])])
        last_keys = self.node("Sub", [count, self.small("one", [1])])
        total = self.node("Gather", [self.node("Shape", ["attention_mask"]), self.small("axis", 1)])
        rates = self.shape.rope_base ** -(numpy.arange(0, self.shape.head, 2) / self.shape.head)
        angles = numpy.outer(numpy.arange(self.shape.context), rates)
        return [
            *(self.node("Cast", [each], to=TensorProto.INT32) for each in (last_keys, total)),
            self.external("cos_cache", numpy.cos(angles)),
            self.external("sin_cache", numpy.sin(angles)),
        ]

    def attend(self, x, layer, shared):
        shape, name = self.shape, f"model.layers.{layer}.self_attn"
        rows = (shape.heads + 2 * shape.kv_heads) * shape.head
        packed = self.product(x, [f"{name}.{part}_proj" for part in "qkv"], rows, shape.width)
        mixed = self.node(
            "GroupQueryAttention",
            [packed, "", "", *cache_names("past_key_values", [layer]), *shared],
            others=cache_names("present", [layer]),
            domain=MICROSOFT,
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            scale=shape.head**-0.5,
            do_rotary=1,
        )
        return self.product(mixed, [f"{name}.o_proj"], shape.width, shape.heads * shape.head)

    def feed_forward(self, x, layer):
        name, sizes = f"model.layers.{layer}.mlp", (self.shape.feed_forward, self.shape.width)
        gate, up = (self.product(x, [f"{name}.{part}_proj"], *sizes) for part in ("gate", "up"))
        gated = self.node("Mul", [self.node("Mul", [gate, self.node("Sigmoid", [gate])]), up])
        return self.product(gated, [f"{name}.down_proj"], *sizes[::-1])

    def decoder(self):
        shape, shared = self.shape, self.lengths_and_angles()
        table = self.floats("model.embed_tokens", shape.vocabulary, shape.width)
        residual, addend = self.node("Gather", [table, "input_ids"]), None
        for layer in range(shape.layers):
            x, residual = self.norm(f"model.layers.{layer}.input_layernorm", residual, addend)
            addend = self.attend(x, layer, shared)
            name = f"model.layers.{layer}.post_attention_layernorm"
            x, residual = self.norm(name, residual, addend)
            addend = self.feed_forward(x, layer)
        x, _ = self.norm("model.norm", residual, addend, is_last=True)
        self.product(x, ["lm_head"], shape.vocabulary, shape.width, "logits")


def cache_names(tense, layers):
    return [f"{tense}.{layer}.{side}" for layer in layers for side in ("key", "value")]


def write_llama(path, shape, dtype, weights):
    """`shape` has the fields of llama_gguf.Shape. The weights go into a file beside the model."""
    with open(f"{path}.data", "wb") as file:
        writer = Writer(file, shape, dtype, weights)
        writer.decoder()
    end, real = helper.make_tensor_value_info, helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype))

    def caches(tense, keys):
        lengths = ["batch", shape.kv_heads, keys, shape.head]
        return [end(name, real, lengths) for name in cache_names(tense, range(shape.layers))]

    inputs = [
        end("input_ids", TensorProto.INT64, ["batch", "tokens"]),
        end("attention_mask", TensorProto.INT64, ["batch", "total"]),
        *caches("past_key_values", "past"),
    ]
    outputs = [
        end("logits", real, ["batch", "tokens", shape.vocabulary]),
        *caches("present", "total"),
    ]
    graph = helper.make_graph(writer.nodes, "llama", inputs, outputs, writer.constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)


class Decoding:
    """One sequence, whose caches are in the memory of a vendor's GPU, or else of the host. With a
    `capacity`, past and present share a buffer. Without, each present is fed back as the past."""

    def __init__(self, session, vendor=None, capacity=None):
        self.session, self.binding, self.length = session, session.io_binding(), 0
        pasts, (logits, *presents) = session.get_inputs()[2:], session.get_outputs()
        self.pasts, self.presents = ([end.name for end in ends] for ends in (pasts, presents))
        self.is_shared, self.caches = capacity is not None, []
        place = ("cpu", 0) if vendor is None else ("gpu", 0, vendor)
        self.device = onnxruntime.OrtDevice.make(*place)._get_c_device()
        dtype = numpy.float16 if logits.type == "tensor(float16)" else numpy.float32
        self.logits = numpy.empty((1, 0, logits.shape[2]), dtype)
        # The order of the first bindings is that of get_outputs().
        self.binding.bind_output("logits")
        _, heads, _, size = pasts[0].shape
        for past, present in zip(self.pasts, self.presents, strict=True):
            zeros = numpy.zeros((1, heads, capacity or 0, size), dtype)
            cache = onnxruntime.OrtValue.ortvalue_from_numpy(zeros, *place)
            self.binding.bind_ortvalue_input(past, cache)
            self.binding.bind_ortvalue_output(present, cache)
            self.caches.append(cache)

    def step(self, tokens):
        """Gives the logits that follow the last token, which the next step overwrites."""
        self.length += len(tokens)
        ids, mask = numpy.array([tokens], numpy.int64), numpy.ones((1, self.length), numpy.int64)
        self.binding.bind_cpu_input("input_ids", ids)
        self.binding.bind_cpu_input("attention_mask", mask)
        if self.logits.shape[1] != len(tokens):
            self.logits = numpy.empty((1, len(tokens), self.logits.shape[2]), self.logits.dtype)
            logits = onnxruntime.OrtValue.ortvalue_from_numpy(self.logits)
            self.binding.bind_ortvalue_output("logits", logits)
        if not self.is_shared:
            for present in self.presents:
                # What clatch.onnxruntime.bind_output does, without needing the package.
                self.binding._iobinding.bind_output(present, self.device)
        self.session.run_with_iobinding(self.binding)
        if not self.is_shared:
            self.caches = self.binding.get_outputs()[1:]
            for past, cache in zip(self.pasts, self.caches, strict=True):
                self.binding.bind_ortvalue_input(past, cache)
        return self.logits[0, -1]
