/* f16 and bf16 as bit patterns. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float f16_to_f32(uint16_t half)
{
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude < 0x400)
        return f32_from_bits(sign | f32_bits((float)magnitude * 0x1p-24f));
    const uint32_t rebias = magnitude >= 0x7c00 ? 224 : 112;
    return f32_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

static inline uint16_t f32_to_f16(float value)
{
    const uint32_t sign = f32_bits(value) >> 16 & 0x8000, magnitude = f32_bits(value) & 0x7fffffff;
    if (magnitude >= 0x47800000)
        return (uint16_t)(sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00));
    /* Beside 0.5, the last place of an f32 is that of a subnormal f16. */
    if (magnitude < 0x38800000)
        return (uint16_t)(sign | (f32_bits(f32_from_bits(magnitude) + 0.5f) & 0x7ff));
    return (uint16_t)(sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

static inline float bf16_to_f32(uint16_t half)
{
    return f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t f32_to_bf16(float value)
{
    const uint32_t bits = f32_bits(value);
    const uint32_t rounded = isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    return (uint16_t)(rounded >> 16);
}
