"""Detectors and a U-Net run as one group, at several sizes."""

import exports
import numpy
import onnx
import pytest
from real_models import assert_runs_whole, distance, kept, on_both_backends, whole_on_clatch
from sessions import on_host

TOLERANCE = 1e-4
DETECTOR_SIDES = [(128, 160), (96, 96), (192, 128)]
pytestmark = [pytest.mark.slow, on_both_backends]


def test_detr(device, rng):
    def padded_images(count, rows, columns):
        mask = numpy.ones((count, rows, columns), numpy.int64)
        mask[0, :, columns * 3 // 4 :] = 0
        pixels = rng.standard_normal((count, 3, rows, columns), numpy.float32)
        return {"pixels": pixels, "mask": mask}

    runs = [padded_images(1, 160, 224), padded_images(2, 130, 99)]
    assert_runs_whole(exports.detr(), device, runs, TOLERANCE)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_unet(device, exporter, rng):
    def step(count, rows, columns, tokens):
        return {
            "latents": rng.standard_normal((count, 4, rows, columns), numpy.float32),
            "step": rng.integers(1000, size=1),
            "text": rng.standard_normal((count, tokens, exports.UNET_TEXT_WIDTH), numpy.float32),
        }

    runs = [step(2, 16, 16, 7), step(3, 8, 24, 12), step(2, 32, 16, 77)]
    assert_runs_whole(exports.unet(exporter), device, runs, TOLERANCE)


def image(rng, sides):
    return {"images": rng.standard_normal((1, 3, *sides), numpy.float32)}


@kept
def quantised_detector(path):
    """As usual, boxes are decoded and chosen in floats."""
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        rng = numpy.random.default_rng(0)
        sides = iter(DETECTOR_SIDES)

        def get_next(self):
            return (sides := next(self.sides, None)) and image(self.rng, sides)

    nodes = onnx.load(exports.detector()).graph.node
    features = [node.name for node in nodes if "/features/" in node.name]
    quantization.quantize_static(
        exports.detector(), path, Images(), nodes_to_quantize=features, per_channel=True
    )
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(path).graph.node}


def detect(path, device, rng):
    """Yields each image with its cells. The least difference in those can change which boxes are
    left, so the CPU provider chooses among Clatch's own."""
    session = whole_on_clatch(path, device)
    choice = on_host(onnx.utils.Extractor(onnx.load(path)).extract_model(["cells"], ["detections"]))
    for sides in DETECTOR_SIDES:
        inputs = image(rng, sides)
        cells, detections = session.run(None, inputs)
        assert 1 < len(detections) < (cells[0, 4:].max(0) > exports.LEAST_SCORE).sum()
        numpy.testing.assert_array_equal(detections, choice.run(None, {"cells": cells})[0])
        yield inputs, cells


def test_detector(device, rng):
    reference = on_host(exports.detector())
    for inputs, cells in detect(exports.detector(), device, rng):
        assert distance(cells, reference.run(["cells"], inputs)[0]) <= TOLERANCE


def test_quantised_detector(device, rng):
    """One value that rounds the other way changes many, so the measure is what quantising costs."""
    references = on_host(quantised_detector()), on_host(exports.detector())
    for inputs, cells in detect(quantised_detector(), device, rng):
        quantised, exact = (each.run(["cells"], inputs)[0] for each in references)
        assert distance(cells, quantised) <= distance(quantised, exact)
