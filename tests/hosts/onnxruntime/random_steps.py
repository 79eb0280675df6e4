"""Each step adds a few nodes to a random model, and returns the last one's value."""

import math

import numpy
import onnx
from random_models import require

erf = numpy.vectorize(math.erf, otypes=[float])
EXACT_FUNCTIONS = {
    "Abs": abs,
    "Identity": numpy.copy,
    "Neg": numpy.negative,
    "Relu": lambda x: numpy.maximum(x, 0),
}
CURVES = {
    "Erf": erf,
    "Gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "Sigmoid": lambda x: (1 + numpy.tanh(x / 2)) / 2,
    "Tanh": numpy.tanh,
    "Softsign": lambda x: x / (1 + abs(x)),
}
ARITHMETIC = {"Add": numpy.add, "Sub": numpy.subtract, "Mul": numpy.multiply, "Max": numpy.maximum}
REDUCTIONS = {"ReduceSum": numpy.sum, "ReduceMax": numpy.max, "ReduceMean": numpy.mean}


def is_exact(value):
    return value.is_exact


def is_tame(value):
    """Its rounding error stays small through a curve."""
    return value.is_exact or abs(value.data).max() < 20


def has_axes(least, most=8):
    return lambda value: least <= value.data.ndim <= most


def function(model):
    name, x = model.choose([*EXACT_FUNCTIONS, *CURVES]), model.recent(is_tame)
    return model.node(name, [x], (EXACT_FUNCTIONS | CURVES)[name](x.data), name in CURVES)


def hosts_step(model):
    """Clatch lacks it, so it ends a group."""
    x = model.recent(is_exact)
    return model.node("Binarizer", [x], (x.data > 0).astype(float), domain="ai.onnx.ml")


def arithmetic(model):
    name, x = model.choose(list(ARITHMETIC)), model.recent()
    a, b = [x, model.partner(x.data.shape)][:: model.choose([1, -1])]
    return model.node(name, [a, b], ARITHMETIC[name](a.data, b.data))


def gate(model):
    x = model.recent(is_tame)
    opening = model.node("Sigmoid", [x], CURVES["Sigmoid"](x.data), rounds=True)
    return model.node("Mul", [x, opening], x.data * opening.data)


def choice(model):
    x = model.recent(is_exact)
    limit, other = model.partner(x.data.shape), model.partner(x.data.shape)
    require(limit.is_exact)
    is_less = model.node("Less", [x, limit], x.data < limit.data)
    return model.node("Where", [is_less, other, x], numpy.where(is_less.data, other.data, x.data))


def truncation(model):
    x = model.recent(is_exact)
    part = model.node("Div", [x, model.constant(4.0)], x.data / 4)
    whole = model.node("Cast", [part], part.data.astype("i4"), to=onnx.TensorProto.INT32)
    return model.node("Cast", [whole], whole.data.astype(float), to=onnx.TensorProto.FLOAT)


def transposed(model, x, order):
    return model.node("Transpose", [x], x.data.transpose(order), perm=list(order))


def transpose(model):
    x = model.recent(has_axes(2))
    return transposed(model, x, model.rng.permutation(x.data.ndim))


def shape_of(model, x):
    return model.node("Shape", [x], numpy.array(x.data.shape))


def reshape(model):
    x, other = model.recent(), model.choose(model.values)
    axis = model.axis(other)
    require(x.data.size % other.data.shape[axis] == 0)
    picked = [shape_of(model, other), model.constant([axis])]
    length = model.node("Gather", picked, [other.data.shape[axis]])
    parts = [length, model.given(model.choose([[-1], [1, -1]]))][:: model.choose([1, -1])]
    shape = model.node("Concat", parts, numpy.concatenate([part.data for part in parts]), axis=0)
    return model.node("Reshape", [x, shape], x.data.reshape(shape.data))


def expand(model):
    like = model.recent(has_axes(1))
    x = model.partner(like.data.shape)
    inputs = [x, shape_of(model, like)]
    return model.node("Expand", inputs, numpy.broadcast_to(x.data, like.data.shape))


def unsqueeze(model):
    x = model.recent()
    axis = model.choose(range(x.data.ndim + 1))
    return model.node("Unsqueeze", [x, model.constant([axis])], numpy.expand_dims(x.data, axis))


def cut(model):
    x = model.recent()
    axis, step = model.axis(x), model.choose([1, 1, 2, -1, -2])
    start, end = model.choose(range(x.data.shape[axis])), step * 10**6
    places = range(x.data.shape[axis])[start:end:step]
    settings = [model.given([number]) for number in (start, end, axis, step)]
    return model.node("Slice", [x, *settings], x.data.take(places, axis))


