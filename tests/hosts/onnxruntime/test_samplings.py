"""Operators that read images at given places, Det and CumProd, beside the CPU provider."""

import numpy
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from sessions import on_both_devices
from single_nodes import by_the_standard, compare_runs, draw, results

ERROR = 2e-5


@on_both_devices
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "axes"), [("nearest", 2), ("linear", 2), ("cubic", 2), ("nearest", 3), ("linear", 3)]
)
def test_grids(rng, device, padding, mode, axes):
    """Some points lie halfway between elements, and some far outside."""
    runs = [
        (draw(rng, n, 3, *sides[:axes]), rng.integers(-40, 41, (n, *sides[-axes:], axes)) / 16)
        for n, sides in [(2, (4, 5, 3)), (3, (2, 8, 6)), (4, (5, 3, 2))]
    ]
    runs = [(x, grid.astype("f")) for x, grid in runs]
    for aligned in (0, 1):
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        compare_runs(device, "GridSample", runs, error=ERROR, **attributes)


@pytest.mark.smoke
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_the_older_names_of_modes_on_halves(rng, mode):
    inputs = draw(rng, 1, 2, 4, 5, dtype="e"), draw(rng, 1, 3, 3, 2, dtype="e")
    compare_runs("cpu", "GridSample", [inputs], error=2**-10, opset=16, mode=mode)


@on_both_devices
@pytest.mark.parametrize("aligned", [0, 1])
def test_affine_grids(rng, device, aligned):
    sizes = [(2, 3, 4, 5), (1, 1, 1, 7), (2, 1, 3, 4, 2)]
    runs = [(draw(rng, s[0], len(s) - 2, len(s) - 1), numpy.array(s)) for s in sizes]
    compare_runs(device, "AffineGrid", runs, error=ERROR, opset=20, align_corners=aligned)


@on_both_devices
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("alignment", [None, "half_pixel", "output_half_pixel"])
def test_regions(rng, device, mode, samples, alignment):
    def inputs(count, reach):
        corners = numpy.sort(rng.uniform(-reach, 16 + reach, (count, 2, 2)), 1)
        return (
            draw(rng, 2, 3, 7, 9),
            corners.reshape(-1, 4).astype("f"),
            rng.integers(0, 2, count),
        )

    attributes = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "mode": mode}
    attributes |= {"sampling_ratio": samples, "coordinate_transformation_mode": alignment}
    runs = [inputs(5, 0), inputs(9, 6), inputs(7, 300), inputs(0, 0)]
    compare_runs(device, "RoiAlign", runs, error=ERROR, opset=16 if alignment else 10, **attributes)


@on_both_devices
def test_deformed_convolutions(rng, device):
    inputs = [draw(rng, *shape) for shape in [(2, 4, 5, 6), (6, 2, 2, 3), (2, 24, 3, 4)]]
    inputs += [draw(rng, 6), draw(rng, 2, 12, 3, 4)]
    attributes = {"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [1, 2]}
    attributes |= {"pads": [1, 0, 0, 2], "kernel_shape": [2, 3], "judge": by_the_standard}
    compare_runs(device, "DeformConv", [inputs], error=ERROR, **attributes)
    compare_runs(device, "DeformConv", [inputs[:3]], error=ERROR, **attributes)


@on_both_devices
def test_determinants(rng, device):
    runs = [[draw(rng, 3, n, n) / 2] for n in (2, 3, 5, 1)] + [[numpy.ones((2, 3, 3), "f")]]
    compare_runs(device, "Det", runs, error=ERROR)
    compare_runs(device, "Det", [[draw(rng, 4, 4)]], error=ERROR)


@on_both_devices
@pytest.mark.skipif(onnxruntime.__version__.startswith("1.24."), reason="it lacks opset 26")
@pytest.mark.parametrize("dtype", ["f", "i8"])
def test_running_products(rng, device, dtype):
    runs = [(rng.integers(-3, 4, (3, n)).astype(dtype), numpy.array(-1)) for n in (5, 7, 9, 1)]
    for exclusive, reverse in [(0, 0), (1, 1)]:
        attributes = {"exclusive": exclusive, "reverse": reverse, "judge": by_the_standard}
        compare_runs(device, "CumProd", runs, opset=26, **attributes)


@pytest.mark.smoke
def test_bad_inputs_are_named(rng):
    x = draw(rng, 2, 1, 4, 4)
    with pytest.raises(InvalidArgument, match="index 2 is out of range"):
        results("cpu", "RoiAlign", (x, draw(rng, 1, 4), numpy.array([2])))
    with pytest.raises(Fail, match="grid does not fit"):
        results("cpu", "GridSample", (x, draw(rng, 1, 3, 3, 2)))
    with pytest.raises(Fail, match="offsets do not fit"):
        results("cpu", "DeformConv", (x, draw(rng, 1, 1, 2, 2), draw(rng, 2, 6, 3, 3)))
