"""Seeded random numbers. tests/ops/draws.c holds them against Philox."""

import clatch
import numpy


def draws(seed, device):
    generator = clatch.Generator(seed, device=device)
    exact = generator.uniform((5, 7)), generator.integers(-3, 2**39, 50), generator.permutation(40)
    return [x.tolist() for x in exact], numpy.asarray(generator.normal(100))


def test_a_seed_gives_the_same_numbers_on_every_device(cpu, opencl):
    (exact, normal), (others, other_normal) = (draws(2**64 - 1, x) for x in (cpu, opencl))
    assert exact == others != draws(0, cpu)[0]
    numpy.testing.assert_allclose(normal, other_normal, atol=2e-5)
    assert sorted(exact[2]) == list(range(40))


def test_distributions(cpu):
    generator, count = clatch.Generator(1, device=cpu), 60_000
    normal = numpy.asarray(generator.normal(count))
    assert abs(normal.mean()) < 4 / count**0.5 and abs(normal.var() - 1) < 6 / count**0.5
    values, counts = numpy.unique_counts(generator.integers(-2, 4, count))
    assert values.tolist() == list(range(-2, 4)) and abs(counts - count / 6).max() < 400
    wide = numpy.asarray(generator.integers(0, 2**40, count))
    assert all(abs((wide >> bit & 1).mean() - 0.5) < 0.01 for bit in range(40))
    assert clatch.Generator(device=cpu).state[0] != clatch.Generator(device=cpu).state[0]


def test_each_launch_draws_anew(device):
    generator, twin = (clatch.Generator(5, device=device) for _ in range(2))
    out = clatch.empty(9, device=device)
    with clatch.record(device) as graph:
        out[...] = generator.uniform(9)
    for _ in range(2):
        graph.launch()
        assert out.tolist() == twin.uniform(9).tolist()
