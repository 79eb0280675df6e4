/* The sizes and macros of kernels/nvidia/staged_weights.cl. */
#pragma once

#include "opencl/ops/choose.h"

#define STAGED_WEIGHTS_SOURCES \
    "common/quantised.cl", "nvidia/mma.cl", "nvidia/weight_pairs.cl", "nvidia/staged_weights.cl"

enum {
    STAGING_GROUP = 128,
    MOST_STAGED_ROWS = 64,
    /* A warp's rows of weights. More share each read of x, and fewer make more groups. */
    WIDE_WARP_ROWS = 32,
    NARROW_WARP_ROWS = 16,
};

struct staging {
    /* A group's rows of x, and its outputs for each. */
    int64_t tile, columns;
    int64_t warp_rows, stage_length, row_bytes;
    bool is_skewed;
};

/* `up` may be NULL. */
struct staging plan_staging(const struct recipe *recipe, const clatch_operand *weights,
                            const clatch_operand *up, int64_t tile, int64_t most_warp_rows);
void define_staging(struct launch *launch, const struct staging *staging);
