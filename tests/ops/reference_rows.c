/* References for reductions and for the ops that work on whole rows. */
#include "ops/reference.h"

#include <math.h>
#include <stdlib.h>

/* OpenCL's limits, in roundings: twice its units in the last place. */
enum {
    EXP_ROUNDINGS = 6,
    DIVIDE_ROUNDINGS = 5,
    SQRT_ROUNDINGS = 6,
    POW_ROUNDINGS = 32,
    SINE_ROUNDINGS = 8,
};

static int64_t reduced_place(const struct shape *shape, unsigned axes, int64_t flat)
{
    int64_t place = 0, span = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) {
            place += flat % shape->lengths[axis] * span;
            span *= shape->lengths[axis];
        }
        flat /= shape->lengths[axis];
    }
    return place;
}

struct reduced {
    struct bounded_sum sum;
    double least, most;
    bool has_nan, has_fraction;
};

static struct bounded reduced_value(clatch_reduction reduction, const struct reduced *reduced)
{
    if (reduced->has_nan)
        return bounded_exact(NAN);
    if (reduction == CLATCH_REDUCE_MIN || reduction == CLATCH_REDUCE_MAX)
        return bounded_exact(reduction == CLATCH_REDUCE_MIN ? reduced->least : reduced->most);
    struct bounded total = bounded_sum_total(&reduced->sum);
    /* Small whole numbers add up exactly in any order, so one lost term of many still shows. */
    if (reduction == CLATCH_REDUCE_SUM && !reduced->has_fraction &&
        reduced->sum.magnitude <= 0x1p24)
        total.error = 0;
    if (reduction == CLATCH_REDUCE_SUM)
        return total;
    const double count = (double)reduced->sum.count;
    return bounded_rounded((struct bounded){total.value / count, total.error / count},
                           DIVIDE_ROUNDINGS + 1);
}

void reference_reduce(clatch_reduction reduction, struct test_tensor *out,
                      const struct test_tensor *x, unsigned axes)
{
    struct reduced *all = calloc(out->count + 1, sizeof *all);
    if (!all)
        abort();
    for (int64_t i = 0; i < x->count; i++) {
        struct reduced *reduced = &all[reduced_place(&x->shape, axes, i)];
        const double value = x->values[i].value;
        reduced->least = reduced->sum.count ? fmin(reduced->least, value) : value;
        reduced->most = reduced->sum.count ? fmax(reduced->most, value) : value;
        reduced->has_nan |= isnan(value) != 0;
        reduced->has_fraction |= value != floor(value);
        bounded_sum_add(&reduced->sum, x->values[i], 0);
    }
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, reduced_value(reduction, &all[i]));
    free(all);
}

void reference_rms_norm(struct test_tensor *out, const struct test_tensor *x,
                        const struct test_tensor *weight, double epsilon)
{
    const int64_t length = tensor_length(out, 0);
    for (int64_t first = 0; first < out->count; first += length) {
        struct bounded_sum squares = {0};
        for (int64_t i = first; i < first + length; i++) {
            const struct bounded value = *tensor_part(x, 0, &out->shape, i);
            bounded_sum_add(&squares, bounded_multiply(value, value), 0);
        }
        const struct bounded total = bounded_sum_total(&squares);
        const double mean = total.value / (double)length + epsilon;
        /* A square root halves a relative error. */
        struct bounded factor = {1 / sqrt(mean),
                                 total.error / (double)length / mean / 2 / sqrt(mean)};
        factor = bounded_rounded(factor,
                                 (DIVIDE_ROUNDINGS + 2) / 2.0 + SQRT_ROUNDINGS + DIVIDE_ROUNDINGS);
        for (int64_t i = first; i < first + length; i++) {
            struct bounded value = bounded_multiply(*tensor_part(x, 0, &out->shape, i), factor);
            if (weight)
                value = bounded_multiply(value, *tensor_part(weight, 0, &out->shape, i));
            tensor_expect(out, i, value);
        }
    }
}

void reference_weights(struct bounded *scores, int64_t count)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, scores[i].value);
    struct bounded_sum sum = {0};
    for (int64_t i = 0; i < count; i++) {
        if (scores[i].value == -INFINITY) {
            scores[i] = bounded_exact(0);
            continue;
        }
        /* The difference is rounded, perhaps after a change of base, and a running maximum takes
         * exp once more. */
        const double value = exp(scores[i].value - largest);
        const double slip =
            scores[i].error + 2 * F32_ROUNDING * (fabs(scores[i].value) + fabs(largest));
        scores[i] =
            bounded_rounded((struct bounded){value, value * expm1(slip)}, 2 * EXP_ROUNDINGS);
        bounded_sum_add(&sum, scores[i], 0);
    }
    const struct bounded total = bounded_sum_total(&sum);
    const struct bounded share =
        bounded_rounded((struct bounded){1 / total.value, total.error / total.value / total.value},
                        DIVIDE_ROUNDINGS);
    for (int64_t i = 0; i < count; i++)
        if (sum.count && (scores[i].error != 0 || isnan(total.value)))
            scores[i] = bounded_multiply(scores[i], share);
}

void reference_softmax(struct test_tensor *out, const struct test_tensor *x,
                       const struct test_tensor *mask, double scale)
{
    const struct bounded factor = bounded_rounded(bounded_exact(scale), 1);
    for (int64_t i = 0; i < out->count; i++) {
        const struct bounded score = bounded_multiply(*tensor_part(x, 0, &out->shape, i), factor);
        tensor_expect(out, i,
                      mask ? bounded_add(score, *tensor_part(mask, 0, &out->shape, i)) : score);
    }
    for (int64_t first = 0; first < out->count; first += tensor_length(out, 0))
        reference_weights(out->values + first, tensor_length(out, 0));
}

static void rotate_pair(struct bounded *first, struct bounded *second, struct bounded angle,
                        double magnitude)
{
    const double error = fabs(magnitude) * (angle.error + (SINE_ROUNDINGS + 2) * F32_ROUNDING);
    const struct bounded cosine = {magnitude * cos(angle.value), error};
    const struct bounded sine = {magnitude * sin(angle.value), error}, x = *first, y = *second;
    *first =
        reference_op(CLATCH_OP_SUBTRACT, bounded_multiply(x, cosine), bounded_multiply(y, sine));
    *second = bounded_add(bounded_multiply(x, sine), bounded_multiply(y, cosine));
}

void reference_rope(struct test_tensor *out, const struct test_tensor *x,
                    const struct test_tensor *positions, const struct test_tensor *divisors,
                    const clatch_rope_options *options)
{
    const struct shape outer = shape_without(out->shape, 1);
    const int64_t length = tensor_length(out, 0);
    const int64_t pairs = (options->dimensions ? options->dimensions : length) / 2;
    const bool halves = options->layout == CLATCH_ROPE_HALVES;
    reference_copy(out, x);
    for (int64_t row = 0; row * length < out->count; row++)
        for (int64_t i = 0; i < pairs; i++) {
            const double power = -(double)i / (double)pairs * log(options->base);
            const double angle = tensor_part(positions, 0, &outer, row)->value *
                                 options->position_scale * exp(power) /
                                 (divisors ? divisors->values[i].value : 1);
            /* The power magnifies the rounding of its exponent. */
            const double roundings = POW_ROUNDINGS + 2 * fabs(power) + DIVIDE_ROUNDINGS + 4;
            struct bounded *first = out->values + row * length + (halves ? i : 2 * i);
            rotate_pair(first, first + (halves ? pairs : 1),
                        bounded_rounded(bounded_exact(angle), roundings), options->magnitude);
        }
}
