/* The total of one tile. */
#ifndef CLATCH_CPU_FOLDS_H
#define CLATCH_CPU_FOLDS_H

#include "cpu/totals.h"

/* `count` is from 1 to TILE. The total's own count is left to the caller. */
struct total fold_tile(const struct reducer *reducer, const void *x, const void *factors,
                       int64_t count);

static inline bool seeks_least(clatch_reduction kind)
{
    return kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_ARGMIN;
}

static inline bool seeks_place(clatch_reduction kind)
{
    return kind == CLATCH_REDUCE_ARGMIN || kind == CLATCH_REDUCE_ARGMAX;
}

static inline bool seeks_extreme(clatch_reduction kind)
{
    return seeks_place(kind) || kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX;
}

/* Xor with this maps integers to unsigned ones, of which the largest is the extreme. */
static inline uint64_t ranking_bits(const struct reducer *reducer)
{
    const uint64_t sign = reducer->dtype == CLATCH_I64 ? UINT64_C(1) << 63 : 0;
    return seeks_least(reducer->kind) ? ~sign : sign;
}

#endif
