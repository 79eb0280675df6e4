/* Trigonometry and remainders on f32, in the manner of exponentials.h. */
#pragma once

#include "cpu/loops/exponentials.h"

/* sin, cos and tan need this of their argument, and fmod needs the other. */
INLINE bool is_small_angle(float x)
{
    return fabsf(x) < 0x1p17f;
}

INLINE bool has_small_quotient(float x, float y)
{
    return (fabsf(x) < fabsf(y) * 0x1p28f) & (fabsf(y) < INFINITY);
}

/* x = quadrant * pi / 2 + the result. */
INLINE float reduce_angle(float x, uint32_t *quadrant)
{
    /* The first part of pi / 2 is so short that its product is exact. */
    const double high = 0x1.921fb544p0, low = 0x1.0b4611a626331p-34;
    const float shifted = x * (float)(2 / PI) + ROUNDER;
    const double n = shifted - ROUNDER;
    *quadrant = f32_bits(shifted);
    return (float)(x - n * high - n * low);
}

/* sin(quadrant * pi / 2 + r) */
INLINE float sine_in_quadrant(float r, uint32_t quadrant)
{
    static const float odd[] = {-0.16666654f, 0.008332098f, -0.00019506023f};
    static const float even[] = {1, -0.5f, 0.041666646f, -0.0013887291f, 2.4428646e-05f};
    const float square = r * r;
    const float sine = r + r * square * POLYNOMIAL(square, odd), cosine = POLYNOMIAL(square, even);
    return f32_from_bits(f32_bits(quadrant & 1 ? cosine : sine) ^ (quadrant & 2) << 30);
}

INLINE float simd_sin(float x)
{
    uint32_t quadrant;
    const float r = reduce_angle(x, &quadrant);
    return unless_tiny(x, sine_in_quadrant(r, quadrant));
}

INLINE float simd_cos(float x)
{
    uint32_t quadrant;
    const float r = reduce_angle(x, &quadrant);
    return sine_in_quadrant(r, quadrant + 1);
}

INLINE float simd_tan(float x)
{
    return simd_sin(x) / simd_cos(x);
}

/* asin(|x|) up to 1/2, and beyond that acos(|x|) / 2. */
INLINE float folded_asin(float x)
{
    static const float series[] = {0.16666754f, 0.07495252f, 0.04547604f, 0.024152093f,
                                   0.042211797f};
    const bool near = fabsf(x) <= 0.5f;
    const float square = near ? x * x : 0.5f - 0.5f * fabsf(x);
    const float root = near ? fabsf(x) : sqrtf(square);
    return root + root * square * POLYNOMIAL(square, series);
}

INLINE float simd_asin(float x)
{
    const float angle = folded_asin(x);
    return copysignf(fabsf(x) <= 0.5f ? angle : (float)(PI / 2) - 2 * angle, x);
}

INLINE float simd_acos(float x)
{
    const float angle = copysignf(folded_asin(x), x);
    return fabsf(x) <= 0.5f ? (float)(PI / 2) - angle : (x < 0 ? (float)PI : 0) + 2 * angle;
}

/* The angle of a point in the first quadrant, given the smaller of x and y over the larger. */
INLINE float first_quadrant_angle(float ratio, bool steep)
{
    static const float series[] = {-0.33333167f, 0.19994147f, -0.14214285f,  0.10679223f,
                                   -0.07581154f, 0.04356009f, -0.016585084f, 0.002975537f};
    const float square = ratio * ratio, angle = ratio + ratio * square * POLYNOMIAL(square, series);
    return steep ? (float)(PI / 2) - angle : angle;
}

INLINE float simd_atan(float x)
{
    const bool steep = fabsf(x) > 1;
    return copysignf(first_quadrant_angle(steep ? 1 / fabsf(x) : fabsf(x), steep), x);
}

INLINE float simd_atan2(float y, float x)
{
    const float up = fabsf(y), along = fabsf(x);
    const bool steep = up > along;
    const float ratio = (steep ? along : up) / (steep ? up : along);
    const float angle =
        up == along ? (up == 0 ? 0 : (float)(PI / 4)) : first_quadrant_angle(ratio, steep);
    return copysignf((int32_t)f32_bits(x) < 0 ? (float)PI - angle : angle, y);
}

INLINE float simd_hypot(float x, float y)
{
    const float length = (float)sqrt((double)x * x + (double)y * y);
    return ((fabsf(x) == INFINITY) | (fabsf(y) == INFINITY)) ? INFINITY : length;
}

/* Exact, since f64 holds the product of a small quotient and y. */
INLINE float simd_fmod(float x, float y)
{
    const bool small = has_small_quotient(x, y);
    const int32_t quotient = (int32_t)((double)(small ? x : 0) / (small ? y : 1));
    return copysignf((float)(x - (double)quotient * y), x);
}
