/* Sliding a window along one plane. */
#pragma once

#include "cpu/loops/sums.h"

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
