/* References for reductions, dot products and running sums, on every type. */
#include "ops/reference_dots.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* For what follows the sum: a division, a root or a logarithm, and a change of scale. */
    FINAL_ROUNDINGS = 16,
};

static clatch_dtype arithmetic_type(clatch_dtype out, clatch_dtype x, clatch_dtype y)
{
    if (!format_is_float(out))
        return CLATCH_U64;
    return out == CLATCH_F64 || x == CLATCH_F64 || y == CLATCH_F64 ? CLATCH_F64 : CLATCH_F32;
}

static long double rounding_of(clatch_dtype arithmetic)
{
    return format_ulp(arithmetic, 1) / 2;
}

struct sum {
    clatch_dtype arithmetic;
    int64_t count;
    uint64_t bits;
    /* `lost` is what the additions rounded away, which would show beside a long sum of f64. */
    long double value, lost, magnitude;
    bool has_fraction;
};

/* Adds a * b. */
static void sum_add(struct sum *sum, long double a, long double b)
{
    sum->count++;
    if (!format_is_float(sum->arithmetic)) {
        sum->bits += bits_of_whole(a) * bits_of_whole(b);
        return;
    }
    const long double term = a * b, next = sum->value + term;
    sum->lost += isfinite(next) ? term - (next - sum->value) : 0;
    sum->value = next;
    sum->magnitude += fabsl(term);
    sum->has_fraction = sum->has_fraction || term != floorl(term);
}

static struct estimate sum_total(const struct sum *sum)
{
    const long double value = sum->value + sum->lost, rounding = rounding_of(sum->arithmetic);
    /* Small whole numbers add up exactly in any order, so one lost term of many still shows. */
    if (!isfinite(value) || (!sum->has_fraction && sum->magnitude * rounding <= 1))
        return (struct estimate){value, value == 0 ? EITHER_ZERO : 0};
    const double roundings = fmin(sum_roundings(sum->count), MOST_SUM_ROUNDINGS);
    return (struct estimate){value, roundings * rounding * sum->magnitude};
}

static struct interval exactly(long double value)
{
    return (struct interval){value, value};
}

static struct interval sum_result(const struct sum *sum, clatch_dtype out)
{
    if (format_is_float(out))
        return interval_of(sum_total(sum), sum->arithmetic);
    return exactly(format_wrap(out, sum->bits));
}

/* The elements that make one output. */
struct terms {
    clatch_dtype out, x, arithmetic;
    long double *values;
    int64_t count;
};

/* The first NaN, or else the first extreme. */
static int64_t place_of_extreme(const struct terms *terms, bool greatest)
{
    const long double *values = terms->values;
    int64_t best = 0;
    for (int64_t i = 1; i < terms->count && !isnan(values[best]); i++)
        if (isnan(values[i]) || (greatest ? values[i] > values[best] : values[i] < values[best]))
            best = i;
    return best;
}

static struct interval extreme(const struct terms *terms, bool greatest)
{
    const long double value = terms->values[place_of_extreme(terms, greatest)];
    if (value == 0 && format_is_float(terms->x))
        return (struct interval){-0.0L, 0};
    return exactly(cast_value(terms->out, terms->x, value));
}

static int64_t count_nonzero(const struct terms *terms)
{
    int64_t count = 0;
    for (int64_t i = 0; i < terms->count; i++)
        count += terms->values[i] != 0;
    return count;
}

static struct sum sum_of(const struct terms *terms)
{
    struct sum sum = {.arithmetic = terms->arithmetic};
    for (int64_t i = 0; i < terms->count; i++)
        sum_add(&sum, terms->values[i], 1);
    return sum;
}

static struct interval product(const struct terms *terms)
{
    long double value = 1;
    uint64_t bits = 1;
    for (int64_t i = 0; i < terms->count; i++)
        if (format_is_float(terms->out))
            value *= terms->values[i];
        else
            bits *= bits_of_whole(terms->values[i]);
    if (!format_is_float(terms->out))
        return exactly(format_wrap(terms->out, bits));
    const long double error = terms->count * rounding_of(terms->arithmetic) * fabsl(value);
    return interval_of((struct estimate){value, isfinite(value) ? error : 0}, terms->arithmetic);
}

