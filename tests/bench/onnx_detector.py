"""A one-stage detector in the manner of YOLOv8, with its batch norms folded."""

import torch
from torch import nn
from torch.nn import functional

STRIDES = (8, 16, 32)
# A side's distance from its cell is a distribution over this many steps.
BINS = 16
# Of activations. At 1, SiLU would make any difference in scale grow from layer to layer.
DEVIATION = 4


def unit(inputs, outputs, size=1, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.SiLU())


class Stage(nn.Module):
    """Half the channels pass through a chain of blocks, and every link is kept."""

    def __init__(self, inputs, outputs, depth=1, is_residual=False):
        super().__init__()
        half, self.is_residual = outputs // 2, is_residual
        self.enter, self.leave = unit(inputs, outputs), unit((2 + depth) * half, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x):
        links = list(self.enter(x).chunk(2, 1))
        for block in self.blocks:
            links.append(links[-1] + block(links[-1]) if self.is_residual else block(links[-1]))
        return self.leave(torch.cat(links, 1))


class Pyramid(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.enter, self.leave = unit(width, width // 2), unit(2 * width, width)

    def forward(self, x):
        levels = [self.enter(x)]
        for _ in range(3):
            levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.leave(torch.cat(levels, 1))


def halving(inputs, depth):
    return nn.Sequential(unit(inputs, 2 * inputs, 3, 2), Stage(2 * inputs, 2 * inputs, depth, True))


def head(inputs, width, outputs):
    return nn.Sequential(
        unit(inputs, width, 3), unit(width, width, 3), nn.Conv2d(width, outputs, 1)
    )


class Features(nn.Module):
    """Gives the logits of the sides and the classes at each stride."""

    def __init__(self, width, classes):
        super().__init__()
        fine, middle, coarse = widths = 4 * width, 8 * width, 16 * width
        self.fine = nn.Sequential(unit(3, width, 3, 2), halving(width, 1), halving(2 * width, 2))
        self.middle = halving(fine, 2)
        self.coarse = nn.Sequential(halving(middle, 1), Pyramid(coarse))
        self.up = nn.ModuleList([Stage(coarse + middle, middle), Stage(middle + fine, fine)])
        self.shrink = nn.ModuleList([unit(fine, fine, 3, 2), unit(middle, middle, 3, 2)])
        self.down = nn.ModuleList([Stage(fine + middle, middle), Stage(middle + coarse, coarse)])
        self.sides = nn.ModuleList(head(each, 2 * width, 4 * BINS) for each in widths)
        self.classes = nn.ModuleList(head(each, fine, classes) for each in widths)

    def forward(self, images):
        levels = [self.fine(images)]
        levels.append(self.middle(levels[0]))
        levels.append(self.coarse(levels[1]))
        for level, stage in zip((1, 0), self.up, strict=True):
            enlarged = functional.interpolate(levels[level + 1], scale_factor=2.0)
            levels[level] = stage(torch.cat([enlarged, levels[level]], 1))
        for level, shrink, stage in zip((1, 2), self.shrink, self.down, strict=True):
            levels[level] = stage(torch.cat([shrink(levels[level - 1]), levels[level]], 1))
        heads = zip(levels, self.sides, self.classes, strict=True)
        return [torch.cat([sides(x), classes(x)], 1) for x, sides, classes in heads]


def decode(logits, stride):
    _, _, rows, columns = logits.shape
    like = {"device": logits.device, "dtype": logits.dtype}
    sides, classes = logits.flatten(2).split([4 * BINS, logits.shape[1] - 4 * BINS], 1)
    shares = sides.reshape(-1, 4, BINS, rows * columns).softmax(2)
    before, after = (shares * torch.arange(BINS, **like)[:, None]).sum(2).chunk(2, 1)
    y, x = torch.meshgrid(torch.arange(rows, **like), torch.arange(columns, **like), indexing="ij")
    centres = torch.stack([x, y]).flatten(1) + 0.5
    corners = torch.cat([centres - before, centres + after], 1)
    return torch.cat([corners * (stride / Detector.UNIT), classes.sigmoid()], 1)


class Detector(nn.Module):
    """Gives [batch, 4 + classes, cells]: the corners of each cell's box, and its scores. A width of
    32 is YOLOv8s."""

    # Corners count in this many pixels, so that a check of the whole result also sees the scores.
    UNIT = 640

    def __init__(self, width=32, classes=80):
        super().__init__()
        self.features = Features(width, classes)

    def forward(self, images):
        return torch.cat(list(map(decode, self.features(images), STRIDES)), 2)


@torch.no_grad()
def calibrated(network, images):
    """Scales each convolution so that its result on the images has the same deviation."""

    def rescale(convolution, _inputs, result):
        excess = result.std() / DEVIATION
        convolution.weight /= excess
        convolution.bias /= excess
        return result / excess

    convolutions = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    hooks = [each.register_forward_hook(rescale) for each in convolutions]
    network(images)
    for hook in hooks:
        hook.remove()
    return network
