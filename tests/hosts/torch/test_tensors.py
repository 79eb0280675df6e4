"""Tensors on the device behave as on CUDA, and no mistake ends the process."""

import copy
import gc
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import clatch.torch
import pytest
import torch


def counting(*shape):
    return torch.arange(float(torch.Size(shape).numel())).view(shape).to("clatch")


def saved_and_loaded(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()))


def test_views_share_memory():
    x = counting(2, 3)
    x.T[1].mul_(10)
    x[0, ::2] += x[1, ::2]
    x.view(torch.int32)[1, 0] = 0
    assert x.tolist() == [[3, 10, 7], [0, 40, 5]]
    assert x[1].data_ptr() - x.data_ptr() == 12


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_duplicate_keeps_what_shares_memory(duplicate):
    x = counting(2, 3)
    whole, column = duplicate([x, x[:, 1]])
    column.zero_()
    assert (whole.device, whole.tolist()) == (x.device, [[0, 0, 2], [3, 0, 5]])
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.complex64, torch.float8_e4m3fn, torch.bool]
)
def test_saving_keeps_the_values(dtype):
    x = counting(2, 3).cpu().to(dtype).T
    back = saved_and_loaded(x.to("clatch"))
    assert (back.device.type, back.stride(), back.tolist()) == ("clatch", x.stride(), x.tolist())


def test_a_tensor_is_pickled_with_its_device():
    back = pickle.loads(pickle.dumps(counting(3)[1:]))
    assert (back.device.type, back.tolist()) == ("clatch", [1, 2])


def test_moving_a_module_keeps_its_weights_tied():
    model = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5))
    model[1].weight = weight = model[0].weight
    for device in "clatch", "cpu":
        model.to(device)
        assert model[0].weight is model[1].weight is weight and weight.device.type == device


def test_storages_grow_and_keep_their_bytes():
    x = counting(3)
    assert x.resize_(100_000)[:3].tolist() == [0, 1, 2]
    assert x.new_empty(0).set_(x.untyped_storage(), 1, (200_000,))[:2].tolist() == [1, 2]
    storage = torch.UntypedStorage(8, device="clatch").fill_(7)
    storage[3] = 9
    assert storage.resize_(16)[2:5].tolist() == [7, 9, 7]
    assert storage.clone().cpu().tolist()[:4] == [7, 7, 7, 9]


def test_a_storage_swaps_its_bytes():
    x = torch.tensor([1, 256], dtype=torch.int16, device="clatch")
    x.untyped_storage().byteswap(x.dtype)
    assert x.tolist() == [256, 1]


def test_a_fill_may_be_masked_by_the_tensor_itself():
    x = torch.tensor([True, False, False, False], device="clatch")
    x[1:].masked_fill_(x[:-1], True)
    assert x.tolist() == [True, True, False, False]


def test_a_lazy_clone_parts_when_it_is_written():
    x = counting(3)
    clone = torch._lazy_clone(x).add_(1)
    assert (x.tolist(), clone.tolist()) == ([0, 1, 2], [1, 2, 3])


def test_lazy_conjugates_and_negations_are_copied_rightly():
    x = torch.tensor([1 + 2j, 3 - 1j])
    y = x.to("clatch")
    assert y.conj().tolist() == x.conj().to("clatch").tolist() == [1 - 2j, 3 + 1j]
    assert y.conj().imag.cpu().tolist() == [-2, 1]
    y.conj().copy_(x)
    assert y.tolist() == [1 - 2j, 3 + 1j]


def test_numbers_are_not_rounded_to_16_bits():
    x = torch.tensor([1e-3, 0.5], dtype=torch.float16)
    for function in lambda y: y * 1e5, lambda y: y / 1e5, lambda y: 0.1 - y:
        torch.testing.assert_close(function(x.to("clatch")).cpu(), function(x), rtol=1e-3, atol=0)


def test_a_hidden_row_gives_nan():
    assert torch.full((1, 2), -torch.inf, device="clatch").softmax(1).isnan().all()


def test_attention_keeps_forward_derivatives():
    def tangent(x):
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(x, x.cos())
            mixed = torch.nn.functional.scaled_dot_product_attention(dual, dual, dual)
            return torch.autograd.forward_ad.unpack_dual(mixed).tangent

    x = torch.randn(2, 3, 4)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = tangent(x)
    torch.testing.assert_close(tangent(x.to("clatch")).cpu(), expected)


def test_layouts_carry_through():
    x = counting(2, 3, 4, 4).to(memory_format=torch.channels_last)
    for y in x * 2, x.relu() + x, torch.cat([x, x], 1), torch.conv2d(x, counting(5, 3, 1, 1)):
        assert y.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    "use",
    [
        lambda x, places: x[places],
        lambda x, places: x.gather(0, places[:, None]),
        lambda x, places: x.index_put_((places,), x[0, 0].clone()),
        lambda x, places: torch.embedding(x, places),
        lambda x, places: torch.nn.functional.cross_entropy(x[:1], places),
    ],
)
def test_a_wrong_index_is_raised_at_the_next_wait_and_only_then(use):
    x = counting(3, 3)
    result = use(x, torch.tensor([3], device="clatch"))
    with pytest.raises(IndexError, match="index out of range"):
        result.cpu()
    assert x.sum().item() == 36