static struct estimate mean(const struct terms *terms)
{
    const struct sum sum = sum_of(terms);
    const struct estimate total = sum_total(&sum);
    return (struct estimate){total.value / terms->count, total.error / terms->count};
}

/* The sum of the squared distances from `centre`. */
static struct estimate squares(const struct terms *terms, long double centre)
{
    struct sum sum = {.arithmetic = terms->arithmetic, .has_fraction = true};
    for (int64_t i = 0; i < terms->count; i++)
        sum_add(&sum, terms->values[i] - centre, terms->values[i] - centre);
    return sum_total(&sum);
}

static struct estimate variance(const struct terms *terms, double correction)
{
    const long double count = terms->count, divisor = count - correction;
    if (divisor <= 0 || count == 0)
        return (struct estimate){NAN, 0};
    const struct estimate total = squares(terms, mean(terms).value);
    const long double slip =
        MEAN_ROUNDINGS * rounding_of(terms->arithmetic) * sum_of(terms).magnitude / count;
    const long double from_mean = count * slip * (2 * sqrtl(total.value / count) + slip);
    return (struct estimate){total.value / divisor, (total.error + from_mean) / divisor};
}

static struct estimate norm(const struct terms *terms)
{
    const struct estimate total = squares(terms, 0);
    const long double root = sqrtl(total.value);
    return (struct estimate){root, root > 0 ? total.error / root / 2 : 0};
}

static struct estimate log_sum_exp(struct terms *terms)
{
    const long double most =
        terms->count ? terms->values[place_of_extreme(terms, true)] : -INFINITY;
    if (!isfinite(most))
        return (struct estimate){most, 0};
    for (int64_t i = 0; i < terms->count; i++)
        terms->values[i] = expl(terms->values[i] - most);
    const struct sum sum = sum_of(terms);
    const struct estimate total = sum_total(&sum);
    /* Each exp has its own error, and magnifies that of its argument. */
    const long double roundings = 2 * FINAL_ROUNDINGS + 8 * logl(total.value);
    return (struct estimate){most + logl(total.value),
                             total.error / total.value +
                                 roundings * rounding_of(terms->arithmetic)};
}

static struct interval finished(struct estimate result, clatch_dtype arithmetic)
{
    if (!isfinite(result.value))
        return exactly(result.value);
    result.error += FINAL_ROUNDINGS / 2.0 * format_ulp(arithmetic, result.value);
    return interval_of(result, arithmetic);
}

/* The reductions that do arithmetic. They may change the terms. */
static struct interval calculated(clatch_reduction reduction, struct terms *terms,
                                  double correction)
{
    for (int64_t i = 0; i < terms->count; i++) {
        const long double value = format_round(terms->arithmetic, terms->values[i]);
        terms->values[i] = reduction == CLATCH_REDUCE_ASUM ? fabsl(value) : value;
    }
    switch (reduction) {
    case CLATCH_REDUCE_PROD:
        return product(terms);
    case CLATCH_REDUCE_MEAN:
        return finished(mean(terms), terms->arithmetic);
    case CLATCH_REDUCE_VAR:
        return finished(variance(terms, correction), terms->arithmetic);
    case CLATCH_REDUCE_NRM2:
        return finished(norm(terms), terms->arithmetic);
    case CLATCH_REDUCE_LOGSUMEXP:
        return finished(log_sum_exp(terms), terms->arithmetic);
    default: {
        const struct sum sum = sum_of(terms);
        return sum_result(&sum, terms->out);
    }
    }
}

static struct interval reduced(clatch_reduction reduction, struct terms *terms, double correction)
{
    switch (reduction) {
    case CLATCH_REDUCE_MIN:
    case CLATCH_REDUCE_MAX:
        return extreme(terms, reduction == CLATCH_REDUCE_MAX);
    case CLATCH_REDUCE_ARGMIN:
    case CLATCH_REDUCE_ARGMAX:
        return exactly(place_of_extreme(terms, reduction == CLATCH_REDUCE_ARGMAX));
    case CLATCH_REDUCE_ALL:
        return exactly(count_nonzero(terms) == terms->count);
    case CLATCH_REDUCE_ANY:
        return exactly(count_nonzero(terms) > 0);
    default:
        return calculated(reduction, terms, correction);
    }
}

