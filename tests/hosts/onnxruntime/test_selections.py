"""Results whose length depends on data, beside the CPU provider."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from sessions import groups_of, on_both_devices, on_clatch, on_host, parse
from single_nodes import compare_runs, draw, results
from test_lengths import log_of


@on_both_devices
@pytest.mark.parametrize("dtype", ["f", "?", "i8"])
def test_nonzero(rng, device, dtype):
    shapes = [(3, 4, 5), (2, 6, 7), (5, 30, 41), (1, 1, 1), (2, 0, 3)]
    runs = [[rng.integers(0, 2, shape).astype(dtype)] for shape in shapes]
    compare_runs(device, "NonZero", [*runs, [numpy.zeros((2, 2, 2), dtype)]])
    compare_runs(device, "NonZero", [[numpy.array(n, dtype)] for n in (1, 0)])


@on_both_devices
@pytest.mark.parametrize("axis", [None, 0, -2])
def test_compress(rng, device, axis):
    runs = [(draw(rng, n, 6, 2), rng.random(k) < 0.6) for n, k in [(4, 4), (7, 5), (6, 9), (3, 0)]]
    compare_runs(device, "Compress", runs, axis=axis)


@on_both_devices
@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize(("axis", "dtype"), [(None, "f"), (0, "i8"), (-1, "i1")])
def test_unique(rng, device, is_sorted, axis, dtype):
    shapes = [(40, 1, 3), (5, 1, 70), (1, 1, 1)]
    runs = [[rng.integers(-1, 1 if axis is not None else 9, s).astype(dtype)] for s in shapes]
    compare_runs(device, "Unique", runs, outputs="yfic", axis=axis, sorted=is_sorted)
    compare_runs(device, "Unique", runs[:1], outputs="y  c", axis=axis, sorted=is_sorted)


@pytest.mark.smoke
def test_unique_of_nothing():
    found = results("cpu", "Unique", [numpy.zeros((0, 3), "f")], outputs="yfic")
    assert [result.shape for result in found] == [(0,)] * 4


def detections(rng, images, classes, count, has_centres):
    """Scores tie, and some boxes are flipped, flat or the same."""
    centres = rng.integers(0, 12, (images, count, 2)) * 8 + rng.random((images, count, 2)).round(1)
    sides = rng.integers(-1, 6, (images, count, 2)) * 7.3
    halves = (centres, sides) if has_centres else (centres - sides / 2, centres + sides / 2)
    scores = rng.random((images, classes, count)).round(2)
    return numpy.concatenate(halves, -1).astype("f"), scores.astype("f")


@on_both_devices
@pytest.mark.parametrize("has_centres", [0, 1])
def test_suppression(rng, device, has_centres):
    def inputs(shape, most, overlap, bound):
        limits = numpy.array([most]), numpy.array([overlap], "f"), numpy.array([bound], "f")
        return *detections(rng, *shape, has_centres), *limits

    runs = [inputs((2, 3, count), 20, 0.4, 0.3) for count in (30, 50, 700, 9, 1)]
    runs += [inputs((1, 2, 1500), 2**63 - 1, overlap, 0.1) for overlap in (0, 0.5, 1)]
    runs += [inputs((2, 2, 9), most, 0.5, bound) for most, bound in [(0, 0), (-1, 0), (5, 2)]]
    runs += [inputs((1, 2, 0), 3, 0.5, 0)]
    compare_runs(device, "NonMaxSuppression", runs, center_point_box=has_centres)
    for given in (2, 3, 4):
        compare_runs(device, "NonMaxSuppression", [runs[0][:given]], center_point_box=has_centres)


@pytest.mark.smoke
def test_an_overlap_above_1_is_refused(rng):
    inputs = *detections(rng, 1, 1, 4, 0), numpy.array([3]), numpy.array([1.5], "f")
    with pytest.raises(Fail, match="must be from 0 to 1"):
        results("cpu", "NonMaxSuppression", inputs)


def edit_positive_elements():
    """As speech models do."""
    model = parse("""g (float[M, N] x) => (float[M, N] y) <float zero = {0}> {
        chosen = Greater(x, zero) places = NonZero(chosen) listed = Transpose(places)
        picked = GatherND(x, listed) roots = Sqrt(picked) y = ScatterND(x, listed, roots) }""")
    session, host = on_clatch(model, device="cpu"), on_host(model)
    assert len(groups_of(session)) == 1
    rng = numpy.random.default_rng(0)
    for shape in [(4, 9), (5, 7), (9, 11), (3, 40), (6, 6), (8, 5)]:
        feeds = {"x": draw(rng, *shape)}
        numpy.testing.assert_allclose(session.run(None, feeds)[0], host.run(None, feeds)[0], 1e-6)


@pytest.mark.smoke
def test_a_new_count_needs_no_recording():
    log = log_of("from test_selections import edit_positive_elements as edit; edit()")
    legs, recordings_of_each = 2, 2
    assert log.count("a recording of") == legs * recordings_of_each
