/* The weight formats: ggml's block layouts, byte for byte. Each has a number in clatch_dtype, a row
 * here with its decoder and encoder, and a decoder for kernels in kernels/formats/NAME.cl. */
#pragma once

#include "backend/blocks.h"

#include <clatch/tensor.h>

/* X(type, name, block length, block bytes, decoder, encoder, the rest of a weight_format) */
/* clang-format off */
#define WEIGHT_FORMATS(X)                                                                          \
    X(CLATCH_Q4_0, "q4_0", 32, 18, decode_one_scale, encode_one_scale, .codebook.zero_code = 8,    \
      .low = {2, 4, 16}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q4_1, "q4_1", 32, 20, decode_q4_1, encode_q4_1, .has_minimums = true,                 \
      .low = {4, 4, 16}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q5_0, "q5_0", 32, 22, decode_one_scale, encode_one_scale, .codebook.zero_code = 16,   \
      .low = {6, 4, 16}, .high = {2, 1, 1}, .group_length = 32, .unit = {16, 8, 16})               \
    X(CLATCH_Q8_0, "q8_0", 32, 34, decode_one_scale, encode_one_scale, .codebook.zero_code = 128,  \
      .codebook.is_signed = true, .low = {2, 8, 32}, .group_length = 32, .unit = {16, 8, 16})      \
    X(CLATCH_Q4_K, "q4_K", 256, 144, decode_eight_groups, encode_eight_groups, .has_minimums = true,\
      .low = {16, 4, 32}, .group_length = 32, .unit = {32, 16, 32})                                \
    X(CLATCH_Q5_K, "q5_K", 256, 176, decode_eight_groups, encode_eight_groups, .has_minimums = true,\
      .low = {48, 4, 32}, .high = {16, 1, 32}, .group_length = 32, .unit = {32, 16, 32})           \
    X(CLATCH_Q6_K, "q6_K", 256, 210, decode_q6_k, encode_q6_k, .codebook.zero_code = 32,           \
      .low = {0, 4, 64}, .high = {128, 2, 32}, .group_length = 16, .unit = {32, 8, 32})
/* clang-format on */

#define MAX_BLOCK_LENGTH 256

/* NULL for a type that is not quantised. */
const struct weight_format *weight_format_of(clatch_dtype dtype);

/* `count` values are a whole number of blocks. The encoder rounds to the nearest level of a scaling
 * that spans each group, and does not search for a better one. */
void decode_weights(clatch_dtype dtype, float *values, const void *blocks, int64_t count);
void encode_weights(clatch_dtype dtype, void *blocks, const float *values, int64_t count);

/* The block begins with an f16 scale. */
DECODER void decode_one_scale(const struct weight_format *format, float *values,
                              const uint8_t *block)
{
    decode_group(format, values, block, 0, (struct scaling){load_f16(block), 0});
}

static inline void encode_one_scale(const struct weight_format *format, uint8_t *block,
                                    const float *values)
{
    const float scale = store_f16(block, fit_group(format, values, 0).scale);
    encode_group(format, block, values, 0, (struct scaling){scale, 0});
}

/* The block begins with an f16 scale, and the f16 weight of code 0. */
DECODER void decode_q4_1(const struct weight_format *format, float *values, const uint8_t *block)
{
    decode_group(format, values, block, 0, (struct scaling){load_f16(block), -load_f16(block + 2)});
}

static inline void encode_q4_1(const struct weight_format *format, uint8_t *block,
                               const float *values)
{
    const struct scaling fit = fit_group(format, values, 0);
    const float scale = store_f16(block, fit.scale), least = store_f16(block + 2, -fit.minimum);
    encode_group(format, block, values, 0, (struct scaling){scale, -least});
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

static inline void encode_eight_groups(const struct weight_format *format, uint8_t *block,
                                       const float *values)
{
    float wanted[2][8];
    for (ptrdiff_t group = 0; group < 8; group++) {
        const struct scaling fit = fit_group(format, values, group);
        wanted[0][group] = fit.scale;
        wanted[1][group] = fit.minimum;
    }
    for (ptrdiff_t which = 0; which < 2; which++) {
        const float unit = store_unit(block + 2 * which, wanted[which], 8, 63);
        for (ptrdiff_t group = 0; group < 4; group++) {
            const int first = nearest_steps(wanted[which][group], unit, 0, 63);
            const int last = nearest_steps(wanted[which][group + 4], unit, 0, 63);
            block[4 + 4 * which + group] = (uint8_t)(first | last >> 4 << 6);
            block[12 + group] |= (last & 15) << 4 * which;
        }
    }
    for (ptrdiff_t group = 0; group < 8; group++)
        encode_group(format, block, values, group, six_bit_scaling(block, group));
}

/* After the codes come a signed byte for each of 16 groups, and their f16 unit. */
enum {
    Q6_K_FACTORS = 192,
    Q6_K_UNIT = 208,
};

DECODER void decode_q6_k(const struct weight_format *format, float *values, const uint8_t *block)
{
    const float unit = load_f16(block + Q6_K_UNIT);
    EACH_GROUP
    for (ptrdiff_t group = 0; group < 16; group++)
        decode_group(format, values, block, group,
                     (struct scaling){unit * (float)(int8_t)block[Q6_K_FACTORS + group], 0});
}

static inline void encode_q6_k(const struct weight_format *format, uint8_t *block,
                               const float *values)
{
    float wanted[16];
    for (ptrdiff_t group = 0; group < 16; group++)
        wanted[group] = fit_group(format, values, group).scale;
    const float unit = store_unit(block + Q6_K_UNIT, wanted, 16, 127);
    for (ptrdiff_t group = 0; group < 16; group++) {
        const int factor = nearest_steps(wanted[group], unit, 128, 255) - 128;
        block[Q6_K_FACTORS + group] = (uint8_t)factor;
        encode_group(format, block, values, group, (struct scaling){unit * (float)factor, 0});
    }
}
