/* The decoders of the formats that have a code for each weight. */
#pragma once

#include "backend/blocks.h"

/* With minimums, the f16 weight of code 0 follows the scale. */
DECODER void decode_one_scale(const struct weight_format *format, float *values,
                              const uint8_t *block)
{
    const uint8_t *scale = block + format->scale_offset;
    decode_group(
        format, values, block, 0,
        (struct scaling){load_f16(scale), format->has_minimums ? -load_f16(scale + 2) : 0});
}

/* The block begins with its scaling, as it is. */
DECODER void decode_wide(const struct weight_format *format, float *values, const uint8_t *block)
{
    struct scaling scaling;
    memcpy(&scaling, block, sizeof scaling);
    decode_group(format, values, block, 0, scaling);
}

/* For codes of which each byte holds neighbours. */
DECODER void decode_in_order(const struct weight_format *format, float *restrict values,
                             const uint8_t *restrict block)
{
    const float scale = load_f16(block);
    for (ptrdiff_t i = 0; i < format->block_length; i++)
        values[i] = scale * (float)level_of(format, load_item(format->low, block, i));
}

DECODER int factor_bits(const struct weight_format *format)
{
    return (int)(format->factors.low.bits + format->factors.high.bits);
}

DECODER struct scaling factor_scaling(const struct weight_format *format, const uint8_t *block,
                                      ptrdiff_t group)
{
    const int bits = load_item(format->factors.low, block, group) |
                     load_item(format->factors.high, block, group) << format->factors.low.bits;
    const int factor =
        factor_bits(format) == 8 ? (int8_t)bits : bits - (1 << factor_bits(format)) / 2;
    return (struct scaling){load_f16(block + format->scale_offset) * (float)factor, 0};
}

DECODER void decode_factors(const struct weight_format *format, float *restrict values,
                            const uint8_t *restrict block)
{
    EACH_GROUP
    for (ptrdiff_t group = 0; group < format->block_length / format->group_length; group++)
        decode_group(format, values, block, group, factor_scaling(format, block, group));
}

/* Each group has a byte, with a factor of the unit for scales and one of that for minimums. */
DECODER struct scaling q2_k_scaling(const struct weight_format *format, const uint8_t *block,
                                    ptrdiff_t group)
{
    const uint8_t *units = block + format->scale_offset;
    return (struct scaling){load_f16(units) * (float)(block[group] & 15),
                            load_f16(units + 2) * (float)(block[group] >> 4)};
}

DECODER void decode_q2_k(const struct weight_format *format, float *restrict values,
                         const uint8_t *restrict block)
{
    EACH_GROUP
    for (ptrdiff_t group = 0; group < 16; group++)
        decode_group(format, values, block, group, q2_k_scaling(format, block, group));
}

/* The block begins with an f16 unit for scales (`which` = 0) and one for minimums (1). Then 12
 * bytes hold a 6-bit factor of each for 8 groups. The last four have their top bits in the bytes
 * of the first four. */
DECODER float six_bit_factor(const uint8_t *block, ptrdiff_t which, ptrdiff_t group)
{
    const int own = block[4 + 4 * which + group % 4];
    const int factor = group < 4 ? own & 63 : (block[8 + group] >> 4 * which & 15) | own >> 6 << 4;
    return load_f16(block + 2 * which) * (float)factor;
}

DECODER struct scaling six_bit_scaling(const uint8_t *block, ptrdiff_t group)
{
    return (struct scaling){six_bit_factor(block, 0, group), six_bit_factor(block, 1, group)};
}

DECODER void decode_eight_groups(const struct weight_format *format, float *values,
                                 const uint8_t *block)
{
    EACH_GROUP
    for (ptrdiff_t group = 0; group < 8; group++)
        decode_group(format, values, block, group, six_bit_scaling(block, group));
}

/* The first byte is an exponent. The levels are doubled, so this is 2^(exponent - 128). */
DECODER struct scaling mxfp4_scaling(const uint8_t *block)
{
    const uint32_t exponent = block[0];
    return (struct scaling){
        f32_from_bits(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23), 0};
}

DECODER void decode_mxfp4(const struct weight_format *format, float *values, const uint8_t *block)
{
    decode_group(format, values, block, 0, mxfp4_scaling(block));
}

/* The low 7 bits as an e4m3 float, taking the NaN for the next number. */
DECODER float e4m3_size(uint32_t bits)
{
    bits &= 0x7f;
    return bits < 8 ? (float)bits * 0x1p-9f : f32_from_bits((bits << 20) + (120U << 23));
}

/* Each group has a byte. As in ggml, its sign is ignored and the positive NaN is 0. */
DECODER struct scaling nvfp4_scaling(const uint8_t *block, ptrdiff_t group)
{
    return (struct scaling){block[group] == 0x7f ? 0 : e4m3_size(block[group]) / 2, 0};
}

DECODER void decode_nvfp4(const struct weight_format *format, float *values, const uint8_t *block)
{
    EACH_GROUP
    for (ptrdiff_t group = 0; group < 4; group++)
        decode_group(format, values, block, group, nvfp4_scaling(block, group));
}

DECODER void decode_f8_e4m3(const struct weight_format *format, float *restrict values,
                            const uint8_t *restrict block)
{
    for (int i = 0; i < format->block_length; i++) {
        const float size = (block[i] & 0x7f) == 0x7f ? NAN : e4m3_size(block[i]);
        values[i] = f32_from_bits(f32_bits(size) | (uint32_t)(block[i] >> 7) << 31);
    }
}

/* The bytes of tq1_0 are fractions of 256, whose digits in base 3 are the codes. The first digits
 * of a stretch of bytes are neighbouring weights, then the second ones, and so on. */
static const struct ternary_stretch {
    int offset, bytes, digits, first_weight;
} tq1_0_stretches[3] = {{0, 32, 5, 0}, {32, 16, 5, 160}, {48, 4, 4, 240}};

DECODER void decode_tq1_0(const struct weight_format *format, float *restrict values,
                          const uint8_t *restrict block)
{
    const float scale = load_f16(block + format->scale_offset);
    for (const struct ternary_stretch *at = tq1_0_stretches; at < tq1_0_stretches + 3; at++)
        for (int digit = 0, power = 1; digit < at->digits; digit++, power *= 3)
            for (int i = 0; i < at->bytes; i++)
                *values++ = scale * (float)(((block[at->offset + i] * power & 255) * 3 >> 8) - 1);
}
