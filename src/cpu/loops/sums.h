/* Reductions in f32. Their order of addition depends on the lengths alone. */
#pragma once

#include "cpu/loops.h"
#include "cpu/loops/halves.h"

#include <math.h>

enum {
    /* Independent sums hide the latency of an addition. */
    CHAINS = 4,
    /* In bytes. A pass over one array must fetch further ahead to have as many lines under way. */
    LONE_STREAM_LEAD = 2 * FETCH_DISTANCE,
};

/* Runs the statements on each vector of `count` elements, with `chain` cycling. In them,
 * AT(array) is that vector, with `rest` in any lanes past the end. */
/* clang-format off */
#define EACH_VECTOR(rest, ...)                                                        \
    do {                                                                              \
        const float filler = (rest);                                                  \
        int64_t start = 0;                                                            \
        for (; start + CHAINS * LANES <= count; start += CHAINS * LANES) {            \
            UNROLLED                                                                  \
            for (int chain = 0; chain < CHAINS; chain++) {                            \
                const int64_t i = start + chain * LANES, lanes = LANES;               \
                __VA_ARGS__;                                                          \
            }                                                                         \
        }                                                                             \
        for (int64_t i = start; i < count; i += LANES) {                              \
            const int64_t chain = 0, lanes = count - i;                               \
            __VA_ARGS__;                                                              \
        }                                                                             \
    } while (0)
/* clang-format on */
#define AT(array) \
    (lanes >= LANES ? vector_at(array, i, chain) : vector_widen_first(array, i, lanes, filler))

/* Calls the function with the type of the array as a constant. */
#define BY_HALF_TYPE(function, x, ...)                                                     \
    ((x).dtype == CLATCH_F16 ? function((struct array){(x).data, CLATCH_F16}, __VA_ARGS__) \
                             : function((struct array){(x).data, CLATCH_BF16}, __VA_ARGS__))

INLINE vector vector_at(struct array array, int64_t first, int64_t chain)
{
    if (array.dtype != CLATCH_F32 && chain * LANES * sizeof(uint16_t) % CACHE_LINE == 0)
        fetch_ahead((const char *)array.data + first * sizeof(uint16_t) + LONE_STREAM_LEAD, 1);
    return vector_widen(array, first);
}

INLINE float chains_sum(const vector *sums)
{
    return vector_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

INLINE float dot_with(struct array y, const float *x, int64_t count)
{
    vector sums[CHAINS] = {0};
    EACH_VECTOR(0, sums[chain] += AT(f32_array(x)) * AT(y));
    return chains_sum(sums);
}

static float dot(const float *x, const float *y, int64_t count)
{
    return dot_with(f32_array(y), x, count);
}

static float dot_halves(const float *x, struct array y, int64_t count)
{
    return BY_HALF_TYPE(dot_with, y, x, count);
}

static struct deviations deviate(const float *x, float centre, int64_t count)
{
    vector sums[CHAINS] = {0}, squares[CHAINS] = {0};
    EACH_VECTOR(centre, const vector distance = AT(f32_array(x)) - centre; sums[chain] += distance;
                squares[chain] += distance * distance;
                fetch_ahead(x + i, chain * sizeof(vector) % CACHE_LINE == 0));
    return (struct deviations){chains_sum(sums), chains_sum(squares)};
}

/* The largest of x * sign, or NaN if there is one. */
INLINE float largest(struct array x, float sign, int64_t count)
{
    const vector least = vector_of(-INFINITY);
    vector best[CHAINS] = {least, least, least, least};
    int_vector nans = {0};
    EACH_VECTOR(-INFINITY * sign, const vector value = AT(x) * sign;
                best[chain] = vector_max(value, best[chain]); nans |= vector_nans(value));
    const vector all = vector_max(vector_max(best[0], best[1]), vector_max(best[2], best[3]));
    return vector_any(nans) ? NAN : vector_largest(all);
}

INLINE float fold_array(struct array x, clatch_reduction reduction, int64_t count)
{
    if (reduction == CLATCH_REDUCE_MAX)
        return largest(x, 1.0f, count);
    if (reduction == CLATCH_REDUCE_MIN)
        return -largest(x, -1.0f, count);
    vector sums[CHAINS] = {0};
    if (reduction == CLATCH_REDUCE_ASUM)
        EACH_VECTOR(0, sums[chain] += vector_abs(AT(x)));
    else
        EACH_VECTOR(0, sums[chain] += AT(x));
    return chains_sum(sums);
}

static float fold(clatch_reduction reduction, const float *x, int64_t count)
{
    return fold_array(f32_array(x), reduction, count);
}

static float fold_halves(clatch_reduction reduction, struct array x, int64_t count)
{
    return BY_HALF_TYPE(fold_array, x, reduction, count);
}

static int64_t find(const float *x, float value, int64_t count)
{
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        if (vector_any((vector_load(x + i) == value) | vector_nans(vector_load(x + i))))
            break;
    while (x[i] != value && !isnan(x[i]))
        i++;
    return i;
}

static void accumulate(clatch_reduction reduction, double *totals, const float *x, int64_t count)
{
    if (reduction == CLATCH_REDUCE_MAX || reduction == CLATCH_REDUCE_MIN) {
        const double sign = reduction == CLATCH_REDUCE_MAX ? 1.0 : -1.0;
        SIMD
        for (int64_t i = 0; i < count; i++) {
            const double value = x[i], total = totals[i];
            totals[i] = value * sign > total * sign || isnan(value) ? value : total;
        }
    } else if (reduction == CLATCH_REDUCE_ASUM) {
        SIMD
        for (int64_t i = 0; i < count; i++)
            totals[i] += fabsf(x[i]);
    } else {
        SIMD
        for (int64_t i = 0; i < count; i++)
            totals[i] += x[i];
    }
}