@pytest.mark.parametrize("module", [torch.clatch, torch.accelerator])
def test_synchronize_waits(module):
    counting(3)[torch.tensor([3], device="clatch")]
    with pytest.raises(IndexError):
        module.synchronize()


def without_memory():
    x = counting(4)
    x.untyped_storage().resize_(0)
    return x


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: counting(3) + torch.ones(3), "same device"),
        (lambda: torch.add(counting(3), 1, out=torch.ones(3)), "Expected out to be on"),
        (lambda: counting(2, 3) @ counting(2, 3), "cannot be multiplied"),
        (lambda: counting(3) + counting(4), "must match|does not broadcast"),
        (lambda: counting(3).add_(counting(2, 3)), "doesn't match"),
        (lambda: counting(3).long().mul_(0.5), "can't be cast"),
        (lambda: counting(1).expand(3).copy_(counting(3)), "same memory"),
        (lambda: torch.empty(2**50, device="clatch"), "bytes"),
        (lambda: torch.ones(1, device="clatch:99"), "no device clatch:99"),
        (lambda: counting(3).set_(torch.ones(3).untyped_storage()), "device"),
        (lambda: torch.rand(1, device="clatch", generator=torch.Generator()), "generator"),
        (lambda: without_memory() + 1, "memory"),
        (lambda: counting(3).to_sparse(), "Sparse|sparse"),
    ],
)
def test_mistakes_raise(mistake, message):
    with pytest.raises(RuntimeError, match=message):
        mistake()


def test_an_exception_in_a_gradient_hook_reaches_the_caller():
    x = counting(3).requires_grad_()
    x.register_hook(lambda gradient: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        x.sum().backward()


def test_memory_is_counted_and_given_back():
    gc.collect()
    before = torch.clatch.memory_allocated()
    torch.clatch.reset_peak_memory_stats()
    x = torch.ones(1000, device="clatch") + 1
    assert torch.clatch.memory_allocated() - before == 4000
    del x
    torch.clatch.empty_cache()
    assert torch.clatch.memory_allocated() == before == torch.clatch.max_memory_allocated() - 8000


def test_threads_share_the_device():
    def total(number):
        x = torch.full((100,), float(number), device="clatch", requires_grad=True)
        for _ in range(20):
            (x * x).sum().backward()
        return x.grad.sum().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(8))) == [4000 * number for number in range(8)]


def test_a_data_loader_forks_and_pins():
    data = torch.utils.data.TensorDataset(torch.arange(8.0))
    loader = torch.utils.data.DataLoader(data, batch_size=4, num_workers=2, pin_memory=True)
    batches = [batch for (batch,) in loader]
    assert all(batch.is_pinned() for batch in batches) and not torch.ones(1).is_pinned()
    assert [x.to("clatch", non_blocking=True).sum().item() for x in batches] == [6, 22]


def test_streams_and_events_keep_the_order():
    start, end = (torch.Event("clatch", enable_timing=True) for _ in range(2))
    start.record()
    with torch.Stream("clatch"):
        x = counting(3) * 2
    end.record()
    assert start.elapsed_time(end) > 0 and x.tolist() == [0, 2, 4]


@pytest.mark.uses_host
def test_an_op_that_is_lacking_is_counted_or_in_strict_mode_refused():
    x, name = counting(2) + 1, "aten.special_airy_ai.out"
    if clatch.torch._devices.IS_STRICT:
        with pytest.raises(clatch.UnsupportedError, match=f"strict mode forbids running {name}"):
            torch.special.airy_ai(x)
        return
    clatch.torch.fallbacks.pop(name, None)
    with pytest.warns(clatch.torch.FallbackWarning, match=name) as warned:
        results = [torch.special.airy_ai(x) for _ in range(2)]
    assert (len(warned), clatch.torch.fallbacks[name]) == (1, 2)
    assert results[1].device == x.device and results[1].cpu().equal(torch.special.airy_ai(x.cpu()))


def test_gradients_cross_devices():
    """PoCL's run has two, and otherwise the other one is the CPU."""
    other = "clatch:1" if torch.clatch.device_count() > 1 else "cpu"
    x = counting(3).requires_grad_()
    y = (x * 2).to(other)
    (y * y).sum().backward()
    assert (str(y.device), x.grad.tolist()) == (other, [0, 8, 16])
    with pytest.raises(RuntimeError, match="device"):
        x + y
    with torch.clatch.device(last := torch.clatch.device_count() - 1):
        assert torch.ones(1, device="clatch").device.index == last
