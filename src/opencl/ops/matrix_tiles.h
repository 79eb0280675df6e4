/* The sizes of kernels/matrix/staging.cl. */
#pragma once

#include "opencl/ops/choose.h"

#define MATRIX_SOURCES "matrix/blocks.cl", "common/quantised.cl", "matrix/staging.cl"

enum {
    /* The rows and the depth of a block of the matrix primitive. */
    BLOCK_SIDE = 16
};

static inline int64_t tile_bytes(int64_t lines, int64_t depth)
{
    return dtype_bytes(CLATCH_F16, (lines + (depth <= 32 ? 2 : 1)) * depth);
}
