/* The words of op_params that the translations know, and for each op the set of them. */
#pragma once

#include "../host.h"

#define WORD(index) (1 << (index))
/* Words `first` to `last`. */
#define WORDS(first, last) (WORD((last) + 1) - WORD(first))

enum {
    /* Which function it is. The node's name says the same. */
    UNARY_KIND,
    UNARY_PARAMETERS = WORD(UNARY_KIND),
};

enum {
    GATED_KIND,
    GATED_SWAPS_HALVES,
    GATED_PARAMETERS = WORDS(GATED_KIND, GATED_SWAPS_HALVES),
};

enum {
    SCALE_FACTOR,
    SCALE_BIAS,
    SCALE_PARAMETERS = WORDS(SCALE_FACTOR, SCALE_BIAS),
};

enum {
    CLAMP_LOWEST,
    CLAMP_HIGHEST,
    CLAMP_PARAMETERS = WORDS(CLAMP_LOWEST, CLAMP_HIGHEST),
};

enum {
    FILL_VALUE,
    FILL_PARAMETERS = WORD(FILL_VALUE),
};

enum {
    WINDOW_ROW_BYTES,
    WINDOW_HEAD_BYTES,
    WINDOW_BATCH_BYTES,
    WINDOW_OFFSET,
    WINDOW_IS_IN_PLACE,
    WINDOW_PARAMETERS = WORDS(WINDOW_ROW_BYTES, WINDOW_IS_IN_PLACE),
};

enum {
    NORM_EPSILON,
    NORM_PARAMETERS = WORD(NORM_EPSILON),
};

/* Word 1 is ALiBi's bias. */
enum {
    SOFTMAX_SCALE,
    SOFTMAX_PARAMETERS = WORD(SOFTMAX_SCALE),
};

/* Words 11 to 14 are the sections of other modes, and word 15 moves the rotated part of a row. */
enum {
    ROPE_DIMENSIONS = 1,
    ROPE_MODE,
    ROPE_YARN_KEEPS_FRACTIONS,
    ROPE_TRAINED_CONTEXT,
    ROPE_BASE,
    ROPE_POSITION_SCALE,
    ROPE_YARN_MIX,
    ROPE_MAGNITUDE,
    ROPE_YARN_FAST_TURNS,
    ROPE_YARN_SLOW_TURNS,
    ROPE_PARAMETERS = WORDS(ROPE_DIMENSIONS, ROPE_YARN_SLOW_TURNS),
};

enum {
    MUL_MAT_SUM_PRECISION,
    MUL_MAT_HINT,
    MUL_MAT_WEIGHT_PRECISION,
    MUL_MAT_INPUT_PRECISION,
    MUL_MAT_PARAMETERS = WORDS(MUL_MAT_SUM_PRECISION, MUL_MAT_INPUT_PRECISION),
};

/* Words 1 and 2 are ALiBi's bias and the soft cap. */
enum {
    ATTENTION_SCALE,
    ATTENTION_SUM_PRECISION = 3,
    /* A promise about the mask, which allows a shortcut and changes no result. */
    ATTENTION_MOST_VISIBLE_KEYS,
    ATTENTION_PARAMETERS =
        WORD(ATTENTION_SCALE) | WORDS(ATTENTION_SUM_PRECISION, ATTENTION_MOST_VISIBLE_KEYS),
};

static inline float float_parameter(const struct ggml_tensor *node, int index)
{
    float value;
    memcpy(&value, &node->op_params[index], sizeof value);
    return value;
}
