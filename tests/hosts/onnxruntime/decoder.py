"""A Llama-like decoder with a KV cache, node for node in the manner of PyTorch's TorchScript
exporter: every length is read from a shape, and the mask and the positions follow from those."""

import itertools

import numpy
from onnx import TensorProto, helper, numpy_helper

HEADS, GROUPS, HEAD_SIZE, VOCABULARY = 4, 2, 16, 50
WIDTH = HEADS * HEAD_SIZE
LOWEST = numpy.finfo(numpy.float32).min
END = numpy.iinfo(numpy.int64).max


class Writer:
    """`writer.Add(a, 1)` adds a node and gives its output. What is no name is a constant."""

    def __init__(self, rng):
        self.rng, self.nodes, self.constants = rng, [], []
        self.names = (f"v{number}" for number in itertools.count())

    def name_of(self, value):
        if isinstance(value, str):
            return value
        array = numpy.asarray(value)
        array = array.astype(numpy.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def __getattr__(self, operator):
        def add(*inputs, output=None, **attributes):
            names, output = [self.name_of(value) for value in inputs], output or next(self.names)
            self.nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return add

    def length(self, x, axis):
        return self.Gather(self.Shape(x), axis)

    def shape(self, *lengths):
        return self.Concat(*(self.Unsqueeze(length, [0]) for length in lengths), axis=0)

    def filled(self, shape, value):
        return self.ConstantOfShape(shape, value=numpy_helper.from_array(numpy.array([value])))

    def expand(self, x, *lengths):
        shape = self.Reshape(self.shape(*lengths), [-1])
        ones = self.filled(self.Shape(shape), 1)
        return self.Expand(x, self.Where(self.Equal(shape, self.Mul(ones, -1)), ones, shape))

    def linear(self, x, inputs, outputs, **options):
        return self.MatMul(x, self.rng.standard_normal((inputs, outputs)) / inputs**0.5, **options)

    def norm(self, x):
        mean = self.ReduceMean(self.Pow(x, 2.0), axes=[-1])
        normed = self.Mul(x, self.Div(1.0, self.Sqrt(self.Add(mean, 1e-5))))
        return self.Mul(self.rng.uniform(0.5, 1.5, WIDTH), normed)


def mask_and_angles(w):
    past, tokens, keys = w.length("past_key_0", 2), w.length("ids", 1), w.length("mask", 1)
    positions = w.Range(past, w.Add(past, tokens), 1)
    is_later = w.Greater(w.Range(0, keys, 1), w.Reshape(positions, [-1, 1]))
    causal = w.Mul(w.filled(w.shape(tokens, keys), LOWEST), w.Cast(is_later, to=TensorProto.FLOAT))
    causal = w.expand(w.Unsqueeze(causal, [0, 1]), w.length("ids", 0), 1, -1, -1)
    mask = w.Where(w.Equal(w.Unsqueeze("mask", [1, 2]), 0), LOWEST, causal)
    frequencies = 1e4 ** -numpy.linspace(0, 1, HEAD_SIZE // 2, endpoint=False)
    angles = w.Mul(w.Cast(w.Unsqueeze(positions, [1]), to=TensorProto.FLOAT), frequencies)
    angles = w.Concat(angles, angles, axis=-1)
    return mask, w.Cos(angles), w.Sin(angles)


def attend(w, x, layer, mask, cosines, sines):
    batch, tokens = w.length(x, 0), w.length(x, 1)

    def heads(count):
        rows = w.linear(x, WIDTH, count * HEAD_SIZE)
        return w.Transpose(
            w.Reshape(rows, w.shape(batch, tokens, -1, HEAD_SIZE)), perm=[0, 2, 1, 3]
        )

    def rotated(rows):
        half = w.Unsqueeze(w.Cast(w.Div(w.length(rows, 3), 2), to=TensorProto.INT64), [0])
        first, second = w.Slice(rows, [0], half, [3], [1]), w.Slice(rows, half, [END], [3], [1])
        return w.Add(w.Mul(rows, cosines), w.Mul(w.Concat(w.Neg(second), first, axis=-1), sines))

    def cached(name, rows):
        present = w.Concat(f"past_{name}_{layer}", rows, axis=-2, output=f"present_{name}_{layer}")
        batch, groups, keys, size = (w.length(present, axis) for axis in range(4))
        repeated = w.expand(w.Unsqueeze(present, [2]), batch, groups, HEADS // GROUPS, keys, size)
        return w.Reshape(repeated, w.shape(batch, w.Mul(groups, HEADS // GROUPS), keys, size))

    q, k, v = rotated(heads(HEADS)), cached("key", rotated(heads(GROUPS))), heads(GROUPS)
    scores = w.Div(w.MatMul(q, w.Transpose(k, perm=[0, 1, 3, 2])), HEAD_SIZE**0.5)
    scores = w.Add(scores, w.Slice(mask, [0], w.Unsqueeze(w.length(k, 2), [0]), [3], [1]))
    mixed = w.Transpose(w.MatMul(w.Softmax(scores), cached("value", v)), perm=[0, 2, 1, 3])
    return w.linear(w.Reshape(mixed, w.shape(batch, tokens, -1)), WIDTH, WIDTH)


def cache_names(tense, layers):
    return [f"{tense}_{name}_{layer}" for layer in range(layers) for name in ("key", "value")]


def decoder(rng, layers):
    w = Writer(rng)
    shared = mask_and_angles(w)
    x = w.Gather(rng.standard_normal((VOCABULARY, WIDTH)), "ids")
    for layer in range(layers):
        x = w.Add(x, attend(w, w.norm(x), layer, *shared))
        normed = w.norm(x)
        gate, up = w.linear(normed, WIDTH, 2 * WIDTH), w.linear(normed, WIDTH, 2 * WIDTH)
        x = w.Add(x, w.linear(w.Mul(w.Mul(gate, w.Sigmoid(gate)), up), 2 * WIDTH, WIDTH))
    w.linear(w.norm(x), WIDTH, VOCABULARY, output="logits")

    def caches(tense):
        shape = ["batch", GROUPS, tense, HEAD_SIZE]
        return [end(name, TensorProto.FLOAT, shape) for name in cache_names(tense, layers)]

    end = helper.make_tensor_value_info
    ids = end("ids", TensorProto.INT64, ["batch", "tokens"])
    mask = end("mask", TensorProto.INT64, ["batch", "keys"])
    logits = end("logits", TensorProto.FLOAT, ["batch", "tokens", VOCABULARY])
    graph = helper.make_graph(
        w.nodes, "decoder", [ids, mask, *caches("past")], [logits, *caches("present")], w.constants
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
