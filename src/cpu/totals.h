/* What a reduction knows of the elements that it has seen. Totals of neighbouring stretches merge,
 * so a reduction can be cut anywhere. */
#pragma once

#include "cpu/rows.h"

#include <math.h>

/* A sum that keeps what its additions round away. */
struct sum {
    double rounded, error;
};

static inline void sum_add(struct sum *sum, double term)
{
    const double next = sum->rounded + term, taken = next - sum->rounded;
    sum->error += (sum->rounded - (next - taken)) + (term - taken);
    sum->rounded = next;
}

static inline double sum_value(struct sum sum)
{
    return isfinite(sum.error) ? sum.rounded + sum.error : sum.rounded;
}

union number {
    double real;
    uint64_t bits;
};

/* All zeros is the total of no elements. */
struct total {
    int64_t count;
    /* Of the terms; for var, of their squared distances from `value`; for logsumexp, of
     * exp(x - value); for nrm2, of (x / value)^2. */
    struct sum sum;
    /* An integer result, a product, an extreme, or what `sum` is relative to. */
    union number value;
    /* Of the extreme. */
    int64_t place;
};

struct reducer {
    const struct loops *loops;
    clatch_reduction kind;
    /* Of the elements that it takes: F32, F64, I64 or U64, or bool for all and any. */
    clatch_dtype dtype;
};

/* Takes in the next `count` elements. Only a sum has factors, or else they are NULL. */
void total_add(const struct reducer *reducer, struct total *total, const void *x,
               const void *factors, int64_t count);
/* The same for f16 or bf16 with no factors, in a reducer of f32. */
void total_add_halves(const struct reducer *reducer, struct total *total, struct array x,
                      int64_t count);

/* Takes in the total of the elements that come next. */
void total_merge(const struct reducer *reducer, struct total *total, const struct total *next);

/* The result, and its type: F64, I64 or U64. */
union number total_result(const struct reducer *reducer, const struct total *total, double divisor);
clatch_dtype total_result_type(const struct reducer *reducer);

/* What to subtract before exp, given the largest element. */
static inline double exp_shift(double largest)
{
    return largest == -INFINITY ? 0 : largest;
}
