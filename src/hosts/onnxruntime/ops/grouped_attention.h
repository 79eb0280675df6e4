/* The places of GroupQueryAttention's inputs and outputs. */
#pragma once

#include "operations.h"

enum {
    GROUPED_QUERY,
    GROUPED_KEY,
    GROUPED_VALUE,
    GROUPED_PAST_KEYS,
    GROUPED_PAST_VALUES,
    /* For each row of the batch, the place of its last key. */
    GROUPED_LAST_KEYS,
    GROUPED_TOTAL,
    GROUPED_COSINES,
    GROUPED_SINES,
    GROUPED_POSITIONS,
    GROUPED_BIAS,
    GROUPED_SINKS,
    GROUPED_KEY_SCALE,
    GROUPED_VALUE_SCALE,
    GROUPED_QUERY_GAIN,
    GROUPED_KEY_GAIN,
    GROUPED_INPUT_COUNT,
};

enum {
    GROUPED_PRESENT_KEYS = 1,
    GROUPED_PRESENT_VALUES,
    GROUPED_OUTPUT_COUNT,
};
