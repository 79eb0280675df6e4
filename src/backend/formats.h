/* The weight formats: ggml's block layouts, and two more. Each has a number in clatch_dtype, a row
 * here with its decoder and encoder, and a decoder for kernels in kernels/formats/NAME.cl. */
#pragma once

#include "backend/decoders.h"
#include "backend/encoders.h"
#include "backend/grids.h"

#include <clatch/tensor.h>

/* The values of kvalues_iq4nl in ggml 1.0, and twice those of the OCP's e2m1 floats. */
static const int8_t iq4_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                    1,    13,   25,  38,  53,  69,  89,  113};
static const int8_t fp4_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
static const int8_t sign_levels[] = {-1, 1};

/* X(type, name, block length, block bytes, decoder, encoder, the rest of a weight_format) */
/* clang-format off */
#define WEIGHT_FORMATS(X)                                                                          \
    X(CLATCH_Q4_0, "q4_0", 32, 18, decode_one_scale, encode_like_ggml, .codebook.zero_code = 8,    \
      .low = {2, 4, 16}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q4_1, "q4_1", 32, 20, decode_one_scale, encode_like_ggml, .has_minimums = true,       \
      .low = {4, 4, 16}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q5_0, "q5_0", 32, 22, decode_one_scale, encode_like_ggml, .codebook.zero_code = 16,   \
      .low = {6, 4, 16}, .high = {2, 1, 1}, .group_length = 32, .unit = {16, 8, 16})               \
    X(CLATCH_Q5_1, "q5_1", 32, 24, decode_one_scale, encode_like_ggml, .has_minimums = true,       \
      .low = {8, 4, 16}, .high = {4, 1, 1}, .group_length = 32, .unit = {16, 8, 16})               \
    X(CLATCH_Q8_0, "q8_0", 32, 34, decode_one_scale, encode_like_ggml, .codebook = {128, true, NULL}, \
      .low = {2, 8, 32}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q1_0, "q1_0", 128, 18, decode_in_order, encode_one_scale,                             \
      .codebook = {2, .levels = sign_levels}, .low = {2, 1, 1}, .group_length = 128,               \
      .unit = {32, 32, 32})                                                                        \
    X(CLATCH_Q2_0, "q2_0", 64, 18, decode_in_order, encode_one_scale, .codebook.zero_code = 1,     \
      .low = {2, 2, 1}, .group_length = 64, .unit = {32, 32, 32})                                  \
    X(CLATCH_TQ1_0, "tq1_0", 256, 54, decode_tq1_0, encode_tq1_0, .codebook.zero_code = 1,         \
      .low.bits = 2, .scale_offset = 52, .group_length = 256, .unit = {32, 32, 32})                \
    X(CLATCH_TQ2_0, "tq2_0", 256, 66, decode_one_scale, encode_one_scale, .codebook.zero_code = 1, \
      .low = {0, 2, 32}, .scale_offset = 64, .group_length = 256, .unit = {32, 8, 32})             \
    X(CLATCH_Q2_K, "q2_K", 256, 84, decode_q2_k, encode_q2_k, .has_minimums = true,                \
      .low = {16, 2, 32}, .scale_offset = 80, .group_length = 16, .unit = {32, 16, 32})            \
    X(CLATCH_Q3_K, "q3_K", 256, 110, decode_factors, encode_factors, .codebook.zero_code = 4,      \
      .low = {32, 2, 32}, .high = {0, 1, 32}, .factors = {{96, 4, 8}, {104, 2, 4}},                \
      .scale_offset = 108, .group_length = 16, .unit = {32, 8, 32})                                \
    X(CLATCH_Q4_K, "q4_K", 256, 144, decode_eight_groups, encode_eight_groups,                     \
      .has_minimums = true, .low = {16, 4, 32}, .group_length = 32, .unit = {32, 16, 32})          \
    X(CLATCH_Q5_K, "q5_K", 256, 176, decode_eight_groups, encode_eight_groups,                     \
      .has_minimums = true, .low = {48, 4, 32}, .high = {16, 1, 32}, .group_length = 32,           \
      .unit = {32, 16, 32})                                                                        \
    X(CLATCH_Q6_K, "q6_K", 256, 210, decode_factors, encode_factors, .codebook.zero_code = 32,     \
      .low = {0, 4, 64}, .high = {128, 2, 32}, .factors.low = {192, 8, 16}, .scale_offset = 208,   \
      .group_length = 16, .unit = {32, 8, 32})                                                     \
    X(CLATCH_IQ4_NL, "iq4_nl", 32, 18, decode_one_scale, encode_like_ggml,                         \
      .codebook = {128, .levels = iq4_levels}, .low = {2, 4, 16}, .group_length = 32,              \
      .unit = {16, 8, 16})                                                                         \
    X(CLATCH_IQ4_XS, "iq4_xs", 256, 136, decode_factors, encode_factors,                           \
      .codebook = {128, .levels = iq4_levels}, .low = {8, 4, 16},                                  \
      .factors = {{4, 4, 1}, {2, 2, 1}}, .group_length = 32, .unit = {32, 32, 32})                 \
    X(CLATCH_MXFP4, "mxfp4", 32, 17, decode_mxfp4, encode_mxfp4,                                   \
      .codebook = {12, .levels = fp4_levels}, .low = {1, 4, 16}, .group_length = 32,               \
      .unit = {16, 8, 16})                                                                         \
    X(CLATCH_NVFP4, "nvfp4", 64, 36, decode_nvfp4, encode_nvfp4,                                   \
      .codebook = {12, .levels = fp4_levels}, .low = {4, 4, 8}, .group_length = 16,                \
      .unit = {32, 16, 16})                                                                        \
    X(CLATCH_F8_E4M3, "f8_e4m3", 8, 8, decode_f8_e4m3, encode_f8_e4m3, .low = {0, 8, 8},           \
      .group_length = 8, .unit = {8, 8, 8})                                                        \
    X(CLATCH_Q4_W, "q4_w", 32, 24, decode_wide, encode_wide, .has_minimums = true,                 \
      .low = {8, 4, 16}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_Q8_W, "q8_w", 32, 40, decode_wide, encode_wide, .has_minimums = true,                 \
      .low = {8, 8, 32}, .group_length = 32, .unit = {16, 8, 16})                                  \
    X(CLATCH_IQ2_XXS, "iq2_xxs", 256, 66, decode_grid, encode_grid, .grid = &iq2_xxs_grid,         \
      .codebook.zero_code = 128, .group_length = 32, .unit = {32, 32, 32})                         \
    X(CLATCH_IQ2_XS, "iq2_xs", 256, 74, decode_grid, encode_grid, .grid = &iq2_xs_grid,            \
      .codebook.zero_code = 128, .group_length = 16, .unit = {32, 16, 16})                         \
    X(CLATCH_IQ2_S, "iq2_s", 256, 82, decode_grid, encode_grid, .grid = &iq2_s_grid,               \
      .codebook.zero_code = 128, .group_length = 16, .unit = {32, 16, 16})                         \
    X(CLATCH_IQ3_XXS, "iq3_xxs", 256, 98, decode_grid, encode_grid, .grid = &iq3_xxs_grid,         \
      .codebook.zero_code = 128, .group_length = 32, .unit = {32, 32, 32})                         \
    X(CLATCH_IQ3_S, "iq3_s", 256, 110, decode_grid, encode_grid, .grid = &iq3_s_grid,              \
      .codebook.zero_code = 128, .group_length = 32, .unit = {32, 32, 32})                         \
    X(CLATCH_IQ1_S, "iq1_s", 256, 50, decode_grid, encode_grid, .grid = &iq1_s_grid,               \
      .codebook.zero_code = 9, .group_length = 32, .unit = {32, 32, 32})                           \
    X(CLATCH_IQ1_M, "iq1_m", 256, 56, decode_grid, encode_grid, .grid = &iq1_m_grid,               \
      .codebook.zero_code = 9, .group_length = 16, .unit = {32, 16, 16})
/* clang-format on */

#define MAX_BLOCK_LENGTH 256

/* NULL for a type that is not quantised. */
const struct weight_format *weight_format_of(clatch_dtype dtype);

/* `count` values are a whole number of blocks. */
void decode_weights(clatch_dtype dtype, float *values, const void *blocks, int64_t count);
void encode_weights(clatch_dtype dtype, void *blocks, const float *values, int64_t count);
