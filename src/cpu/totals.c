#include "cpu/totals.h"

#include "cpu/folds.h"

static bool is_real(const struct reducer *reducer)
{
    return reducer->dtype == CLATCH_F32 || reducer->dtype == CLATCH_F64;
}

/* Whether a later element replaces the extreme so far. The first NaN stays. */
static bool beats(const struct reducer *reducer, union number later, union number best)
{
    if (!is_real(reducer))
        return (later.bits ^ ranking_bits(reducer)) > (best.bits ^ ranking_bits(reducer));
    return !isnan(best.real) &&
           !(seeks_least(reducer->kind) ? later.real >= best.real : later.real <= best.real);
}

static void add_scaled_sum(struct sum *sum, struct sum other, double factor)
{
    sum_add(sum, other.rounded * factor);
    sum->error += other.error * factor;
}

/* For logsumexp and nrm2: the sum with the lower reference is rescaled to the other's. */
static void merge_relative(clatch_reduction kind, struct total *total, const struct total *next)
{
    const bool rises = next->value.real > total->value.real || isnan(next->value.real);
    const struct total lower = rises ? *total : *next, *higher = rises ? next : total;
    const double low = lower.value.real, high = higher->value.real;
    const double factor = low == high                  ? 1
                          : kind == CLATCH_REDUCE_NRM2 ? (low / high) * (low / high)
                                                       : exp(low - high);
    total->value.real = high;
    total->sum = higher->sum;
    /* An infinite sum stays so, even where the factor underflows. */
    add_scaled_sum(&total->sum, lower.sum, isinf(lower.sum.rounded) ? 1 : factor);
}

static void merge_reals(clatch_reduction kind, struct total *total, const struct total *next)
{
    if (kind == CLATCH_REDUCE_PROD) {
        total->value.real *= next->value.real;
        return;
    }
    if (kind == CLATCH_REDUCE_LOGSUMEXP || kind == CLATCH_REDUCE_NRM2) {
        merge_relative(kind, total, next);
        return;
    }
    add_scaled_sum(&total->sum, next->sum, 1);
    if (kind == CLATCH_REDUCE_VAR) {
        const double gap = next->value.real - total->value.real;
        const double shift = gap * ((double)next->count / (double)(total->count + next->count));
        sum_add(&total->sum, gap * shift * (double)total->count);
        total->value.real += shift;
    }
}

void total_merge(const struct reducer *reducer, struct total *total, const struct total *next)
{
    if (next->count == 0)
        return;
    if (total->count == 0) {
        *total = *next;
        return;
    }
    if (seeks_extreme(reducer->kind)) {
        if (beats(reducer, next->value, total->value)) {
            total->value = next->value;
            total->place = total->count + next->place;
        }
    } else if (is_real(reducer)) {
        merge_reals(reducer->kind, total, next);
    } else if (reducer->kind == CLATCH_REDUCE_PROD || reducer->kind == CLATCH_REDUCE_ALL) {
        total->value.bits *= next->value.bits;
    } else {
        total->value.bits += next->value.bits;
    }
    total->count += next->count;
}

void total_add(const struct reducer *reducer, struct total *total, const void *x,
               const void *factors, int64_t count)
{
    const int64_t size = dtype_bytes(reducer->dtype, 1);
    for (int64_t first = 0; first < count; first += TILE) {
        const int64_t length = min_i64(TILE, count - first);
        struct total next =
            fold_tile(reducer, (const char *)x + first * size,
                      factors ? (const char *)factors + first * size : NULL, length);
        next.count = length;
        total_merge(reducer, total, &next);
    }
}

clatch_dtype total_result_type(const struct reducer *reducer)
{
    if (seeks_place(reducer->kind) || reducer->dtype == CLATCH_BOOL)
        return CLATCH_I64;
    return is_real(reducer) ? CLATCH_F64 : reducer->dtype;
}

union number total_result(const struct reducer *reducer, const struct total *total, double divisor)
{
    const clatch_reduction kind = reducer->kind;
    if (seeks_place(kind))
        return (union number){.bits = total->place};
    if (total->count == 0 && (kind == CLATCH_REDUCE_PROD || kind == CLATCH_REDUCE_ALL))
        return is_real(reducer) ? (union number){.real = 1} : (union number){.bits = 1};
    if (!is_real(reducer) || seeks_extreme(kind) || kind == CLATCH_REDUCE_PROD)
        return total->value;
    const double sum = sum_value(total->sum), value = total->value.real;
    if (kind == CLATCH_REDUCE_LOGSUMEXP)
        return (union number){.real = isinf(value) ? value : value + log(sum)};
    if (kind == CLATCH_REDUCE_NRM2)
        return (union number){.real = value * sqrt(sum)};
    const bool divides = kind == CLATCH_REDUCE_MEAN || kind == CLATCH_REDUCE_VAR;
    return (union number){.real = divides ? sum / divisor : sum};
}
