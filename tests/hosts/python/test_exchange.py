"""Tensors to and from NumPy, PyTorch, other producers of DLPack and other devices."""

import copy
import pickle

import clatch
import numpy
import pytest
from drawing import NUMPY_TYPES, TYPES, draw_values
from matching import assert_matches

IMPORTS = [clatch.asarray, clatch.from_dlpack]
VIEWS = [..., (1, 2, 3, ...), numpy.s_[1:, ::2, 1], numpy.s_[:, :0], numpy.s_[None, ..., 1:]]
REVERSED = numpy.s_[::-1, :, ::-2]


class OldProducer:
    """Speaks DLPack as it was before version 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def layout(array):
    """The address, and the strides that matter."""
    strides = [stride for stride, n in zip(array.strides, array.shape, strict=True) if n > 1]
    return (array.ctypes.data, strides) if array.size else None


@pytest.mark.parametrize("take", IMPORTS)
@pytest.mark.parametrize("dtype", NUMPY_TYPES)
def test_numpy_arrays_come_and_go_without_a_copy_on_the_cpu(take, dtype, cpu, rng):
    whole = draw_values(rng, dtype, (3, 4, 5), special=0.2)
    for array in [whole.T, *(whole[key] for key in [*VIEWS, REVERSED])]:
        x = take(array, device=cpu, copy=False)
        assert (x.shape, x.dtype, x.device) == (array.shape, dtype, cpu)
        assert_matches(numpy.from_dlpack(x), array, dtype)
        assert layout(numpy.asarray(x)) == layout(numpy.from_dlpack(x, copy=False)) == layout(array)


@pytest.mark.parametrize("take", IMPORTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_pytorch_tensors_come_and_go_without_a_copy_on_the_cpu(take, dtype, cpu, rng, torch):
    whole = torch.from_numpy(draw_values(rng, dtype, (3, 4, 5))).to(getattr(torch, dtype))
    for theirs in [whole.mT, whole[:1].expand(2, 4, 5), *(whole[key] for key in VIEWS)]:
        x = take(theirs, device=cpu)
        assert (x.shape, x.dtype, x.tolist()) == (theirs.shape, dtype, theirs.tolist())
        back = torch.from_dlpack(x)
        assert (back.dtype, back.tolist()) == (theirs.dtype, theirs.tolist())
        assert back.data_ptr() == theirs.data_ptr() or x.size == 0


def test_writes_show_on_every_side(cpu, torch):
    array = numpy.zeros(3, "float32")
    x = clatch.asarray(array, device=cpu)
    array[0], x[1], torch.from_dlpack(x)[2] = 1, 2, 3
    assert x.tolist() == array.tolist() == [1, 2, 3]


@pytest.mark.parametrize("dtype", TYPES)
def test_opencl_gets_and_gives_copies(dtype, opencl, cpu, rng, torch):
    values = draw_values(rng, dtype, (3, 4, 5))
    for key in [*VIEWS, REVERSED]:
        array = values[key].copy() if dtype == "bfloat16" else values.copy()[key]
        x = clatch.asarray(array, dtype=dtype, device=opencl)
        array[...] = numpy.asarray(x)[...] = 1
        assert (x.dtype, x.device, x.to_device(opencl) is x) == (dtype, opencl, True)
        on_cpu, theirs = x.to_device("cpu"), torch.from_dlpack(x)
        assert (on_cpu.device, on_cpu.dtype, theirs.dtype) == (cpu, dtype, getattr(torch, dtype))
        for back in [
            x,
            on_cpu,
            on_cpu.to_device(opencl),
            clatch.from_dlpack(theirs, device=opencl),
        ]:
            assert_matches(back, values[key], dtype)


def test_pytorch_gets_a_copy_of_a_reversed_view(device, torch):
    assert torch.from_dlpack(clatch.arange(3.0, device=device)[::-1]).tolist() == [2, 1, 0]


def test_pytorch_tensors_that_dlpack_cannot_describe_are_refused(torch):
    with pytest.raises(BufferError, match="detach"):
        clatch.asarray(torch.ones(2, requires_grad=True))
    with pytest.raises(BufferError, match="resolve_neg"):
        clatch.asarray(torch.tensor([2j]).conj().imag)
    with pytest.raises(clatch.UnsupportedError, match="type code 5 with 32 bits"):
        clatch.from_dlpack(torch.zeros(2, dtype=torch.float16).view(torch.complex32))


@pytest.mark.parametrize("take", IMPORTS)
def test_a_copy_is_made_when_asked_for(take, cpu):
    array = numpy.zeros(3)
    x = take(array, device=cpu)
    copies = [take(array, device=cpu, copy=True), take(x, copy=True), copy.copy(x)]
    copies += [copy.deepcopy(x), x.astype(x.dtype), numpy.array(x), numpy.from_dlpack(x, copy=True)]
    assert not any(numpy.shares_memory(array, other) for other in copies)
    assert take(x) is x.astype(x.dtype, copy=False) is x


def test_a_forbidden_copy_is_refused(cpu, opencl):
    array, x = numpy.zeros(3), clatch.arange(3, device=opencl)
    for convert in [
        lambda: clatch.asarray(array, device=opencl, copy=False),
        lambda: clatch.asarray(array, dtype="int8", device=cpu, copy=False),
        lambda: clatch.asarray([1.0], device=cpu, copy=False),
        lambda: clatch.asarray(array.astype(">f8"), device=cpu, copy=False),
        lambda: numpy.asarray(x, copy=False),
    ]:
        with pytest.raises(ValueError, match="cop|share"):
            convert()
    with pytest.raises(BufferError, match="without a copy"):
        clatch.from_dlpack(array, device=opencl, copy=False)
    with pytest.raises(BufferError, match="without a copy"):
        numpy.from_dlpack(x, copy=False)


def test_from_dlpack_keeps_the_device(cpu, device, as_default):
    array = numpy.zeros(2)
    for source in array, array.__dlpack__():
        x = clatch.from_dlpack(source, copy=False)
        assert x.device is cpu and numpy.shares_memory(numpy.asarray(x), array)
    assert clatch.from_dlpack(clatch.asarray(array)).device is device


def test_odd_arrays_are_copied(device):
    records = numpy.array([(1, 2.5), (3, 4.5)], [("tag", "u1"), ("value", "f4")])
    for array in [records["value"], records["value"].astype(">f4")]:
        assert clatch.asarray(array, device=device).tolist() == [2.5, 4.5]


def test_a_read_only_array_stays_so(cpu):
    x = clatch.asarray(numpy.frombuffer(b"ab", "uint8"), device=cpu)
    assert (x + 1).tolist() == [98, 99]
    assert not numpy.asarray(x[1:]).flags.writeable
    with pytest.raises(ValueError, match="add: out is read-only"):
        x += 1
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()


def test_dlpack_before_version_1(cpu):
    array = numpy.arange(4)
    x = clatch.from_dlpack(OldProducer(array), device=cpu)
    assert layout(numpy.from_dlpack(OldProducer(x))) == layout(array)


def test_a_capsule_is_taken_once(cpu):
    capsule = numpy.arange(3).__dlpack__()
    assert clatch.from_dlpack(capsule, device=cpu).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="used before"):
        clatch.from_dlpack(capsule)


def test_an_array_on_the_left_stays_numpys(cpu):
    array = alias = numpy.ones(2, "float32")
    array += clatch.ones(2, device=cpu)
    assert array is alias and array.tolist() == [2, 2]


def test_an_operand_of_another_library_goes_to_the_tensors_device(device, torch):
    x = clatch.asarray([1.0, 2.0], device=device)
    for result in [x + numpy.ones(2, "float32"), x + torch.ones(2), torch.ones(2) + x]:
        assert (result.device, result.tolist()) == (device, [2, 3])


def test_pickling_keeps_the_type_and_the_device(device):
    x = pickle.loads(pickle.dumps(clatch.asarray([1.5], dtype="bfloat16", device=device)))
    assert repr(x) == f"Tensor([1.5], dtype=bfloat16, device='{device}')"
