/* Reading op_params. Each translation names the words that it knows, and the set of them. */
#pragma once

#include "../host.h"

#define WORD(index) (1 << (index))
/* Words `first` to `last`. */
#define WORDS(first, last) (WORD((last) + 1) - WORD(first))

/* The values of ggml_prec, most of which older headers lack. */
enum {
    PRECISION_ANY = 0,
    PRECISION_F32 = 10,
    PRECISION_BF16 = 15,
    PRECISION_F16 = 20,
    PRECISION_Q8 = 30,
    PRECISION_Q4 = 40,
};

/* Clatch sums in f32, which meets each of these. */
static inline bool is_sum_precision(int32_t precision)
{
    return precision == PRECISION_ANY || precision == PRECISION_F32 ||
           precision == PRECISION_BF16 || precision == PRECISION_F16;
}

static inline float float_parameter(const struct ggml_tensor *node, int index)
{
    float value;
    memcpy(&value, &node->op_params[index], sizeof value);
    return value;
}
