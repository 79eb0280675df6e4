#include "cpu/totals.h"

#include <float.h>
#include <string.h>

enum {
    /* Independent sums, which compilers keep in vectors. */
    CHAINS = 8
};

static bool seeks_least(clatch_reduction kind)
{
    return kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_ARGMIN;
}

static bool seeks_place(clatch_reduction kind)
{
    return kind == CLATCH_REDUCE_ARGMIN || kind == CLATCH_REDUCE_ARGMAX;
}

static bool seeks_extreme(clatch_reduction kind)
{
    return seeks_place(kind) || kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX;
}

/* Xor with this maps integers to unsigned ones, of which the largest is the extreme. */
static uint64_t ranking_bits(const struct reducer *reducer)
{
    const uint64_t sign = reducer->dtype == CLATCH_I64 ? UINT64_C(1) << 63 : 0;
    return seeks_least(reducer->kind) ? ~sign : sign;
}

static struct total sum_total(double sum, double value)
{
    return (struct total){.sum = {sum, 0}, .value.real = value};
}

/* From the sums of x - centre and of its square. The first makes up for an inexact centre. */
static struct total variance_total(double centre, double sum, double squares, int64_t count)
{
    const double shift = sum / (double)count, spread = squares - sum * shift;
    return sum_total(spread < 0 ? 0 : spread, centre + shift);
}

static struct total fold_bools(clatch_reduction kind, const uint8_t *x, int64_t count)
{
    static const uint8_t zeros[TILE];
    const bool holds =
        kind == CLATCH_REDUCE_ALL ? !memchr(x, 0, count) : memcmp(x, zeros, count) != 0;
    return (struct total){.value.bits = holds};
}

