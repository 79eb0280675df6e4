"""Random quantised matrices in ggml's layouts, with the values that they stand for."""

import torch

# Weights in a block, its bytes, and where its f16 scales are.
LAYOUTS = {
    "q4_0": (32, 18, [0]),
    "q5_0": (32, 22, [0]),
    "q8_0": (32, 34, [0]),
    "q4_K": (256, 144, [0, 2]),
    "q5_K": (256, 176, [0, 2]),
    "q6_K": (256, 210, [208]),
}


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
    length, size, scale_places = LAYOUTS[name]
    count = rows * columns // length
    blocks = torch.randint(256, (count, size), dtype=torch.uint8, device=device)
    scales = [(torch.rand(count, 1, device=device) / 64).half() for _ in scale_places]
    for place, scale in zip(scale_places, scales, strict=True):
        blocks[:, place : place + 2] = scale.view(torch.uint8)
    return blocks, values_of(name, blocks, *(each.double() for each in scales)).view(rows, columns)
