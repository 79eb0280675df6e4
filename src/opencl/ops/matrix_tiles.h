/* The sizes and macros of kernels/matrix/staging.cl and tile_product.cl. */
#pragma once

#include "opencl/ops/choose.h"

#define MATRIX_SOURCES "matrix/blocks.cl", "common/quantised.cl", "matrix/staging.cl"
#define TILE_PRODUCT_SOURCES MATRIX_SOURCES, "matrix/tile_product.cl"

enum {
    /* The rows and the depth of a block of the matrix primitive. */
    BLOCK_SIDE = 16,
    MATRIX_TILE_K = 32,
};

static inline int64_t tile_bytes(int64_t lines, int64_t depth)
{
    return dtype_bytes(CLATCH_F16, (lines + (depth <= 32 ? 2 : 1)) * depth);
}

struct matrix_tile {
    int group;
    int64_t m, n;
    /* Outputs in a row, which are half of `n` with a gate. */
    int64_t columns;
};

/* For so many rows and columns of outputs. Fails if the recipe allows no such group. */
clatch_status plan_matrix_tile(const struct recipe *recipe, int64_t rows, int64_t columns,
                               bool is_gated, struct matrix_tile *tile);
void define_matrix_tile(const struct recipe *recipe, struct launch *launch,
                        const struct matrix_tile *tile, clatch_dtype type);
