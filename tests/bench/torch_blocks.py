"""Random quantised matrices for PyTorch, with the values that they stand for."""

import numpy as np
import torch
from random_blocks import LAYOUTS, random_blocks


def fields(data, bits):
    """[..., n] bytes as [..., 8 / bits, n] fields, lowest first."""
    shifts = torch.arange(0, 8, bits, device=data.device)[:, None]
    return data.int().unsqueeze(-2) >> shifts & (1 << bits) - 1


def with_minimums(name, blocks, scale, minimum):
    low, middle, high = blocks[:, 4:16].int().view(-1, 3, 4).unbind(1)
    scales = torch.cat([low & 63, high & 15 | low >> 6 << 4], 1)
    minimums = torch.cat([middle & 63, high >> 4 | middle >> 6 << 4], 1)
    codes = fields(blocks[:, -128:].view(-1, 4, 32), 4).view(-1, 8, 32)
    if name == "q5_K":
        codes = codes | fields(blocks[:, 16:48], 1) << 4
    return (scale * scales)[..., None] * codes - (minimum * minimums)[..., None]


def values_of(name, blocks, scale, minimum=None):
    if name == "q8_0":
        return scale * blocks[:, 2:].view(torch.int8)
    if name == "q4_0":
        return scale * (fields(blocks[:, 2:], 4).flatten(1) - 8)
    if name == "q5_0":
        fifth = fields(blocks[:, 2:6], 1).transpose(1, 2).flatten(1)
        return scale * ((fields(blocks[:, 6:], 4).flatten(1) | fifth << 4) - 16)
    if name == "q6_K":
        low = fields(blocks[:, :128].view(-1, 2, 64), 4).reshape(-1, 16, 16)
        high = fields(blocks[:, 128:192].view(-1, 2, 32), 2).reshape(-1, 16, 16)
        return (scale * blocks[:, 192:208].view(torch.int8))[..., None] * ((low | high << 4) - 32)
    return with_minimums(name, blocks, scale, minimum)


def random_matrix(name, rows, columns, device):
    """The bytes, and the float64 values."""
    layout = LAYOUTS[name]
    blocks = random_blocks(name, rows * columns // layout.length, 1.0, np.random.default_rng(1))
    halves = blocks[:, layout.place : layout.place + (4 if layout.mean_code else 2)]
    scales = torch.from_numpy(halves.copy().view(np.float16)).to(device).double().split(1, 1)
    blocks = torch.from_numpy(blocks).to(device)
    return blocks, values_of(name, blocks, *scales).view(rows, columns)
