"""Indexing by arrays and masks, against NumPy."""

import clatch
import numpy
import pytest
from drawing import INTEGERS, NUMPY_TYPES, chance, draw, draw_shape, draw_values, pick


def draw_key(rng, shape):
    """It has at least one array, and its arrays broadcast."""
    common = pick(rng, [(3,), (2, 3), (1,), (0,)])
    key, axis, has_mask = [], 0, False
    while axis < len(shape):
        length, kind = shape[axis], pick(rng, ["array", "array", "slice", "integer", "mask", "new"])
        if kind == "mask" and not any(isinstance(entry, numpy.ndarray) for entry in key):
            mask = rng.random(shape[axis : axis + rng.integers(3)]) < 0.5
            key.append(numpy.asarray(mask))
            axis, common, has_mask = axis + mask.ndim, (int(mask.sum()),), True
        elif kind == "new" and len(shape) < 5 and not any(entry is None for entry in key):
            key.append(None)
        elif kind == "array":
            dtype = pick(rng, INTEGERS[1:4] + INTEGERS[5:])
            least = 0 if dtype.startswith("u") else -length
            key.append(rng.integers(least, length, common[rng.integers(len(common)) :], dtype))
            axis += 1
        elif kind in ("slice", "integer"):
            step = slice(None, None, pick(rng, [1, -1, 2]))
            key.append(step if kind == "slice" else int(rng.integers(-length, length)))
            axis += 1
    if not has_mask and chance(rng, 0.3):
        start = rng.integers(len(key) + 1)
        if not any(entry is None for entry in key):
            key[start : start + rng.integers(2)] = [...]
    return tuple(key) if any(isinstance(x, numpy.ndarray) for x in key) else draw_key(rng, shape)


def on(device, rng, key):
    """Each array as a tensor, as it is, or as a list."""

    def convert(entry):
        forms = [
            clatch.asarray(entry, device=device),
            entry,
            entry.tolist() if entry.size else entry,
        ]
        return pick(rng, forms)

    return tuple(convert(entry) if isinstance(entry, numpy.ndarray) else entry for entry in key)


def test_reading_and_writing(device, rng, cases):
    for _ in [*cases, *cases]:
        dtype, shape = pick(rng, NUMPY_TYPES), draw_shape(rng, least_rank=1, may_be_empty=False)
        x, key = draw(rng, dtype, shape[:6], device), draw_key(rng, shape[:6])
        expected = x.values[key]
        actual = numpy.asarray(x.tensor[on(device, rng, key)])
        numpy.testing.assert_array_equal(actual, expected, str(key), strict=True)

        values = draw_values(rng, dtype, expected.shape[rng.integers(expected.ndim + 1) :])
        changed = x.values.copy()
        changed[key] = values
        x.tensor[on(device, rng, key)] = clatch.asarray(values, device=device)
        numpy.testing.assert_array_equal(x.read(), changed, str(key))


def test_a_tensor_takes_its_own_elements(device):
    x = clatch.arange(6, device=device)
    x[x[::-1]] = x
    x[x > 3] = -1
    x[[0, 0]] = [8, 9]
    assert x.tolist() == [9, -1, 3, 2, 1, 0]


def test_a_recording_skips_what_is_outside(device):
    x = clatch.arange(1, 7, device=device).reshape(2, 3)
    rows, columns = (clatch.asarray(v, device=device) for v in ([1, 0, 2, -1], [0, 3, 0, -4]))
    out = clatch.empty(4, dtype="int64", device=device)
    with clatch.record(device) as graph:
        out[...] = x[rows, columns]
        x[rows, columns] = 9
        x[x < 3] = 0
    graph.launch()
    assert (out.tolist(), x.tolist()) == ([4, 0, 0, 0], [[0, 0, 3], [9, 5, 6]])


@pytest.mark.parametrize("name", ["take", "take_along_axis", "nonzero"])
def test_function(name, device, rng, cases):
    for _ in cases:
        shape = draw_shape(rng, least_rank=1, may_be_empty=name == "nonzero")
        x = draw(rng, pick(rng, NUMPY_TYPES), shape, device)
        if name == "nonzero":
            found = [places.tolist() for places in clatch.nonzero(x.tensor)]
            assert found == [places.tolist() for places in numpy.nonzero(x.values)]
            continue
        axis = int(rng.integers(-len(shape), len(shape)))
        lengths = [1 if chance(rng, 0.3) else length for length in shape]
        lengths[axis] = rng.integers(5)
        indices = rng.integers(
            -shape[axis], shape[axis], lengths[axis] if name == "take" else lengths
        )
        actual = getattr(clatch, name)(x.tensor, indices, axis=axis)
        expected = getattr(numpy, name)(x.values, indices, axis=axis)
        numpy.testing.assert_array_equal(numpy.asarray(actual), expected, strict=True)


def test_rows(device):
    table = clatch.arange(6.0, device=device).reshape(3, 2)
    indices, rows = numpy.array([2, 7, 2]), numpy.ones((3, 2), "float32")
    assert clatch.gather_rows(table, indices).tolist() == [[4, 5], [0, 0], [4, 5]]
    assert clatch.combine_rows(table, rows, indices, "add").tolist() == [[0, 1], [2, 3], [6, 7]]
    assert clatch.scatter_rows(table, rows, indices).tolist() == [[0, 1], [2, 3], [1, 1]]
