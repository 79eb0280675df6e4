/* The product of two blocks on one thread, which matrix products and attention are made of. */
#ifndef CLATCH_CPU_PRODUCT_H
#define CLATCH_CPU_PRODUCT_H

#include "cpu/rows.h"

enum {
    /* Packed, this many rows of `a` stay in the L2 cache while panels of `b` pass through L1. */
    PRODUCT_MAX_ROWS = 16 * MAX_TILE_ROWS
};

struct product_space {
    float a[PRODUCT_MAX_ROWS * PACKED_DEPTH];
    float b[PACKED_DEPTH * MAX_TILE_COLUMNS];
};

/* c[M][N] += a[M, K] b[N, K]^T, for M up to PRODUCT_MAX_ROWS and N up to TILE. Whole tiles are
 * written, so `c` must be padded to multiples of MAX_TILE_ROWS and MAX_TILE_COLUMNS. */
void product_add(const struct loops *loops, float *c, int64_t c_stride, const struct matrix *a,
                 const struct matrix *b, struct product_space *space);

/* Zeroes `rows` rows of such a `c`, and their padding. */
void product_clear(float *c, int64_t c_stride, int64_t rows);

#endif
