"""Random types, shapes, values and layouts. NumPy holds bfloat16 values as float32."""

import clatch
import numpy

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NARROW_FLOATS = ["float16", "bfloat16", "float32"]
FLOATS = [*NARROW_FLOATS, "float64"]
NUMBERS = INTEGERS + FLOATS
TYPES = ["bool", *NUMBERS]
NUMPY_TYPES = [name for name in TYPES if name != "bfloat16"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def chance(rng, probability):
    return bool(rng.random() < probability)


def host_type(dtype):
    return numpy.dtype("float32" if dtype == "bfloat16" else str(dtype))


def rounded(values, dtype):
    """The nearest values of a float type, or the wrapped ones of any other."""
    with numpy.errstate(all="ignore"):
        if dtype != "bfloat16":
            return numpy.asarray(values).astype(host_type(dtype))
        values = numpy.asarray(values, numpy.longdouble)
        unit = numpy.ldexp(numpy.longdouble(1), numpy.maximum(numpy.frexp(values)[1], -125) - 8)
        return numpy.asarray(numpy.rint(values / unit) * unit).astype("float32")


def special_values(dtype):
    if dtype == "bool":
        return numpy.array([False, True])
    if dtype in INTEGERS:
        info = numpy.iinfo(dtype)
        values = [0, 1, 2, 7, info.bits - 1, info.bits, info.max - 1, info.max]
        return numpy.array(values + ([-1, -2, -7, info.min] if info.min else []), dtype)
    info = clatch.finfo(dtype)
    small = [info.eps, info.smallest_normal, info.smallest_normal * info.eps]
    sizes = numpy.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 14, 100, info.max, numpy.inf, *small])
    return rounded([*sizes, *-sizes, numpy.nan], dtype)


def draw_values(rng, dtype, shape, special=0.0):
    """About the share `special` of them are special values."""
    if dtype in FLOATS:
        values = rounded(rng.standard_normal(shape) * pick(rng, [0.5, 1, 8]), dtype)
    elif dtype == "bool":
        values = rng.random(shape) < pick(rng, [0.02, 0.5, 0.98])
    else:
        info, reach = numpy.iinfo(dtype), pick(rng, [9, 2**64])
        values = rng.integers(max(info.min, -reach), min(info.max, reach), shape, dtype, True)
    return numpy.where(
        rng.random(shape) < special, rng.choice(special_values(dtype), shape), values
    )


def draw_shape(rng, least_rank=0, may_be_empty=True):
    rank = pick(rng, [rank for rank in (0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8) if rank >= least_rank])
    shape = [int(length) for length in rng.integers(1, 3 if rank > 4 else 6, rank)]
    if rank and chance(rng, 0.5):
        shape[rng.integers(rank)] = pick(rng, [8, 15, 16, 17, 33, 64, 131])
    if rank and may_be_empty and chance(rng, 0.04):
        shape[rng.integers(rank)] = 0
    return tuple(shape)


def draw_narrower_shape(rng, shape):
    """A shape that broadcasts to this one."""
    if chance(rng, 0.5):
        return shape
    return tuple(1 if chance(rng, 0.3) else n for n in shape[rng.integers(len(shape) + 1) :])


def draw_axes(rng, rank):
    """None, one axis or several in any order, each counted from either end."""
    axes = [int(axis) - rank * chance(rng, 0.5) for axis in rng.permutation(rank)]
    return pick(rng, [None, tuple(axes[: rng.integers(rank + 1)]), *axes[:2]])


class Placed:
    """A tensor of given values, as a random view of a larger one that is full of poison."""

    def __init__(self, rng, values, dtype, device):
        is_plain = chance(rng, 0.3)
        rank = values.ndim
        order = range(rank) if is_plain else rng.permutation(rank)
        lengths, key = [], []
        for axis in order:
            step = 1 if is_plain else pick(rng, [1, 1, -1, 2, -2])
            margin = int(not key or (rank < 5 and not is_plain and chance(rng, 0.5)))
            places = range(margin, margin + values.shape[axis] * abs(step))[::step]
            lengths.append(values.shape[axis] * abs(step) + 2 * margin)
            stop = places.stop if places.stop >= 0 else None
            key.append(slice(places.start, stop, step) if places else slice(0))
        self._key, self._axes = (*key, ...), tuple(map(int, numpy.argsort(order)))

        poison = numpy.nan if dtype in FLOATS else 85
        self._host = numpy.full(lengths, poison, host_type(dtype))
        self._view_of(self._host)[...] = values
        self._whole = clatch.asarray(self._host, dtype=dtype, device=device, copy=True)
        self.tensor = clatch.permute_dims(self._whole[self._key], self._axes)
        self.values = values

    def _view_of(self, whole):
        return whole[self._key].transpose(self._axes)

    def read(self):
        """What the tensor holds now. Nothing round it may have changed."""
        whole = numpy.array(self._whole)
        values = self._view_of(whole).copy()
        self._view_of(whole)[...] = self.values
        numpy.testing.assert_array_equal(whole, self._host, "a guard zone was written to")
        return values


def draw(rng, dtype, shape, device, special=0.0):
    return Placed(rng, draw_values(rng, dtype, shape, special), dtype, device)


def draw_output(rng, dtype, shape, device):
    poison = numpy.full(shape, 85 if dtype not in FLOATS else -1024, host_type(dtype))
    return Placed(rng, poison, dtype, device)
