"""Cases for against_torch.py with shapes drawn from a seed, so that no rule is made for one."""

import functools
import math
import random

from torch.nn.attention import SDPBackend
from torch_cases import BF16, F16, F32, Case, add, attention, gemm_case, shaped, silu, softmax


def side(draws, low, high, multiple=1):
    """Each doubling is as likely as any other."""
    return multiple * round(math.exp(draws.uniform(math.log(low), math.log(high))) / multiple)


def products(draws):
    for _ in range(100):
        shape = side(draws, 16, 8192), side(draws, 512, 16384, 8), side(draws, 512, 16384, 8)
        yield gemm_case("drawn gemm", draws.choice((F16, BF16)), shape, of_peer=0.85)
    for _ in range(8):
        shape = [side(draws, 2048, 8192, 8) for _ in "mnk"]
        yield gemm_case("drawn mma gemm", F16, shape, of_peer=0.6, tier="mma")
    for _ in range(8):
        shape, transposes = [side(draws, 500, 4000) | 1 for _ in "mnk"], draws.choice(("NN", "NT"))
        yield gemm_case("drawn portable gemm", F32, shape, transposes, of_peer=0.9, tier="portable")


def attention_case(title, shape, targets, **options):
    name = "drawn {} {}/{}x{}x{}x{}".format(title, *shape)
    return Case(name, functools.partial(attention, *shape, **options), **targets)


def attentions(draws):
    for _ in range(10):
        kv_heads, size = draws.choice((2, 4, 8, 16)), draws.choice((64, 128, 128, 256))
        heads, keys = kv_heads * draws.choice((1, 2, 4, 8)), side(draws, 16000, 130000)
        shape = heads, kv_heads, side(draws, 1, 8), keys, size
        yield attention_case("long cache", shape, {"of_peer": 1.0, "of_copy": 0.8})
    for _ in range(10):
        heads, length = side(draws, 12, 128), side(draws, 190, 4100) | 1
        shape = heads, heads, length, length, draws.choice((40, 64, 72, 80, 96, 104, 160))
        yield attention_case("unmasked", shape, {"of_peer": 1.0})
    for size in 64, 64, 96, 128, 128, 128, 256:
        heads, length = 8 * draws.randint(2, 6), side(draws, 1000, 8192)
        shape, targets = (heads, heads, length, length, size), {"of_peer": 0.9, "tier": "mma"}
        yield attention_case(
            "mma causal", shape, targets, causal=True, backend=SDPBackend.FLASH_ATTENTION
        )


def odd_rows(draws):
    for dtype in 4 * (F32, F16):
        shape = side(draws, 5000, 200000), side(draws, 30, 1500) | 1
        yield shaped("drawn softmax", softmax, dtype, shape, of_peer=1.0)
    for dtype in 2 * (F32, F16):
        for make in add, silu:
            shape = side(draws, 500, 5000) | 1, side(draws, 500, 5000) | 1
            yield shaped("drawn elementwise", make, dtype, shape, of_peer=1.0)


def drawn_cases(seed):
    for family in products, attentions, odd_rows:
        yield from family(random.Random(seed))
