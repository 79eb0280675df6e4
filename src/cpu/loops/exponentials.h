/* exp, log and the functions that are made of them, on f32. They have no branches that a compiler
 * cannot turn into selections, so loops of them vectorise. The polynomials are minimax fits. */
#pragma once

#include "base/formulas.h"
#include "base/half.h"
#include "base/numbers.h"
#include "cpu/loops/doubles.h"

#include <float.h>
#include <math.h>

/* Adding this rounds to a whole number, and leaves it in the low bits. */
#define ROUNDER 0x1.8p23f
/* In two parts, the first so short that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f

/* NaN passes through both. */
INLINE float at_least(float x, float least)
{
    return x < least ? least : x;
}

INLINE float at_most(float x, float most)
{
    return x > most ? most : x;
}

INLINE float power_of_two(uint32_t exponent)
{
    return f32_from_bits((exponent + 127) << 23);
}

/* e^x = 2^exponent * (1 + excess). The exponent wraps if it is negative. */
INLINE float exp_excess(float x, uint32_t *exponent)
{
    static const float series[] = {0.5f, 0.16666543f, 0.04166642f, 0.008366561f, 0.001393929f};
    const float shifted = x * (float)LOG2_E + ROUNDER, n = shifted - ROUNDER;
    const float r = x - n * LN2_HIGH - n * LN2_LOW;
    *exponent = f32_bits(shifted) - f32_bits(ROUNDER);
    return r + r * r * POLYNOMIAL(r, series);
}

INLINE float simd_exp(float x)
{
    uint32_t exponent;
    /* Beyond these the result is 0 or infinity anyway. */
    const float excess = exp_excess(at_most(at_least(x, -104), 89), &exponent);
    /* In two factors, since the power may be outside the normal range itself. */
    const uint32_t half = (int32_t)exponent >> 1;
    return (1 + excess) * power_of_two(half) * power_of_two(exponent - half);
}

/* For x <= 0. Results below the normal range, which are slow on some processors, become 0. */
INLINE float simd_exp_of_negative(float x)
{
    uint32_t exponent;
    const float excess = exp_excess(x, &exponent), power = power_of_two(exponent);
    return x < -87.33f ? 0 : power + power * excess;
}

/* (e^x - 1) / 2, which overflows no sooner than sinh does. */
INLINE float half_expm1(float x)
{
    uint32_t exponent;
    const float excess = exp_excess(at_most(at_least(x, -30), 89.5f), &exponent);
    const float quarter = power_of_two(exponent - 2);
    return 2 * (quarter * excess + (quarter - 0.25f));
}

/* Keeps the sign of zero and the last bits of subnormals, for a function that is x near 0. */
INLINE float unless_tiny(float x, float value)
{
    return fabsf(x) < 0x1p-25f ? x : value;
}

INLINE float simd_expm1(float x)
{
    return unless_tiny(x, 2 * half_expm1(x));
}

INLINE float simd_sinh(float x)
{
    const float half = half_expm1(fabsf(x)), bounded = at_most(half, 0x1p30f);
    return unless_tiny(x, copysignf(half + bounded / (2 * bounded + 1), x));
}

INLINE float simd_cosh(float x)
{
    const float half = half_expm1(fabsf(x)) + 0.5f;
    return half + 0.25f / half;
}

INLINE float simd_tanh(float x)
{
    uint32_t exponent;
    const float excess = exp_excess(at_most(2 * fabsf(x), 20), &exponent);
    const float power = power_of_two(exponent), less_one = power * excess + (power - 1);
    return copysignf(less_one / (less_one + 2), x);
}

INLINE float simd_erf(float x)
{
    static const float near_zero[] = {0.12837917f,  -0.3761263f,     0.11283618f,  -0.026855126f,
                                      0.005190734f, -0.00080307614f, 7.920368e-05f};
    static const float log_of_rest[] = {-1.8496058f,  -2.638945f,  -0.8433673f,
                                        -0.04056361f, 0.00845988f, -0.00092713436f};
    const float size = at_most(fabsf(x), 4), square = size * size, beyond = size - 1;
    const float near = size + size * POLYNOMIAL(square, near_zero);
    const float far = 1 - simd_exp_of_negative(POLYNOMIAL(beyond, log_of_rest));
    return copysignf(size < 1 ? near : far, x);
}

/* Only GELU uses this. The rounding of x * x costs no more than that of its argument already has.
 */
INLINE float simd_erfc(float x)
{
    static const float series[] = {ERFC_SERIES};
    const float t = 2.5f / (2.5f + fabsf(x)), centred = t - 0.5f;
    const float tail = simd_exp_of_negative(-x * x) * (t * POLYNOMIAL(centred, series));
    return x < 0 ? 2 - tail : tail;
}

