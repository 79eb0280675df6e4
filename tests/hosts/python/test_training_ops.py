"""Formulas and the parts of a training step, beside PyTorch's autograd in float64."""

import clatch
import numpy
import pytest


@pytest.fixture
def drawn(torch, rng):
    return lambda *shapes: [
        torch.tensor(
            rng.standard_normal(shape, numpy.float32), dtype=torch.float64
        ).requires_grad_()
        for shape in shapes
    ]


def on(device, *tensors):
    narrow = (x.detach().float() if x.is_floating_point() else x for x in tensors)
    return [clatch.asarray(x.numpy(), device=device) for x in narrow]


def assert_near(found, expected):
    for own, right in zip(found, expected, strict=True):
        numpy.testing.assert_allclose(numpy.asarray(own), right.detach(), rtol=2e-5, atol=2e-5)


def test_a_formula_is_one_launch(device, torch, drawn):
    leaky = clatch.Formula(lambda x, y, slope: (x > y).where(x.exp(), -x * slope + 2 / y))
    x, y = drawn((3, 5), (5,))
    inputs = on(device, x, y)
    leaky(*inputs, 1)
    before = device.counters.kernel_launches
    found = leaky(*inputs, 0.3)
    assert device.counters.kernel_launches == before + 1
    assert_near([found], [torch.where(x > y, x.exp(), -x * 0.3 + 2 / y)])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x > 0 else 0, TypeError, "cannot branch"),
        (lambda x: x.nothing(), AttributeError, "no elementwise op"),
        (lambda x: x.maximum(), TypeError, "takes 2"),
        (lambda x: x.bitwise_invert(), clatch.InvalidArgumentError, "takes no floats"),
        (lambda x: sum([x] * 18, x), clatch.InvalidArgumentError, "18 steps"),
        (lambda x: sum(range(9), x), clatch.InvalidArgumentError, "9 scalars"),
    ],
)
def test_a_wrong_formula_is_refused(device, function, error, message):
    with pytest.raises(error, match=message):
        clatch.Formula(function)(clatch.ones(2, device=device))


def test_the_sums_of_a_norm(device, torch, drawn):
    x, gradient, means, weight = drawn((3, 4, 5), (3, 4, 5), (3, 1, 1), (5,))
    assert_near(clatch.moments(*on(device, x)), torch.var_mean(x, (1, 2), correction=0)[::-1])
    terms = gradient * weight
    found = clatch.norm_sums(*on(device, x, gradient, means, means, weight))
    assert_near(found, [terms.sum((1, 2)), (terms * (x - means) * means).sum((1, 2))])


def test_cross_entropy(device, torch, drawn):
    (x, scales), labels = drawn((4, 9), (4,)), torch.tensor([8, 0, -100, 3])
    losses = torch.nn.functional.cross_entropy(x, labels, reduction="none")
    inputs = on(device, x, labels, scales)
    found = clatch.cross_entropy(*inputs[:2]), clatch.cross_entropy_gradient(*inputs)
    assert_near(found, [losses, *torch.autograd.grad(losses, x, scales)])


def test_gradients_of_windows(device, torch, drawn):
    x, weight, gradient = drawn((2, 4, 7, 8), (4, 2, 3, 3), (2, 4, 4, 4))
    window, (image, of_result) = {"stride": 2, "padding": 1}, on(device, x, gradient)
    maxima, places = clatch.max_pool2d_with_places(image, 3, **window)
    assert_near(
        [maxima, places], torch.nn.functional.max_pool2d(x, 3, return_indices=True, **window)
    )
    found = [
        clatch.filter_gradient(image, of_result, weight.shape, groups=2, **window),
        clatch.pool2d_gradient(of_result, x.shape, 3, places=places, **window),
        clatch.pool2d_gradient(of_result, x.shape, 3, **window),
    ]
    results = [
        (torch.nn.functional.conv2d(x, weight, groups=2, **window), weight),
        (torch.nn.functional.max_pool2d(x, 3, **window), x),
        (torch.nn.functional.avg_pool2d(x, 3, **window), x),
    ]
    assert_near(found, [torch.autograd.grad(y, by, gradient)[0] for y, by in results])


def test_the_gradient_of_attention(device, torch, drawn):
    *inputs, gradient = drawn(*[(2, 6, 8)] * 4)
    out = torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
    found = clatch.attention_gradient(*on(device, *inputs, out, gradient), causal=True)
    assert_near(found, torch.autograd.grad(out, inputs, gradient))


def test_adam(device, torch, drawn):
    weight, gradient = drawn((7,), (7,))
    state = on(device, weight, torch.zeros(7), torch.zeros(7), gradient)
    optimiser, weight.grad = torch.optim.AdamW([weight], 0.1, weight_decay=0.5), gradient.detach()
    for step in 1.0, 2.0:
        count = clatch.asarray(step, dtype=clatch.float32, device=device)
        clatch.adam(*state, count, rate=0.1, weight_decay=0.5, decouples=True)
        optimiser.step()
    assert_near(state[:1], [weight])
