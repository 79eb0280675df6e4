"""The networks of against_cpu_provider.py, with generated weights, and their export to ONNX."""

import itertools

import onnx_detector
import torch
import torchvision
from torch import nn
from torch.nn import functional


def two_convolutions(inputs, outputs):
    def unit(width):
        return nn.Conv2d(width, outputs, 3, 1, 1), nn.BatchNorm2d(outputs), nn.ReLU()

    return nn.Sequential(*unit(inputs), *unit(outputs))


class UNet(nn.Module):
    """For segmentation: pooling on the way down, and transposed convolutions on the way up."""

    def __init__(self, widths=(32, 64, 128, 256, 512), classes=2):
        super().__init__()
        steps = list(itertools.pairwise(widths))
        self.enter, self.leave = two_convolutions(3, widths[0]), nn.Conv2d(widths[0], classes, 1)
        self.down = nn.ModuleList(two_convolutions(fine, coarse) for fine, coarse in steps)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse in steps)
        self.up = nn.ModuleList(two_convolutions(coarse, fine) for fine, coarse in steps)

    def forward(self, images):
        levels = [self.enter(images)]
        for down in self.down:
            levels.append(down(functional.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for grow, up in zip(self.grow[::-1], self.up[::-1], strict=True):
            x = up(torch.cat([levels.pop(), grow(x)], 1))
        return self.leave(x)


def calibrated(name, images):
    """One pass sets the scales, so that no layer's values fade into subnormals."""
    if name == "yolov8s":
        return onnx_detector.calibrated(onnx_detector.Detector(), images)
    network = UNet() if name == "unet" else torchvision.models.get_model(name)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    network.train()(images)
    return network


@torch.no_grad()
def export(name, shape, path):
    torch.manual_seed(0)
    network = calibrated(name, torch.randn(2, *shape[1:])).eval()
    inputs = (torch.randn(shape),)
    torch.onnx.export(network, inputs, path, input_names=["images"], dynamo=False)