/* The places of the elements whose indices are 0 on all other axes, in row-major order. */
static int64_t *places_along(const struct shape *shape, unsigned axes, int64_t *count)
{
    *count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        *count *= axes >> axis & 1 ? shape->lengths[axis] : 1;
    int64_t *places = allocate(*count, sizeof *places), listed = 1, span = 1;
    for (int axis = shape->rank - 1; *count && axis >= 0; span *= shape->lengths[axis--]) {
        const int64_t length = axes >> axis & 1 ? shape->lengths[axis] : 1;
        for (int64_t i = listed; i < listed * length; i++)
            places[i] = places[i - listed] + span;
        listed *= length;
    }
    return places;
}

void reference_reduce(clatch_reduction reduction, struct test_tensor *out,
                      const struct test_tensor *x, unsigned axes, double correction)
{
    struct terms terms = {out->form.dtype, x->form.dtype,
                          .arithmetic = arithmetic_type(out->form.dtype, x->form.dtype, 0)};
    int64_t outputs, *firsts = places_along(&x->shape, ~axes, &outputs);
    int64_t *places = places_along(&x->shape, axes, &terms.count);
    terms.values = allocate(terms.count, sizeof *terms.values);
    for (int64_t flat = 0; flat < outputs; flat++) {
        for (int64_t i = 0; i < terms.count; i++)
            terms.values[i] = tensor_get(x, firsts[flat] + places[i]);
        tensor_expect_within(out, flat, reduced(reduction, &terms, correction));
    }
    free(terms.values);
    free(places);
    free(firsts);
}

void reference_cumulative_sum(struct test_tensor *out, const struct test_tensor *x, int axis)
{
    const clatch_dtype arithmetic = arithmetic_type(out->form.dtype, x->form.dtype, 0);
    int64_t rows, *firsts = places_along(&x->shape, ~(1U << axis), &rows);
    int64_t length, *places = places_along(&x->shape, 1U << axis, &length);
    for (int64_t row = 0; row < rows; row++) {
        struct sum sum = {.arithmetic = arithmetic};
        for (int64_t i = 0; i < length; i++) {
            sum_add(&sum, format_round(arithmetic, tensor_get(x, firsts[row] + places[i])), 1);
            tensor_expect_within(out, firsts[row] + places[i], sum_result(&sum, out->form.dtype));
        }
    }
    free(places);
    free(firsts);
}

struct line {
    const struct test_tensor *tensor;
    int64_t first, step;
};

static struct interval dot_of(clatch_dtype out, struct line x, struct line y, int64_t count)
{
    const clatch_dtype arithmetic =
        arithmetic_type(out, x.tensor->form.dtype, y.tensor->form.dtype);
    struct sum sum = {.arithmetic = arithmetic};
    for (int64_t i = 0; i < count; i++)
        sum_add(&sum, format_round(arithmetic, tensor_get(x.tensor, x.first + i * x.step)),
                format_round(arithmetic, tensor_get(y.tensor, y.first + i * y.step)));
    return sum_result(&sum, out);
}

void reference_dot(struct test_tensor *out, const struct test_tensor *x,
                   const struct test_tensor *y)
{
    for (int64_t i = 0; i < out->count; i++) {
        const struct line row = {x, tensor_place(x, 1, &out->shape, i), 1};
        const struct line column = {y, tensor_place(y, 1, &out->shape, i), 1};
        tensor_expect_within(out, i, dot_of(out->form.dtype, row, column, tensor_length(x, 0)));
    }
}

void reference_product_of_dots(struct test_tensor *c, const struct test_tensor *a,
                               const struct test_tensor *b, const clatch_gemm_options *options,
                               bool is_gemv)
{
    const struct matrices matrices = matrices_of(c, a, b, options, is_gemv);
    for (int64_t i = 0; i < c->count; i++) {
        const struct line row = {a, row_start(&matrices, i), matrices.row_step};
        const struct line column = {b, column_start(&matrices, i), matrices.column_step};
        tensor_expect_within(c, i, dot_of(c->form.dtype, row, column, matrices.k));
    }
}