def join(model):
    x = model.recent()
    axis = model.axis(x)
    rest = list(numpy.delete(x.data.shape, axis))

    def fits(value):
        return value.data.ndim == x.data.ndim and list(numpy.delete(value.data.shape, axis)) == rest

    parts = [x, *(model.recent(fits) for _ in range(model.choose([1, 2])))][::-1]
    joined = numpy.concatenate([part.data for part in parts], axis)
    return model.node("Concat", parts, joined, axis=axis)


def pad(model):
    x = model.recent(has_axes(1))
    pads = model.rng.integers(0, 2, (2, x.data.ndim))
    return model.node("Pad", [x, model.constant(pads.ravel())], numpy.pad(x.data, pads.T))


def gather(model):
    x = model.recent()
    axis = model.axis(x)
    length = x.data.shape[axis]
    places = model.given(model.rng.integers(-length, length, model.choose([(), (1,), (2, 3)])))
    return model.node("Gather", [x, places], x.data.take(places.data, axis), axis=axis)


def reduction(model):
    name, x, keep = model.choose(list(REDUCTIONS)), model.recent(), model.choose([0, 1])
    axes = tuple({model.axis(x) % x.data.ndim for _ in range(2)})
    result = REDUCTIONS[name](x.data, axes, keepdims=bool(keep))
    return model.node(name, [x, model.constant(axes)], result, name == "ReduceMean", keepdims=keep)


def running_sum(model):
    x = model.recent()
    axis = model.axis(x)
    return model.node("CumSum", [x, model.constant(axis)], x.data.cumsum(axis))


def softmax_along(model, x, axis):
    require(is_tame(x))
    weights = numpy.exp(x.data - x.data.max(axis, keepdims=True))
    return model.node("Softmax", [x], weights / weights.sum(axis, keepdims=True), True, axis=axis)


def softmax(model):
    x = model.recent()
    return softmax_along(model, x, model.axis(x))


def layer_norm(model):
    x = model.recent(is_tame)
    axis = model.choose(range(x.data.ndim))
    axes = tuple(range(axis, x.data.ndim))
    weight, bias = (model.given(model.numbers(x.data.shape[axis:])) for _ in range(2))
    centred = x.data - x.data.mean(axes, keepdims=True)
    result = centred / numpy.sqrt(x.data.var(axes, keepdims=True) + 0.25) * weight.data + bias.data
    return model.node(
        "LayerNormalization", [x, weight, bias], result, True, axis=axis, epsilon=0.25
    )


def multiplied(model, a, b):
    return model.node("MatMul", [a, b], a.data @ b.data)


def product(model):
    x = model.recent(has_axes(1))
    weights = model.given(model.numbers((x.data.shape[-1], model.choose([1, 3, 8]))))
    return multiplied(model, x, weights)


def attention(model):
    queries = model.recent(has_axes(2))
    shape = queries.data.shape
    keys, values = (model.recent(lambda value: value.data.shape == shape) for _ in range(2))
    order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    scores = multiplied(model, queries, transposed(model, keys, order))
    for name in model.choose([[], ["Mul"], ["Mul", "Add"], ["Add", "Mul"]]):
        other = model.partner(scores.data.shape if name == "Add" else ())
        scores = model.node(name, [scores, other], ARITHMETIC[name](scores.data, other.data))
    # What later steps take from the middle must survive the fusion.
    model.values.append(scores)
    return multiplied(model, softmax_along(model, scores, -1), values)


def windows(x, length, stride, padding):
    margin = (length // 2,) * 2
    padded = numpy.pad(x.data, [(0, 0), (0, 0), margin, margin], constant_values=padding)
    view = numpy.lib.stride_tricks.sliding_window_view(padded, (length, length), (2, 3))
    settings = {"kernel_shape": [length] * 2, "strides": [stride] * 2, "pads": margin * 2}
    return view[:, :, ::stride, ::stride], settings


def convolution(model):
    x, length, count = model.recent(has_axes(4, 4)), model.choose([1, 3]), model.choose([1, 4, 8])
    patches, settings = windows(x, length, model.choose([1, 1, 2]), 0)
    filters = model.given(model.numbers((count, x.data.shape[1], length, length)))
    bias = model.given(model.numbers(count))
    result = numpy.einsum("ncpqrs,fcrs->nfpq", patches, filters.data) + bias.data[:, None, None]
    return model.node("Conv", [x, filters, bias], result, **settings)


def pool(model):
    x = model.recent(has_axes(4, 4))
    patches, settings = windows(x, 3, model.choose([1, 2]), -math.inf)
    return model.node("MaxPool", [x], patches.max((4, 5)), **settings)


STEPS = [function, arithmetic, transpose, product] * 3 + [gate, choice, truncation, reshape, expand]
STEPS += [unsqueeze, cut, join, pad, gather, reduction, running_sum, softmax, layer_norm, attention]
STEPS += [convolution, convolution, pool, hosts_step]
