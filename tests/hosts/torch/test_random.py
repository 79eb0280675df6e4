"""Random numbers have their distributions, and generators behave as on CUDA."""

import pytest
import torch
import torch.utils.checkpoint
from torch import distributions

COUNT = 20_000
# A true sample's distribution function strays this far once in a million runs.
KOLMOGOROV_BOUND = 2.7 / COUNT**0.5


def blank(dtype=torch.float32):
    return torch.empty(COUNT, dtype=dtype, device="clatch")


def on_device(*values):
    return torch.tensor(values, device="clatch")


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda: blank().uniform_(-1, 3), distributions.Uniform(-1, 3)),
        (lambda: blank(torch.float64).uniform_(), distributions.Uniform(0, 1)),
        (lambda: blank().normal_(2, 3), distributions.Normal(2, 3)),
        (lambda: torch.normal(blank().fill_(2), 3), distributions.Normal(2, 3)),
        (lambda: blank(torch.complex64).normal_().imag, distributions.Normal(0, 0.5**0.5)),
        (lambda: blank().exponential_(2), distributions.Exponential(2)),
        (lambda: blank().cauchy_(1, 2), distributions.Cauchy(1, 2)),
        (lambda: blank().log_normal_(0.5, 1), distributions.LogNormal(0.5, 1)),
    ],
)
def test_continuous_distributions(draw, law):
    shares = law.cdf(draw().cpu().double().sort().values)
    assert (shares - torch.arange(COUNT) / COUNT).abs().max() < KOLMOGOROV_BOUND


@pytest.mark.parametrize(
    ("draw", "shares"),
    [
        (lambda: blank().bernoulli_(0.3), [0.7, 0.3]),
        (lambda: torch.bernoulli(blank().fill_(0.9)), [0.1, 0.9]),
        (lambda: torch.dropout(blank().fill_(1), 0.75, True), [0.75, 0, 0, 0, 0.25]),
        (lambda: torch.randint(1, 4, (COUNT,), device="clatch"), [0, 1 / 3, 1 / 3, 1 / 3]),
        (lambda: blank(torch.bool).random_(), [0.5, 0.5]),
        (lambda: blank().geometric_(0.5).clamp(max=3), [0, 0.5, 0.25, 0.25]),
        (lambda: on_device(0, 1.0, 3, 0).multinomial(COUNT, True), [0, 0.25, 0.75]),
        (lambda: on_device(0, 1.0, 3, 0).expand(COUNT, 4).multinomial(1)[:, 0], [0, 0.25, 0.75]),
    ],
)
def test_discrete_distributions(draw, shares):
    found, shares = draw().cpu().long().bincount() / COUNT, torch.tensor(shares)
    assert (found > 0).equal(shares > 0) and (found - shares).abs().max() < KOLMOGOROV_BOUND


def test_rounding_never_reaches_the_upper_bound():
    assert 0.99 < blank(torch.bfloat16).uniform_().max() < 1


def test_a_permutation_has_each_number_once():
    numbers = torch.randperm(100, device="clatch").tolist()
    assert numbers != sorted(numbers) == list(range(100))


def test_seeds_and_states_repeat_the_numbers():
    def draw(**options):
        return torch.rand(4, device="clatch", **options).tolist()

    torch.manual_seed(5)
    first, state, second = draw(), torch.clatch.get_rng_state(), draw()
    own = torch.Generator("clatch").manual_seed(5)
    assert first != second and [draw(generator=own), draw(generator=own)] == [first, second]
    torch.clatch.set_rng_state(state)
    with torch.random.fork_rng(device_type="clatch"):
        assert draw() == second
    assert draw() == second


def test_a_checkpoint_drops_the_same_elements_again():
    x = torch.ones(100, device="clatch", requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(torch.nn.Dropout(), x, use_reentrant=False)
    y.sum().backward()
    assert x.grad.equal(y) and 0 < y.count_nonzero() < 100
