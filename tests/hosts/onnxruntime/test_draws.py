"""Random operators: their distributions, and that a seed decides all runs on every device."""

import numpy
import pytest
from sessions import on_both_devices, on_clatch
from single_nodes import compare_runs, draw, feeds_of, model_of

COUNT = 40000
# Of a mean of COUNT numbers whose variance is at most 1.
FIVE_DEVIATIONS = 5 / COUNT**0.5


def draws(device, operator, inputs, runs=1, **attributes):
    model = model_of(operator, inputs, **attributes)
    session = on_clatch(model, device=device)
    return [y for _ in range(runs) for y in session.run(None, feeds_of(inputs))]


def test_a_seed_decides_each_run_on_both_devices():
    def three(device, **seed):
        return draws(device, "RandomUniformLike", [numpy.zeros((3, 7), "i4")], 3, dtype=1, **seed)

    first = three("cpu", seed=1.5)
    numpy.testing.assert_array_equal(first, three("opencl", seed=1.5))
    others = [*three("cpu", seed=1.25), *three("cpu"), *three("cpu")]
    assert len({y.tobytes() for y in first + others}) == 12


@pytest.mark.smoke
@pytest.mark.parametrize("operator", ["RandomNormal", "RandomUniform"])
def test_a_stated_shape_draws_like_that_of_an_input(operator):
    stated = draws("cpu", operator, [], 2, shape=[3, 5], seed=1.0)
    taken = draws("cpu", f"{operator}Like", [numpy.zeros((3, 5), "f")], 2, seed=1.0)
    numpy.testing.assert_array_equal(stated, taken, strict=True)


@on_both_devices
@pytest.mark.parametrize("dtype", ["f", "e", "d"])
def test_moments(device, dtype):
    like = [numpy.zeros((4, COUNT // 4), dtype)]
    (y,) = draws(device, "RandomNormalLike", like, mean=3.0, scale=0.5, seed=1.0)
    z = (y.astype(float) - 3) / 0.5
    assert y.shape == like[0].shape
    assert max(abs(z.mean()), abs(z.std() - 1), abs((z > 1).mean() - 0.1587)) < FIVE_DEVIATIONS
    (y,) = draws(device, "RandomUniformLike", like, low=-1.0, high=3.0, seed=2.0)
    shares = numpy.histogram(y.astype(float), 4, (-1, 3))[0] / COUNT
    assert shares.sum() == pytest.approx(1)
    assert abs(shares - 0.25).max() < FIVE_DEVIATIONS / 2


@on_both_devices
def test_choices(device):
    chances = numpy.array([0, 0.1, 0.6, 0.3, 1], "f")
    (y,) = draws(device, "Bernoulli", [numpy.tile(chances, (COUNT, 1))], dtype=9, seed=3.0)
    assert abs(y.mean(0) - chances).max() < FIVE_DEVIATIONS / 2
    assert (y[:, [0, 4]] == [0, 1]).all()
    logits = numpy.array([[-numpy.inf, *numpy.log(chances[1:4]) + 9]], "f")
    (y,) = draws(device, "Multinomial", [logits], sample_size=COUNT, seed=4.0)
    assert (y.shape, y.min()) == ((1, COUNT), 1)
    assert abs(numpy.bincount(y[0]) / COUNT - chances[:4]).max() < FIVE_DEVIATIONS / 2


@on_both_devices
def test_dropout(rng, device):
    x, ratio = draw(rng, COUNT), numpy.array(0.25, "f")
    y, stays = draws(device, "Dropout", [x, ratio, numpy.array(True)], outputs="ym", seed=5)
    assert abs(stays.mean() - 0.75) < FIVE_DEVIATIONS / 2
    numpy.testing.assert_allclose(y, x * stays / 0.75, 1e-6)
    runs = [(x, ratio, numpy.array(False)), (x, 0 * ratio, numpy.array(True))]
    compare_runs(device, "Dropout", runs, outputs="ym")
    compare_runs(device, "Dropout", [[x]], opset=10, ratio=0.3)