static struct total fold_integers(const struct reducer *reducer, const uint64_t *x,
                                  const uint64_t *factors, int64_t count)
{
    uint64_t value = 0;
    int64_t place = 0;
    if (seeks_extreme(reducer->kind)) {
        const uint64_t ranking = ranking_bits(reducer);
        for (int64_t i = 0; i < count; i++)
            value = (x[i] ^ ranking) > value ? x[i] ^ ranking : value;
        value ^= ranking;
        while (seeks_place(reducer->kind) && x[place] != value)
            place++;
    } else if (reducer->kind == CLATCH_REDUCE_PROD) {
        value = 1;
        for (int64_t i = 0; i < count; i++)
            value *= x[i];
    } else if (factors) {
        for (int64_t i = 0; i < count; i++)
            value += x[i] * factors[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            value += x[i];
    }
    return (struct total){.value.bits = value, .place = place};
}

/* Sets `result` to the `term` of each i, joined by `operator`. */
/* clang-format off */
#define CHAINED(result, start, operator, term)                                            \
    do {                                                                                  \
        double chains[CHAINS] = {start, start, start, start, start, start, start, start}; \
        int64_t done = 0;                                                                 \
        for (; done + CHAINS <= count; done += CHAINS) {                                  \
            _Pragma("GCC unroll 8")                                                       \
            for (int chain = 0; chain < CHAINS; chain++) {                                \
                const int64_t i = done + chain;                                           \
                chains[chain] = chains[chain] operator (term);                            \
            }                                                                             \
        }                                                                                 \
        (result) = (start);                                                               \
        for (int64_t i = done; i < count; i++)                                            \
            (result) = (result) operator (term);                                          \
        for (int chain = 0; chain < CHAINS; chain++)                                      \
            (result) = (result) operator chains[chain];                                   \
    } while (0)
/* clang-format on */

static struct total extreme_f64(const double *x, double sign, int64_t count)
{
    double best = x[0] * sign;
    int64_t place = 0;
    for (int64_t i = 1; i < count && !isnan(best); i++)
        if (!(x[i] * sign <= best)) {
            best = x[i] * sign;
            place = i;
        }
    return (struct total){.value.real = x[place], .place = place};
}

static struct total nrm2_f64(const double *x, int64_t count)
{
    double largest = DBL_MIN, squares;
    for (int64_t i = 0; i < count; i++)
        largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
    /* A power of two, so that scaling is exact. */
    const double unit = isinf(largest) ? 1 : ldexp(1, ilogb(largest)), factor = 1 / unit;
    CHAINED(squares, 0, +, (x[i] * factor) * (x[i] * factor));
    return sum_total(squares, unit);
}

static struct total fold_f64(clatch_reduction kind, const double *x, const double *factors,
                             int64_t count)
{
    double sum, squares, centre;
    if (seeks_extreme(kind))
        return extreme_f64(x, seeks_least(kind) ? -1 : 1, count);
    switch (kind) {
    case CLATCH_REDUCE_NRM2:
        return nrm2_f64(x, count);
    case CLATCH_REDUCE_PROD:
        CHAINED(centre, 1, *, x[i]);
        return sum_total(0, centre);
    case CLATCH_REDUCE_VAR:
        CHAINED(sum, 0, +, x[i] - x[0]);
        centre = x[0] + sum / (double)count;
        CHAINED(sum, 0, +, x[i] - centre);
        CHAINED(squares, 0, +, (x[i] - centre) * (x[i] - centre));
        return variance_total(centre, sum, squares, count);
    case CLATCH_REDUCE_LOGSUMEXP:
        centre = extreme_f64(x, 1, count).value.real;
        CHAINED(sum, 0, +, exp(x[i] - exp_shift(centre)));
        return sum_total(sum, centre);
    case CLATCH_REDUCE_ASUM:
        CHAINED(sum, 0, +, fabs(x[i]));
        return sum_total(sum, 0);
    default:
        if (factors)
            CHAINED(sum, 0, +, x[i] * factors[i]);
        else
            CHAINED(sum, 0, +, x[i]);
        return sum_total(sum, 0);
    }
}

static struct total fold_widened(const struct reducer *reducer, const float *x,
                                 const float *factors, int64_t count)
{
    double wide[TILE], wide_factors[TILE];
    reducer->loops->cast(CLATCH_F64, wide, CLATCH_F32, x, count);
    if (factors)
        reducer->loops->cast(CLATCH_F64, wide_factors, CLATCH_F32, factors, count);
    return fold_f64(reducer->kind, wide, factors ? wide_factors : NULL, count);
}

static struct total logsumexp_f32(const struct loops *loops, const float *x, int64_t count)
{
    _Alignas(64) float terms[TILE];
    const float largest = loops->fold(CLATCH_REDUCE_MAX, x, count);
    loops->exponentiate(terms, x, (float)exp_shift(largest), count);
    return sum_total(loops->fold(CLATCH_REDUCE_SUM, terms, count), largest);
}

/* A tile whose sum overflows f32, or whose squares may have underflowed, is done again in f64. */
static struct total fold_f32(const struct reducer *reducer, const float *x, const float *factors,
                             int64_t count)
{
    const struct loops *loops = reducer->loops;
    const clatch_reduction kind = reducer->kind;
    if (seeks_extreme(kind)) {
        const float best =
            loops->fold(seeks_least(kind) ? CLATCH_REDUCE_MIN : CLATCH_REDUCE_MAX, x, count);
        return (struct total){.value.real = best,
                              .place = seeks_place(kind) ? loops->find(x, best, count) : 0};
    }
    if (kind == CLATCH_REDUCE_LOGSUMEXP)
        return logsumexp_f32(loops, x, count);
    if (kind == CLATCH_REDUCE_NRM2) {
        const float squares = loops->dot(x, x, count);
        if (isfinite(squares) && squares > 0x1p-100f)
            return sum_total(squares, 1);
    } else if (kind == CLATCH_REDUCE_VAR) {
        const float centre = loops->fold(CLATCH_REDUCE_SUM, x, count) / (float)count;
        const struct deviations deviations = loops->deviate(x, centre, count);
        if (isfinite(deviations.squares))
            return variance_total(centre, deviations.sum, deviations.squares, count);
    } else if (kind != CLATCH_REDUCE_PROD) {
        const float sum = factors ? loops->dot(x, factors, count) : loops->fold(kind, x, count);
        if (isfinite(sum))
            return sum_total(sum, 0);
    }
    return fold_widened(reducer, x, factors, count);
}

/* `count` is from 1 to TILE. The total's own count is left to the caller. */
static struct total fold_tile(const struct reducer *reducer, const void *x, const void *factors,
                              int64_t count)
{
    if (reducer->dtype == CLATCH_F32)
        return fold_f32(reducer, x, factors, count);
    if (reducer->dtype == CLATCH_F64)
        return fold_f64(reducer->kind, x, factors, count);
    if (reducer->dtype == CLATCH_BOOL)
        return fold_bools(reducer->kind, x, count);
    return fold_integers(reducer, x, factors, count);
}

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

/* Returns false unless one pass over the halves settles their total. */
static bool fold_halves(const struct reducer *reducer, struct array x, struct total *total)
{
    const clatch_reduction kind = reducer->kind;
    if (kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX) {
        total->value.real = reducer->loops->fold_halves(kind, x, total->count);
        return true;
    }
    if (kind != CLATCH_REDUCE_SUM && kind != CLATCH_REDUCE_MEAN && kind != CLATCH_REDUCE_ASUM)
        return false;
    total->sum.rounded = reducer->loops->fold_halves(kind, x, total->count);
    return isfinite(total->sum.rounded);
}

void total_add_halves(const struct reducer *reducer, struct total *total, struct array x,
                      int64_t count)
{
    for (int64_t first = 0; first < count; first += TILE) {
        const struct array tile = {(const uint16_t *)x.data + first, x.dtype};
        struct total next = {.count = min_i64(TILE, count - first)};
        if (fold_halves(reducer, tile, &next)) {
            total_merge(reducer, total, &next);
            continue;
        }
        _Alignas(CACHE_LINE) float values[TILE];
        reducer->loops->cast(CLATCH_F32, values, tile.dtype, tile.data, next.count);
        total_add(reducer, total, values, NULL, next.count);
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
