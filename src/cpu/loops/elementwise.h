/* Loops that treat each element alone. */
#ifndef CLATCH_CPU_LOOPS_ELEMENTWISE_H
#define CLATCH_CPU_LOOPS_ELEMENTWISE_H

#include "base/formulas.h"
#include "base/half.h"
#include "cpu/loops/vector.h"

#include <clatch/ops.h>

#include <tgmath.h>

/* exp within 2 units in the last place, in a form that compilers vectorise: e^x = 2^n e^r. */
static inline float inline_exp(float x)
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

#undef exp
#define exp inline_exp
#define K(literal) literal##f
#define rsqrt(a) (1 / sqrt(a))
#define NEXT_AFTER nextafterf

/* clang-format off */
#define OP_CASE(enumerator, number, name, arity, kind, formula, integer_formula) \
    case enumerator:                                      \
        _Pragma("omp simd")                               \
        for (int64_t i = 0; i < count; i++) {             \
            const float a = left[i], b = right[i], c = a; \
            (void)b, (void)c;                                      \
            out[i] = (formula);                           \
        }                                                 \
        break;
/* clang-format on */

static inline void elementwise(clatch_op op, float *out, const float *left, const float *right,
                               int64_t count)
{
    switch (op) {
        CLATCH_OP_LIST(OP_CASE)
    case CLATCH_OP_NONE:
        break;
    }
}

static inline void scale(float *out, const float *x, float factor, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        out[i] = x[i] * factor;
}

static inline void add_scaled(float *out, const float *x, float factor, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        out[i] += x[i] * factor;
}

static inline void exponentiate(float *x, float shift, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        x[i] = inline_exp(x[i] - shift);
}

#endif
