/* Resizing, against the filters' textbook formulas over every element and a wide margin. */
#include "ops/groups.h"

#include <stdlib.h>

/* A weight is off by at most this many roundings of 1. */
#define WEIGHT_ROUNDINGS 16

static double filter_at(const clatch_resize2d_options *options, double offset)
{
    const double d = fabs(offset), a = options->cubic_slope;
    if (options->filter == CLATCH_FILTER_NEAREST)
        return offset > -0.5 && offset <= 0.5;
    if (options->filter == CLATCH_FILTER_LINEAR)
        return fmax(1 - d, 0);
    return d <= 1  ? (a + 2) * d * d * d - (a + 3) * d * d + 1
           : d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a
                   : 0;
}

static double rounded_up(double place)
{
    return ceil(place * 0x1p32) * 0x1p-32;
}

/* For each output, each element's share in it. The caller frees them. */
static struct bounded *shares_along(const clatch_resize2d_options *options, int axis,
                                    int64_t length, int64_t outputs)
{
    const bool blends = options->filter != CLATCH_FILTER_NEAREST;
    const double step =
        options->step[axis] != 0 ? options->step[axis] : (double)length / (double)outputs;
    const double start = options->step[axis] != 0 ? options->start[axis] : step / 2 - 0.5;
    const double width =
        options->antialias && blends ? fmin(fmax(fabs(step), 1), (double)length) : 1;
    const int64_t margin = options->skips_outside && blends ? 0 : 2 * length + 20;
    struct bounded *all = allocate((size_t)(outputs * length), sizeof *all);
    for (int64_t i = 0; i < outputs; i++) {
        const double place = rounded_up(start) + (double)i * rounded_up(step);
        struct bounded *shares = all + i * length;
        double total = 0, total_error = 0;
        for (int64_t at = -margin; at < length + margin; at++) {
            const double offset = ((double)at - place) / width, weight = filter_at(options, offset);
            const double error =
                blends && fabs(offset) < 2.001 ? WEIGHT_ROUNDINGS * F32_ROUNDING : 0;
            struct bounded *share = &shares[max_i64(0, min_i64(at, length - 1))];
            *share = (struct bounded){share->value + weight, share->error + error};
            total += weight;
            total_error += error;
        }
        for (int64_t at = 0; at < length; at++) {
            shares[at].value /= total;
            shares[at].error =
                (shares[at].error + fabs(shares[at].value) * total_error) / fabs(total);
        }
    }
    return all;
}

struct variant {
    struct form out, x;
    clatch_filter filter;
};

static void check_resize(struct variant variant, const int64_t from[2], const int64_t to[2],
                         clatch_resize2d_options options)
{
    if (!case_begin(100 * to[0] * to[1],
                    "filter %d from %s to %" PRId64 "x%" PRId64 ", step %g, antialias %d, skips %d",
                    variant.filter, shape_text(SHAPE(from[0], from[1])), to[0], to[1],
                    options.step[1], options.antialias, options.skips_outside))
        return;
    options.size = sizeof options;
    options.filter = variant.filter;
    struct test_tensor *x = case_input("x", variant.x, SHAPE(3, from[0], from[1]), 4);
    struct test_tensor *out = case_output("out", variant.out, SHAPE(3, to[0], to[1]));
    struct bounded *down = shares_along(&options, 0, from[0], to[0]),
                   *across = shares_along(&options, 1, from[1], to[1]);
    for (int64_t i = 0; i < out->count; i++) {
        const struct bounded *image = x->values + i / (to[0] * to[1]) * from[0] * from[1];
        struct bounded_sum sum = {0};
        for (int64_t at = 0; at < from[0] * from[1]; at++) {
            const struct bounded row = down[i / to[1] % to[0] * from[0] + at / from[1]],
                                 column = across[i % to[1] * from[1] + at % from[1]];
            if ((row.value != 0 || row.error != 0) && (column.value != 0 || column.error != 0))
                bounded_sum_add(&sum, bounded_multiply(bounded_multiply(row, column), image[at]),
                                0);
        }
        tensor_expect(out, i,
                      variant.filter == CLATCH_FILTER_NEAREST ? bounded_exact(sum.value)
                                                              : bounded_sum_total(&sum));
    }
    free(down);
    free(across);
    CASE_RUN(clatch_resize2d(test_stream(), out->view, x->view, to[0], to[1], &options));
}

START_TEST(every_filter_up_and_down)
{
    static const struct variant variants[] = {
        {BF16(PADDED), BF16(STEPPED), CLATCH_FILTER_NEAREST},
        {F32(DENSE), F32(DENSE), CLATCH_FILTER_LINEAR},
        {F32(TRANSPOSED), F16(REVERSED), CLATCH_FILTER_CUBIC},
    };
    static const int64_t sizes[][2] = {{1, 1}, {4, 6}, {6, 9}, {13, 5}, {2, 23}};
    static const clatch_resize2d_options choices[] = {
        {.cubic_slope = -0.75},
        {.cubic_slope = -0.5, .antialias = 1, .skips_outside = 1},
        {.cubic_slope = -0.5, .antialias = 1},
        {.start = {-2.5, 7}, .step = {0.75, -0.3}, .cubic_slope = -0.75},
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t c = 0; c < COUNT_OF(choices); c++)
            for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(sizes); i++)
                check_resize(variants[v], sizes[i / COUNT_OF(sizes)], sizes[i % COUNT_OF(sizes)],
                             choices[c]);
}
END_TEST

START_TEST(an_infinity_without_weight_stays_out)
{
    if (!case_begin(4, "resize to the same size"))
        return;
    const double values[] = {1, INFINITY, -2, 3};
    struct test_tensor *x = case_values("x", CLATCH_F32, SHAPE(2, 2), values);
    struct test_tensor *out = case_output("out", FORM(F32(DENSE)), SHAPE(2, 2));
    tensor_expect_values(out, values, 0);
    CASE_RUN(clatch_resize2d(test_stream(), out->view, x->view, 2, 2, NULL));
}
END_TEST

void add_resize_tests(Suite *suite)
{
    ADD_TEST(suite, every_filter_up_and_down);
    ADD_TEST(suite, an_infinity_without_weight_stays_out);
}
