"""Questions about types."""

import itertools
import operator

import clatch
import numpy
import pytest
from drawing import INTEGERS, NUMPY_TYPES, TYPES
from matching import promoted_type

EDGES = [(1, -1), (1, 0), (-1, 0), (-1, -1)]


def test_result_type():
    for first, second in itertools.product(TYPES, [*TYPES, True, 1, 1.0]):
        assert clatch.result_type(first, second) == promoted_type(first, second), (first, second)
    assert clatch.result_type(clatch.float16, numpy.float32(1)) == clatch.float16


def test_can_cast():
    for pair in itertools.product(NUMPY_TYPES, repeat=2):
        assert clatch.can_cast(*pair) == numpy.can_cast(*pair), pair


def test_isdtype():
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]
    for name, kind in itertools.product(NUMPY_TYPES, [*kinds, ("bool", "complex floating")]):
        assert clatch.isdtype(getattr(clatch, name), kind) == numpy.isdtype(numpy.dtype(name), kind)


def test_inspection():
    ours, theirs = clatch.__array_namespace_info__(), numpy.__array_namespace_info__()
    for kind in None, "bool", "integral", "complex floating", ("real floating", "signed integer"):
        assert ours.dtypes(kind=kind) == theirs.dtypes(kind=kind)
    assert ours.capabilities() == theirs.capabilities() | {"max dimensions": 8}
    assert ours.default_device() is clatch.empty(1).device in ours.devices()
    defaults = [clatch.asarray(x).dtype for x in (1.0, 1j, 1)] + [
        clatch.argmax(clatch.ones(1)).dtype
    ]
    assert list(ours.default_dtypes().values()) == defaults


@pytest.mark.parametrize("name", TYPES[1:])
def test_limits_are_those_of_pytorch(name, torch):
    function = "iinfo" if name in INTEGERS else "finfo"
    ours, theirs = (getattr(x, function)(getattr(x, name)) for x in (clatch, torch))
    for field in ["bits", "min", "max"] + ([] if name in INTEGERS else ["eps", "smallest_normal"]):
        assert getattr(ours, field) == getattr(theirs, field)


@pytest.mark.parametrize("spelling", [clatch.int16, " Int16 ", numpy.int16, numpy.dtype("int16")])
def test_spellings_of_a_type(spelling):
    assert clatch.empty(1, dtype=spelling).dtype is clatch.int16
    assert spelling == clatch.int16 != clatch.uint16


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_take_any_integer(cpu, name):
    compare = getattr(operator, name)
    numbers = [sign * 2**bits + step for bits in (0, 7, 8, 63, 64, 70) for sign, step in EDGES]
    for dtype in ["bool", *INTEGERS]:
        limits = None if dtype == "bool" else numpy.iinfo(dtype)
        values = [limits.min, 1, limits.max] if limits else [False, True]
        x = clatch.asarray(values, dtype=dtype, device=cpu)
        for number in numbers:
            assert compare(x, number).tolist() == [compare(value, number) for value in values]


def test_an_integer_out_of_range_may_stand_first(device):
    x = clatch.asarray([0, 255], dtype="uint8", device=device)
    assert clatch.less(-1, x).tolist() == clatch.greater(2**80, x).tolist() == [True, True]
    assert 256 not in x
