"""Plausible random weights in each of ggml's block layouts."""

import math
from typing import NamedTuple

import numpy as np


class Layout(NamedTuple):
    length: int
    size: int
    # The deviation of the weights where the scale is 1 and all other bits are random.
    deviation: float
    # Of the f16 scale. With a mean code, a second f16 follows that is so many times as large, and
    # centres the weights on zero.
    place: int = 0
    mean_code: float = 0


LAYOUTS = {
    "q4_0": Layout(32, 18, 4.64),
    "q4_1": Layout(32, 20, 4.61, mean_code=-7.5),
    "q5_0": Layout(32, 22, 9.24),
    "q5_1": Layout(32, 24, 9.22, mean_code=-15.5),
    "q8_0": Layout(32, 34, 73.9),
    "q1_0": Layout(128, 18, 1),
    "q2_0": Layout(64, 18, 1.22),
    "tq1_0": Layout(256, 54, 0.817, place=52),
    "tq2_0": Layout(256, 66, 1.22, place=64),
    "q2_K": Layout(256, 84, 13.9, place=80, mean_code=1.5),
    "q3_K": Layout(256, 110, 43.4, place=108),
    "q4_K": Layout(256, 144, 258, mean_code=7.5),
    "q5_K": Layout(256, 176, 527, mean_code=15.5),
    "q6_K": Layout(256, 210, 1360, place=208),
    "iq4_nl": Layout(32, 18, 67.4),
    "iq4_xs": Layout(256, 136, 1250),
    "iq3_xxs": Layout(256, 98, 143),
    "iq3_s": Layout(256, 110, 141),
    "iq2_xxs": Layout(256, 66, 53.5),
    "iq2_xs": Layout(256, 74, 55.8),
    "iq2_s": Layout(256, 82, 56.4),
    "iq1_s": Layout(256, 50, 7.19),
    "iq1_m": Layout(256, 56, 7.2),
    "mxfp4": Layout(32, 17, 2.92),
    "nvfp4": Layout(64, 36, 2.93),
    "f8_e4m3": Layout(8, 8, 0.999),
}


def e4m3(values: np.ndarray) -> np.ndarray:
    """The top byte of an f16 of 2^-8 of the value is nearly there."""
    halves = (np.clip(values, -448, 448) / 256).astype(np.float16).view(np.uint16)
    return (halves >> 15 << 7 | (halves & 0x7FFF) + 64 >> 7).astype(np.uint8)


def random_blocks(
    name: str, count: int, deviation: float, random: np.random.Generator
) -> np.ndarray:
    """A row of bytes for each block. Its weights have a mean near 0 and about that deviation."""
    layout = LAYOUTS[name]
    if name == "f8_e4m3":
        return e4m3(random.normal(0, deviation, (count, layout.size)))
    blocks = random.integers(0, 256, (count, layout.size), np.uint8)
    # Codes that are not symmetric about zero need scales of both signs.
    scales = random.choice([-1.0, 1.0], (count, 1)) * deviation / layout.deviation
    if name == "mxfp4":
        blocks[:, 0] = 127 + round(math.log2(deviation / layout.deviation))
    elif name == "nvfp4":
        blocks[:, :4] = np.maximum(e4m3(abs(scales)), 1)
    elif name == "iq1_m":
        nibbles = scales.astype(np.float16).view(np.uint16) >> np.arange(0, 16, 4) & 15
        blocks[:, 49::2] = blocks[:, 49::2] & 15 | nibbles << 4
    else:
        halves = scales * ([1, layout.mean_code] if layout.mean_code else [1])
        fields = halves.astype(np.float16).view(np.uint8)
        blocks[:, layout.place : layout.place + fields.shape[1]] = fields
    return blocks
