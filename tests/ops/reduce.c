#include "ops/groups.h"

enum values {
    FRACTIONS,
    /* Their sums are exact. */
    WHOLE_NUMBERS,
    /* All on the far side of 0, so that a maximum or minimum that starts from 0 shows. */
    ONE_SIGN,
    WITH_NAN,
};

struct variant {
    clatch_reduction reduction;
    struct form out, x;
};

static struct test_tensor *reduced_input(struct variant variant, struct shape shape,
                                         enum values values)
{
    if (values == WHOLE_NUMBERS)
        return case_whole_numbers("x", variant.x, shape, -1, 3);
    struct test_tensor *x = case_input("x", variant.x, shape, 1);
    for (int64_t i = 0; values == ONE_SIGN && i < x->count; i++)
        tensor_set(x, i, x->values[i].value + (variant.reduction == CLATCH_REDUCE_MAX ? -2 : 2));
    if (values == WITH_NAN)
        tensor_set(x, random_below(case_random(), x->count), NAN);
    return x;
}

/* Bit i of `axes` says whether axis i is reduced. */
static void check_reduce(struct variant variant, struct shape shape, unsigned axes,
                         enum values values)
{
    static const char *const names[] = {"sum", "mean", "min", "max"};
    if (!case_begin(shape_count(&shape), "%s of %s, axis bits %u, values %d",
                    names[variant.reduction], shape_text(shape), axes, values))
        return;
    const bool keep_axes = random_below(case_random(), 2);
    struct shape reduced = {0};
    int list[CLATCH_MAX_RANK], count = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axes >> axis & 1)
            list[count++] = keep_axes ? axis : axis - shape.rank;
        if (keep_axes || !(axes >> axis & 1))
            reduced = shape_with(reduced, axes >> axis & 1 ? 1 : shape.lengths[axis]);
    }
    struct test_tensor *x = reduced_input(variant, shape, values);
    struct test_tensor *out = case_output("out", variant.out, reduced);
    reference_reduce(variant.reduction, out, x, axes);
    CASE_RUN(clatch_reduce(test_stream(), variant.reduction, out->view, x->view, count, list));
}

static const int64_t lengths[] = {1, 2, 7, 8, 9, 255, 256, 257, 1025, 4096, 70000};

START_TEST(sums_lose_no_term)
{
    const struct variant sum = {CLATCH_REDUCE_SUM, F32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_reduce(sum, SHAPE(3, lengths[i]), 2, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(lengths[i], 12), 1, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(12, lengths[i]), 1, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(3, lengths[i]), 3, WHOLE_NUMBERS);
    }
    check_reduce(sum, SHAPE(70000, 3), 2, WHOLE_NUMBERS);
    for (unsigned axes = 1; cases_include_large() && axes <= 3; axes++)
        check_reduce(sum, SHAPE(300, 14336), axes, WHOLE_NUMBERS);
}
END_TEST

START_TEST(reductions_over_inner_and_outer_axes)
{
    static const struct {
        struct variant variant;
        bool outer;
    } variants[] = {
        {{CLATCH_REDUCE_MEAN, F16(DENSE), F16(DENSE)}, false},
        {{CLATCH_REDUCE_MEAN, F32(STEPPED), BF16(UNALIGNED)}, true},
        {{CLATCH_REDUCE_MAX, F32(DENSE), F32(PADDED)}, false},
        {{CLATCH_REDUCE_MIN, BF16(REVERSED), F32(DENSE)}, true},
    };
    static const int64_t some_lengths[] = {5, 8, 300, 70000};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(some_lengths); i++)
            for (enum values values = ONE_SIGN; values <= WITH_NAN; values++)
                check_reduce(variants[v].variant,
                             variants[v].outer ? SHAPE(some_lengths[i], 9)
                                               : SHAPE(3, some_lengths[i]),
                             variants[v].outer ? 1 : 2, values);
}
END_TEST

START_TEST(reductions_over_scattered_or_empty_axes)
{
    const struct variant sum = {CLATCH_REDUCE_SUM, F32(DENSE), F32(DENSE)};
    check_reduce(sum, SHAPE(5, 6, 7, 9), 5, FRACTIONS);
    check_reduce(sum, SHAPE(5, 6, 7, 9), 10, FRACTIONS);
    check_reduce(sum, SHAPE(4, 0), 2, FRACTIONS);
    check_reduce(sum, SHAPE(4, 0), 1, FRACTIONS);
    check_reduce((struct variant){CLATCH_REDUCE_MEAN, F16(DENSE), F16(DENSE)}, SHAPE(4, 0), 2,
                 FRACTIONS);
    check_reduce((struct variant){CLATCH_REDUCE_MAX, F16(DENSE), F16(REVERSED)}, SHAPE(5, 6, 70), 7,
                 ONE_SIGN);
}
END_TEST

START_TEST(reductions_at_random)
{
    struct random random = {3};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.reduction = i % 4, .out = random_float_form(&random)};
        variant.x = random_float_form(&random);
        struct shape shape = random_shape(&random, 1 + (int)random_below(&random, 4), 4);
        shape.lengths[random_below(&random, shape.rank)] += random_below(&random, 1500);
        const unsigned axes = 1 + random_below(&random, (1 << shape.rank) - 1);
        check_reduce(variant, shape, axes, random_below(&random, WITH_NAN + 1));
    }
}
END_TEST

void add_reduce_tests(Suite *suite)
{
    ADD_TEST(suite, sums_lose_no_term);
    ADD_TEST(suite, reductions_over_inner_and_outer_axes);
    ADD_TEST(suite, reductions_over_scattered_or_empty_axes);
    ADD_TEST(suite, reductions_at_random);
}
