"""The layers that have kernels of their own give the CPU's gradients, in either layout."""

import copy
import functools

import clatch.torch
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

attend = functional.scaled_dot_product_attention


def with_gradients(function, inputs, parameters=()):
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    result = function(*inputs)
    wanted = [*(x for x in inputs if x.requires_grad), *parameters]
    factors = torch.randn(result.shape, generator=torch.Generator().manual_seed(1))
    return result, *torch.autograd.grad(result, wanted, factors.to(result))


def widened(x):
    return x.double() if x.is_floating_point() else x


def assert_near(found, expected):
    for own, right in zip(found, expected, strict=True):
        error = 1e-5 * max(1, right.abs().max().item())
        torch.testing.assert_close(own.cpu().to(right.dtype), right, rtol=0, atol=error)


def assert_follows_the_cpu(function, *inputs):
    found = with_gradients(function, [x.to("clatch") for x in inputs])
    assert_near(found, with_gradients(function, map(widened, inputs)))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(8, 12, 3, 2, 1),
        nn.Conv2d(8, 12, 1, 2),
        nn.Conv2d(8, 8, 3, 1, 2, 2, groups=8),
        nn.Conv2d(8, 16, (2, 5), (3, 2), groups=2),
        nn.ConvTranspose2d(8, 4, 3, 2, 1, 1),
        nn.ConvTranspose2d(8, 4, 2, 1, 1, 2, dilation=3),
        nn.BatchNorm2d(8),
        nn.BatchNorm2d(8).eval(),
        nn.InstanceNorm2d(8, affine=True),
        nn.GroupNorm(2, 8),
        nn.LayerNorm((9, 10)),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AdaptiveAvgPool2d((3, 2)),
    ],
    ids=str,
)
def test_layers_on_images(layer, layout):
    x = (torch.randn(3, 8, 9, 10) + 2).contiguous(memory_format=layout)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    own, right = copy.deepcopy(layer).to("clatch"), copy.deepcopy(layer).double()
    found = with_gradients(own, [x.to("clatch")], own.parameters())
    expected = with_gradients(right, [x.double()], right.parameters())
    assert_near([*found, *own.buffers()], [*expected, *right.buffers()])
    assert found[0].stride() == expected[0].stride() or isinstance(layer, nn.InstanceNorm2d)


def heads(tokens, count=4):
    return torch.randn(2, tokens, count, 8).transpose(1, 2)


def test_attention():
    causal = functools.partial(attend, is_causal=True, enable_gqa=True)
    assert_follows_the_cpu(causal, heads(9), heads(9, 2), heads(9, 2))
    assert_follows_the_cpu(attend, heads(5), heads(11), heads(11), torch.rand(2, 1, 5, 11) < 0.7)
    assert_follows_the_cpu(attend, heads(5), heads(11), heads(11), torch.randn(5, 11))


def test_training_stores_no_weights_of_attention():
    q = torch.randn(1, 2, 256, 8, device="clatch", requires_grad=True)
    before = torch.clatch.memory_allocated()
    out = attend(q, q, q, dropout_p=0.1)
    assert torch.clatch.memory_allocated() - before < 2 * out.nbytes


def test_both_passes_of_attention_drop_the_same_weights():
    """With equal scores and unit values, the result is the weights."""
    q, v = torch.zeros(2, 3, 128, 128, device="clatch"), torch.eye(128, device="clatch")
    out, _, _, of_v = with_gradients(
        functools.partial(attend, dropout_p=0.3), (q, q, v.expand_as(q))
    )
    factors = torch.randn(out.shape, generator=torch.Generator().manual_seed(1))
    assert_near([of_v], [out.cpu().mT @ factors])
    kept = (out.cpu() * 128 * 0.7).detach()
    torch.testing.assert_close(kept, kept.round())
    centred = kept - 0.7
    neighbours = (centred * centred.roll(1, axis) for axis in range(4))
    assert all(x.mean().abs() < 0.006 for x in (centred, *neighbours))
    assert not attend(q, q, v.expand_as(q), dropout_p=0.3).equal(out)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(7, 300), (2, 5, 4, 6)])
def test_cross_entropy(shape, reduction):
    labels = torch.randint(shape[1], shape[:1] + shape[2:])
    ignored = labels.flatten()[1].item()
    loss = functools.partial(functional.cross_entropy, reduction=reduction, ignore_index=ignored)
    assert_follows_the_cpu(loss, torch.randn(shape) * 5, labels)


@pytest.mark.parametrize("label", [-1, 3])
def test_a_wrong_label_is_raised(label):
    x, labels = torch.zeros(2, 3, device="clatch"), torch.tensor([0, label], device="clatch")
    with pytest.raises(IndexError):
        functional.cross_entropy(x, labels).item()


def attended_loss(x):
    labels = torch.arange(5, device=x.device).expand(2, 8, 5) % 4
    return functional.cross_entropy(attend(x, x, x * 2, is_causal=True).mT, labels)


def test_second_derivatives_and_transforms():
    def twice(x):
        return torch.autograd.grad(attended_loss(x) * 100, x, create_graph=True)[0]

    def transformed(x):
        return torch.func.vmap(torch.func.grad(attended_loss))(x.expand(2, *x.shape))

    x = heads(5)
    with sdpa_kernel(SDPBackend.MATH):
        expected = *with_gradients(twice, [x.double()]), transformed(x.double())
    assert_near([*with_gradients(twice, [x.to("clatch")]), transformed(x.to("clatch"))], expected)


def test_a_fused_step_is_one_launch_for_each_weight_and_its_counter():
    weights = [torch.ones(9, device="clatch", requires_grad=True) for _ in range(3)]
    optimiser, device = torch.optim.AdamW(weights, fused=True), clatch.torch.devices[0]
    sum(weights).sum().backward()
    optimiser.step()
    before = device.counters.kernel_launches
    optimiser.step()
    assert device.counters.kernel_launches - before == 2 * len(weights)
