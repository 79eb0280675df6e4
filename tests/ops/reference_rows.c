/* References for the ops that work on whole rows. */
#include "ops/reference.h"

#include <math.h>

/* OpenCL's limits, in roundings: twice its units in the last place. */
enum {
    EXP_ROUNDINGS = 6,
    DIVIDE_ROUNDINGS = 5,
    SQRT_ROUNDINGS = 6,
    ANGLE_ROUNDINGS = 4,
    SINE_ROUNDINGS = 8,
};

/* Scales a row of the model by 1 / sqrt(mean square + epsilon), and by the weight. */
static void normalise_row(struct test_tensor *out, int64_t first, struct bounded squares,
                          const struct test_tensor *weight, double epsilon)
{
    const int64_t length = tensor_length(out, 0);
    const double mean = squares.value / (double)length + epsilon;
    /* A square root halves a relative error. */
    struct bounded factor = {1 / sqrt(mean),
                             squares.error / (double)length / mean / 2 / sqrt(mean)};
    factor =
        bounded_rounded(factor, (DIVIDE_ROUNDINGS + 2) / 2.0 + SQRT_ROUNDINGS + DIVIDE_ROUNDINGS);
    for (int64_t i = first; i < first + length; i++) {
        struct bounded value = bounded_multiply(out->values[i], factor);
        if (weight)
            value = bounded_multiply(value, *tensor_part(weight, 0, &out->shape, i));
        tensor_expect(out, i, value);
    }
}

static struct bounded sum_of_squares(const struct bounded *row, int64_t length)
{
    struct bounded_sum squares = {0};
    for (int64_t i = 0; i < length; i++)
        bounded_sum_add(&squares, bounded_multiply(row[i], row[i]), 0);
    return bounded_sum_total(&squares);
}

static void expect_input(struct test_tensor *out, const struct test_tensor *x)
{
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, *tensor_part(x, 0, &out->shape, i));
}

void reference_rms_norm(struct test_tensor *out, const struct test_tensor *x,
                        const struct test_tensor *weight, double epsilon)
{
    const int64_t length = tensor_length(out, 0);
    expect_input(out, x);
    for (int64_t first = 0; first < out->count; first += length)
        normalise_row(out, first, sum_of_squares(out->values + first, length), weight, epsilon);
}

static void centre_row(struct bounded *row, int64_t length)
{
    double sum = 0, magnitude = 0, carried = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += row[i].value;
        magnitude += fabs(row[i].value);
        carried += row[i].error;
    }
    const double error = MEAN_ROUNDINGS * F32_ROUNDING * magnitude + carried;
    for (int64_t i = 0; i < length; i++)
        row[i] =
            bounded_add(row[i], (struct bounded){-sum / (double)length, error / (double)length});
}

void reference_layer_norm(struct test_tensor *out, const struct test_tensor *x,
                          const struct test_tensor *weight, const struct test_tensor *bias,
                          double epsilon)
{
    const int64_t length = tensor_length(out, 0);
    expect_input(out, x);
    for (int64_t first = 0; first < out->count; first += length) {
        centre_row(out->values + first, length);
        normalise_row(out, first, sum_of_squares(out->values + first, length), weight, epsilon);
    }
    for (int64_t i = 0; bias && i < out->count; i++)
        tensor_expect(out, i, bounded_add(out->values[i], *tensor_part(bias, 0, &out->shape, i)));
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
                    const struct test_tensor *components, const clatch_rope_options *options)
{
    const struct shape outer = shape_without(out->shape, 1);
    const int64_t length = tensor_length(out, 0);
    const int64_t pairs =
        (options->dimensions ? options->dimensions : length - options->offset) / 2;
    const bool halves = options->layout == CLATCH_ROPE_HALVES;
    expect_input(out, x);
    for (int64_t row = 0; row * length < out->count; row++)
        for (int64_t i = 0; i < pairs; i++) {
            const double power = -(double)i / (double)pairs * log(options->base);
            const double component = components
                                         ? fmax(0, fmin(components->values[i].value,
                                                        (double)tensor_length(positions, 0) - 1))
                                         : 0;
            const double angle =
                tensor_part(positions, components != NULL, &outer, row)[(int)component].value *
                options->position_scale * exp(power) / (divisors ? divisors->values[i].value : 1);
            /* Whole turns cost no digits. */
            const double error =
                ANGLE_ROUNDINGS * F32_ROUNDING * fmin(fabs(angle), M_PI) + 0x1p-40 * fabs(angle);
            struct bounded *first =
                out->values + row * length + options->offset + (halves ? i : 2 * i);
            rotate_pair(first, first + (halves ? pairs : 1), (struct bounded){angle, error},
                        options->magnitude);
        }
}
