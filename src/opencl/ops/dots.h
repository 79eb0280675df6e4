/* The sizes and macros of kernels/subgroup/dots.cl. */
#pragma once

#include "opencl/ops/matmul.h"

/* Each warp has its own partial sums in local memory. */
static inline int largest_dots_group(const struct recipe *recipe)
{
    return 8 * recipe->device->features.lane_count;
}

struct dots {
    int group;
    int64_t lanes, rows;
    /* Of one group. */
    int64_t columns;
};

struct dots plan_dots(const struct recipe *recipe, struct matmul_shape shape, clatch_dtype weights,
                      bool is_gated, int64_t groups_per_unit);
void define_dots(struct launch *launch, const struct dots *dots);
