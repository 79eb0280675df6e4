/* The product of two blocks on one thread, which matrix products, attention and convolution are
 * made of. */
#pragma once

#include "cpu/rows.h"

enum {
    /* Packed, this many rows of `b` stay in the L2 cache while a few rows of `a` stay in L1. */
    PRODUCT_MAX_COLUMNS = 16 * MAX_TILE_COLUMNS,
    /* With this few rows in `a`, packing `b` costs more than it saves. */
    PRODUCT_FEW_ROWS = 4,
};

struct product_space {
    /* Panels of [depth][tile_columns], one after another. */
    float b[PACKED_DEPTH * PRODUCT_MAX_COLUMNS];
    /* Whole squares of this many rows can be transposed into it. */
    float a[4 * MAX_TILE_ROWS * PACKED_DEPTH];
};

/* Where a product goes. Whole tiles are written, so the rows must be padded to a multiple of
 * MAX_TILE_ROWS, and the stride to one of MAX_TILE_COLUMNS. */
struct sums {
    float *values;
    int64_t stride;
    /* Whether the product adds to the values, rather than replaces them. */
    bool add;
};

/* c[M][N] = a[M, K] b[N, K]^T, for N up to PRODUCT_MAX_COLUMNS. The two sum in different orders,
 * and the second is for M up to PRODUCT_FEW_ROWS. */
void product_tiled(const struct loops *loops, struct sums c, const struct matrix *a,
                   const struct matrix *b, struct product_space *space);
void product_of_few(const struct loops *loops, struct sums c, const struct matrix *a,
                    const struct matrix *b, struct product_space *space);

/* The steps of a tiled product, for K up to PACKED_DEPTH. A `b` that is in no one matrix can be
 * packed in parts: `part` is its columns from `first` on, of `depth` in all. */
void product_pack(const struct loops *loops, const struct matrix *part, int64_t first,
                  int64_t depth, struct product_space *space);
void product_of_packed(const struct loops *loops, struct sums c, const struct matrix *a,
                       int64_t columns, struct product_space *space);

/* Cuts `length` into equal pieces of at most `most`, and gives theirs. Both are multiples of
 * `unit`. */
static inline int64_t even_piece(int64_t length, int64_t most, int64_t unit)
{
    return round_up(ceil_div(length, ceil_div(length, most)), unit);
}
