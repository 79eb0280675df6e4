/* Reductions and products. Their order of addition depends on the lengths alone. */
#ifndef CLATCH_CPU_LOOPS_SUMS_H
#define CLATCH_CPU_LOOPS_SUMS_H

#include "cpu/loops.h"
#include "cpu/loops/vector.h"

#include <math.h>

enum {
    /* Independent sums hide the latency of an addition. */
    CHAINS = 4,
    /* Two vectors a row leave registers for a row of b and an element of a. */
    TILE_ROWS = VECTOR_REGISTERS == 32 ? 12 : 6,
    TILE_COLUMNS = 2 * LANES,
};

_Static_assert(MAX_TILE_ROWS % TILE_ROWS == 0 && MAX_TILE_COLUMNS % TILE_COLUMNS == 0,
               "padded blocks must hold whole tiles");

/* Sums x * y, or x alone without y; inlining leaves one of the two. */
static inline __attribute__((always_inline)) float sum_terms(const float *x, const float *y,
                                                             int64_t count)
{
    vector sums[CHAINS] = {0};
    int64_t i = 0;
    while (i + (int64_t)CHAINS * LANES <= count)
#pragma GCC unroll 16
        for (int chain = 0; chain < CHAINS; chain++, i += LANES)
            sums[chain] += y ? vector_load(x + i) * vector_load(y + i) : vector_load(x + i);
    for (; i + LANES <= count; i += LANES)
        sums[0] += y ? vector_load(x + i) * vector_load(y + i) : vector_load(x + i);
    float total = vector_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++)
        total += y ? x[i] * y[i] : x[i];
    return total;
}

static inline __attribute__((nonnull)) float dot(const float *x, const float *y, int64_t count)
{
    return sum_terms(x, y, count);
}

/* The largest of x * sign, or NaN if there is one. */
static inline float largest(const float *x, float sign, int64_t count)
{
    float lanes[LANES], best = -INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = -INFINITY;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const float value = x[i + lane] * sign;
            lanes[lane] = value > lanes[lane] || isnan(value) ? value : lanes[lane];
        }
    for (; i < count; i++)
        best = x[i] * sign > best || isnan(x[i]) ? x[i] * sign : best;
    for (int lane = 0; lane < LANES; lane++)
        best = lanes[lane] > best || isnan(lanes[lane]) ? lanes[lane] : best;
    return best;
}

static inline float fold(clatch_reduction reduction, const float *x, int64_t count)
{
    if (reduction == CLATCH_REDUCE_MAX)
        return largest(x, 1.0f, count);
    if (reduction == CLATCH_REDUCE_MIN)
        return -largest(x, -1.0f, count);
    return sum_terms(x, NULL, count);
}

static inline void accumulate(clatch_reduction reduction, double *totals, const float *x,
                              int64_t count)
{
    if (reduction == CLATCH_REDUCE_MAX || reduction == CLATCH_REDUCE_MIN) {
        const double sign = reduction == CLATCH_REDUCE_MAX ? 1.0 : -1.0;
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            const double value = x[i], total = totals[i];
            totals[i] = value * sign > total * sign || isnan(value) ? value : total;
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            totals[i] += x[i];
    }
}

static inline void multiply_tile(float *c, int64_t c_stride, const float *a, const float *b,
                                 int64_t depth)
{
    vector left[TILE_ROWS] = {0}, right[TILE_ROWS] = {0};
    for (int64_t k = 0; k < depth; k++, b += TILE_COLUMNS) {
        const vector b_left = vector_load(b), b_right = vector_load(b + LANES);
#pragma GCC unroll 16
        for (int64_t row = 0; row < TILE_ROWS; row++) {
            left[row] += b_left * a[row * PACKED_DEPTH + k];
            right[row] += b_right * a[row * PACKED_DEPTH + k];
        }
    }
#pragma GCC unroll 16
    for (int row = 0; row < TILE_ROWS; row++, c += c_stride) {
        vector_store(c, vector_load(c) + left[row]);
        vector_store(c + LANES, vector_load(c + LANES) + right[row]);
    }
}

#endif
