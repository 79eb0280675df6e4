"""Grows ONNX models node by node, and works out each value with NumPy in float64 on the way."""

from dataclasses import dataclass

import numpy
import onnx

MOST_ELEMENTS = 4000
MOST_AXES = 5
# Whole numbers up to here, and their products, are exact in f32.
LARGEST = 2000


@dataclass
class Value:
    name: str
    data: numpy.ndarray
    # Only such a value may meet a step, such as a comparison, which would magnify its rounding.
    is_exact: bool


class Unsuitable(Exception):
    """The step does not fit the values that it drew."""


def require(condition):
    if not condition:
        raise Unsuitable


def narrowed(data):
    return data.astype(numpy.float32) if data.dtype == float else data


def element_type(data):
    return onnx.helper.np_dtype_to_tensor_dtype(narrowed(data).dtype)


class Model:
    def __init__(self, rng):
        self.rng = rng
        self.nodes, self.constants, self.inputs, self.values = [], [], [], []

    def choose(self, options):
        require(len(options))
        return options[self.rng.integers(len(options))]

    def numbers(self, shape):
        return numpy.asarray(self.rng.integers(-3, 4, shape), float)

    def constant(self, data):
        value = Value(f"constant_{len(self.constants)}", numpy.asarray(data), True)
        self.constants.append(onnx.numpy_helper.from_array(narrowed(value.data), value.name))
        return value

    def input(self, data):
        self.inputs.append(Value(f"input_{len(self.inputs)}", numpy.asarray(data), True))
        return self.inputs[-1]

    def given(self, data):
        return self.choose([self.constant, self.constant, self.input])(data)

    def recent(self, fits=lambda value: True):
        """Mostly the newest, so that chains form, which the core fuses."""
        values = [value for value in self.values if fits(value)]
        return self.choose(values[-1:] if self.rng.random() < 0.7 else values)

    def partner(self, shape):
        """Broadcasts to that shape."""

        def fits(value):
            pairs = zip(value.data.shape[::-1], shape[::-1], strict=False)
            return value.data.ndim <= len(shape) and all(own in (1, other) for own, other in pairs)

        known = [value for value in self.values if fits(value)]
        if known and self.rng.random() < 0.5:
            return self.choose(known)
        lengths = [self.choose([1, length, length]) for length in shape]
        return self.given(self.numbers(lengths[self.rng.integers(len(shape) + 1) :]))

    def axis(self, x):
        return self.choose(range(-x.data.ndim, x.data.ndim))

    def node(self, operator, inputs, data, rounds=False, **attributes):
        data = numpy.asarray(data)
        require(0 < data.size <= MOST_ELEMENTS and data.ndim <= MOST_AXES)
        require((abs(data) <= LARGEST).all())
        is_exact = not rounds and all(value.is_exact for value in inputs)
        value = Value(f"value_{len(self.nodes)}", data, is_exact)
        names = [value.name for value in inputs]
        self.nodes.append(onnx.helper.make_node(operator, names, [value.name], **attributes))
        return value

    def grow(self, step):
        parts = self.nodes, self.constants, self.inputs, self.values
        counts = [len(part) for part in parts]
        try:
            self.values.append(step(self))
        except Unsuitable:
            for part, count in zip(parts, counts, strict=True):
                del part[count:]

    def feeds(self):
        return {value.name: narrowed(value.data) for value in self.inputs}

    def finish(self, outputs):
        """The lengths are left open, so that the host cannot work out shapes beforehand."""

        def declare(value):
            lengths = [None] * value.data.ndim
            return onnx.helper.make_tensor_value_info(value.name, element_type(value.data), lengths)

        ends = ([declare(value) for value in values] for values in (self.inputs, outputs))
        graph = onnx.helper.make_graph(self.nodes, "random", *ends, self.constants)
        opsets = [onnx.helper.make_opsetid("", 22), onnx.helper.make_opsetid("ai.onnx.ml", 1)]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
