/* The register tiles of matrix products and of sliding windows. */
#pragma once

#include "cpu/loops/sums.h"

enum {
    /* Two vectors a row leave registers for a row of b and an element of a. */
    TILE_ROWS = VECTOR_REGISTERS == 32 ? 12 : 6,
    TILE_COLUMNS = 2 * LANES,
};

_Static_assert(MAX_TILE_ROWS % TILE_ROWS == 0 && MAX_TILE_COLUMNS % TILE_COLUMNS == 0,
               "padded blocks must hold whole tiles");

static void multiply_tile(float *c, int64_t c_stride, const float *a, const float *b, int64_t depth,
                          bool add)
{
    vector left[TILE_ROWS], right[TILE_ROWS];
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++) {
        left[row] = right[row] = (vector){0};
        __builtin_prefetch(c + row * c_stride, 1);
        __builtin_prefetch(c + row * c_stride + LANES, 1);
    }
    for (int64_t k = 0; k < depth; k++, b += TILE_COLUMNS) {
        const vector b_left = vector_load(b), b_right = vector_load(b + LANES);
        UNROLLED
        for (int64_t row = 0; row < TILE_ROWS; row++) {
            left[row] += b_left * a[row * PACKED_DEPTH + k];
            right[row] += b_right * a[row * PACKED_DEPTH + k];
        }
    }
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++, c += c_stride) {
        vector_store(c, add ? vector_load(c) + left[row] : left[row]);
        vector_store(c + LANES, add ? vector_load(c + LANES) + right[row] : right[row]);
    }
}

INLINE void slide_vectors(float *out, const float *x, const struct tap *taps, int tap_count,
                          int vectors, bool is_max)
{
    vector totals[CHAINS] = {0};
    int_vector nans[CHAINS] = {0};
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        totals[v] = is_max ? vector_load(out + v * LANES) : (vector){0};
        nans[v] = vector_nans(totals[v]);
    }
    for (const struct tap *tap = taps; tap < taps + tap_count; tap++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            const vector value = vector_load(x + tap->offset + v * LANES);
            totals[v] = is_max ? vector_max(value, totals[v]) : totals[v] + value * tap->weight;
            nans[v] |= vector_nans(value);
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        vector_store(out + v * LANES, is_max ? (vector)((int_vector)totals[v] | nans[v])
                                             : vector_load(out + v * LANES) + totals[v]);
}

INLINE void slide_all(float *out, const float *x, const struct tap *taps, int tap_count,
                      int64_t count, bool is_max)
{
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES)
        slide_vectors(out + i, x + i, taps, tap_count, CHAINS, is_max);
    for (; i < count; i += LANES)
        slide_vectors(out + i, x + i, taps, tap_count, 1, is_max);
}

static void slide(float *out, const float *x, const struct tap *taps, int tap_count, int64_t count,
                  bool is_max)
{
    if (is_max)
        slide_all(out, x, taps, tap_count, count, true);
    else
        slide_all(out, x, taps, tap_count, count, false);
}