/* A positive x = 2^exponent * (1 + excess), where 1 + excess is within a factor sqrt(2) of 1. */
INLINE float log_excess(float x, int32_t *exponent)
{
    const bool subnormal = x < FLT_MIN;
    const uint32_t least = f32_bits((float)SQRT_HALF);
    const uint32_t above = f32_bits(x * (subnormal ? 0x1p23f : 1)) - least;
    *exponent = ((int32_t)above >> 23) - (subnormal ? 23 : 0);
    return f32_from_bits((above & 0x7fffff) + least) - 1;
}

/* log(1 + excess) - excess */
INLINE float log_curve(float excess)
{
    static const float series[] = {-0.49999988f, 0.33333322f, -0.25001547f,
                                   0.20002466f,  -0.1661075f, 0.14170781f,
                                   -0.13215962f, 0.12971582f, -0.07775876f};
    return excess * excess * POLYNOMIAL(excess, series);
}

/* `value`, unless x is one of the special cases of a logarithm. */
INLINE float log_or_special(float x, float value)
{
    const float special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return f32_bits(x) - 1 < f32_bits(FLT_MAX) ? value : special;
}

INLINE float log_of_parts(float excess, float exponent)
{
    return exponent * LN2_HIGH + (excess + (log_curve(excess) + exponent * LN2_LOW));
}

INLINE float simd_log(float x)
{
    int32_t exponent;
    const float excess = log_excess(x, &exponent);
    return log_or_special(x, log_of_parts(excess, (float)exponent));
}

INLINE float simd_log2(float x)
{
    int32_t exponent;
    const float excess = log_excess(x, &exponent);
    return log_or_special(x, (excess + log_curve(excess)) * (float)LOG2_E + (float)exponent);
}

/* Finished in f64, so that powers of ten give whole numbers. */
INLINE float simd_log10(float x)
{
    int32_t exponent;
    const float excess = log_excess(x, &exponent);
    return log_or_special(x, (float)((exponent * LN_2 + excess + log_curve(excess)) * LOG10_E));
}

INLINE float simd_log1p(float x)
{
    int32_t exponent;
    const float sum = 1 + x, excess = log_excess(sum, &exponent);
    const float lost = sum < 0x1p24f ? (x - (sum - 1)) * power_of_two(-exponent) : 0;
    return unless_tiny(x, log_or_special(sum, log_of_parts(excess + lost, (float)exponent)));
}

/* log(x + root) from `less_one`, which is that sum less 1. A huge x equals its root. */
INLINE float log_with_root(float x, float less_one)
{
    const bool huge = x > 0x1p26f;
    return simd_log1p(huge ? x : less_one) + (huge ? (float)LN_2 : 0);
}

INLINE float simd_asinh(float x)
{
    const float size = fabsf(x), square = x * x;
    return copysignf(log_with_root(size, size + square / (1 + sqrtf(1 + square))), x);
}

INLINE float simd_acosh(float x)
{
    const float above = x < 1 ? NAN : x - 1;
    return log_with_root(x, above + sqrtf(above * (above + 2)));
}

INLINE float simd_atanh(float x)
{
    return copysignf(0.5f * simd_log1p(2 * fabsf(x) / (1 - fabsf(x))), x);
}

/* 2^(y log2(x)) for x >= 0. In f64, since the power magnifies the error of the logarithm. */
INLINE float positive_power(float x, float y)
{
    static const double log_series[] = {2.8853900817901694, 0.9617966732469136, 0.5770836019737297,
                                        0.4116717447163922, 0.3407475090954131};
    static const double exp_series[] = {1,
                                        0.6931472062883385,
                                        0.24022651338521855,
                                        0.055503277408024285,
                                        0.009618004733324125,
                                        0.001340028390856162,
                                        0.00015476075553209225};
    int32_t exponent;
    const double excess = log_excess(x, &exponent), ratio = excess / (2 + excess),
                 square = ratio * ratio;
    const double product =
        y * (log_or_special(x, (float)exponent) + ratio * POLYNOMIAL(square, log_series));
    const double power = within(product, 200), whole = nearest_whole(power);
    return (float)(POLYNOMIAL(power - whole, exp_series) * power_of_two_f64(whole));
}

/* A choice that compilers cannot turn back into a branch, which would stop a long loop vectorising.
 */
INLINE float choose(bool first, float a, float b)
{
    const uint32_t mask = -(uint32_t)first;
    return f32_from_bits((f32_bits(a) & mask) | (f32_bits(b) & ~mask));
}

INLINE float simd_pow(float x, float y)
{
    /* Larger powers are all even. */
    const float small = choose(fabsf(y) < 0x1p24f, y, 0);
    const int32_t whole = (int32_t)small;
    const bool fractional = (float)whole != small;
    const bool one = (y == 0) | (x == 1) | ((x == -1) & (fabsf(y) == INFINITY));
    const float size = choose(one, 1, positive_power(fabsf(x), y));
    const uint32_t sign = f32_bits(x) & (uint32_t)(whole & !fractional) << 31;
    return choose(fractional & (x < 0) & (x > -INFINITY), NAN,
                  f32_from_bits(f32_bits(size) | sign));
}
