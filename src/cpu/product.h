/* The product of two blocks on one thread, which matrix products, attention and convolution are
 * made of. */
#pragma once

#include "cpu/rows.h"

enum {
    /* The largest block. A taller one would spread the cost of packing `b` little further. */
    PRODUCT_MAX_ROWS = 44 * MAX_TILE_ROWS,
    PRODUCT_MAX_COLUMNS = 8 * MAX_TILE_COLUMNS,
    /* With this few rows in `a`, packing `b` costs more than it saves. */
    PRODUCT_FEW_ROWS = 4,
};

struct product_space {
    /* The part of `b` that a sweep reads. It stays in the L2 cache. */
    _Alignas(CACHE_LINE) float b[PACKED_DEPTH * MAX_TILE_COLUMNS];
    /* For an `a` that cannot be read where it lies. */
    float a[PRODUCT_MAX_ROWS * PACKED_DEPTH];
    int64_t rows[PRODUCT_MAX_ROWS], columns[PACKED_DEPTH];
};

/* Where a product goes. */
struct sums {
    float *values;
    int64_t stride;
    /* Whether the product adds to the values, rather than replaces them. */
    bool add;
};

/* out = activation(product + addend + bias). The sums are then only room to work in, and may be
 * `out`. So may the addend, unless the sums are. */
struct ending {
    struct float_rows out, addend, bias;
    clatch_op activation;
};

/* c[M][N] = a[M, K] b[N, K]^T, for N up to PRODUCT_MAX_COLUMNS. The two sum in different orders,
 * and the second is for M up to PRODUCT_FEW_ROWS. */
void product_tiled(const struct loops *loops, struct sums c, const struct matrix *a,
                   const struct matrix *b, struct product_space *space);
void product_of_few(const struct loops *loops, struct sums c, const struct matrix *a,
                    const struct matrix *b, struct product_space *space);

/* Tiled products with an ending. Of a `b` that no meeting reads, only the shape counts. */
void product_ended(const struct loops *loops, struct sums c, const struct ending *ending,
                   const struct matrix *a, const struct matrix *b, struct product_space *space);
void product_of_gathered(const struct loops *loops, enum meeting meeting, struct sums c,
                         const struct ending *ending, const struct gathered *a,
                         const struct matrix *b, struct product_space *space);

/* The matrix's own rows if they are contiguous f32, or else none. */
static inline struct float_rows float_rows_of(const struct matrix *matrix)
{
    const bool suits = matrix->first.dtype == CLATCH_F32 && matrix->first.stride == 1;
    return (struct float_rows){suits ? (float *)matrix->first.start : NULL, matrix->row_stride};
}

/* As a job counts it: the elements that are touched, and a vector of products as one more. */
static inline int64_t product_cost(int64_t rows, int64_t columns, int64_t depth)
{
    return (rows + columns + rows * columns / MAX_LANES) * depth + rows * columns;
}

/* Makes a block of a tiled product smaller, so that more threads have one. Returns false if that
 * would not pay. Each element is summed in one order whatever the size of its block. */
bool product_shrink(int64_t *rows, int64_t *columns);

/* Whether this many blocks keep that many threads busy until about the same time. */
static inline bool is_shared_evenly(int64_t blocks, int threads)
{
    const int64_t plenty = 8, enough = 2;
    return threads == 1 || blocks >= plenty * threads ||
           (blocks >= enough * threads && blocks % threads == 0);
}

/* Cuts `length` into equal pieces of at most `most`, and gives theirs. Both are multiples of
 * `unit`. */
static inline int64_t even_piece(int64_t length, int64_t most, int64_t unit)
{
    return round_up(ceil_div(length, ceil_div(length, most)), unit);
}
