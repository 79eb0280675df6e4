/* Elementary functions of f32, in a form that compilers vectorise. */
#ifndef CLATCH_CPU_LOOPS_FUNCTIONS_H
#define CLATCH_CPU_LOOPS_FUNCTIONS_H

#include "base/half.h"
#include "cpu/loops/vector.h"

/* exp within 2 units in the last place, in a form that compilers vectorise: e^x = 2^n e^r. */
INLINE float simd_exp(float x)
{
    /* Beyond these the result is 0 or infinity anyway. NaN passes through. */
    x = x < -104.0f ? -104.0f : x;
    x = x > 89.0f ? 89.0f : x;
    /* Adding this rounds to a whole number, and leaves it in the low bits. */
    const float rounder = 0x1.8p23f;
    const float shifted = x * 0x1.715476p0f + rounder, n = shifted - rounder;
    /* ln 2 in two parts, the first so short that its product with n is exact. */
    const float r = x - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
    const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    const float series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)));
    /* 2^n as two factors, since it may be outside the normal range itself. */
    const uint32_t exponents = f32_bits(shifted) - f32_bits(rounder) + 2 * 127;
    const uint32_t first = exponents / 2, second = exponents - first;
    return series * f32_from_bits(first << 23) * f32_from_bits(second << 23);
}

#endif
