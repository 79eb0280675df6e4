/* The k largest or smallest elements, against a stable sort of exact values. */
#include "ops/groups.h"
#include "ops/types.h"

#include <stdlib.h>

struct variant {
    struct form values, places, x;
};

struct element {
    long double value;
    int64_t place;
    int direction;
};

static int by_standing(const void *first, const void *second)
{
    const struct element *a = first, *b = second;
    const int order = isnan(a->value) || isnan(b->value)
                          ? !!isnan(a->value) - !!isnan(b->value)
                          : (a->value > b->value) - (a->value < b->value);
    return order ? order * a->direction : (a->place > b->place) - (a->place < b->place);
}

static void expect_top(struct test_tensor *values, struct test_tensor *places,
                       const struct test_tensor *x, const clatch_top_k_options *options)
{
    const int64_t length = x->shape.lengths[options->axis],
                  k = values->shape.lengths[options->axis];
    int64_t step = 1;
    for (int axis = options->axis + 1; axis < x->shape.rank; axis++)
        step *= x->shape.lengths[axis];
    struct element *row = allocate((size_t)length, sizeof *row);
    for (int64_t line = 0; k && line < values->count / k; line++) {
        const int64_t outer = line / step, inner = line % step;
        for (int64_t i = 0; i < length; i++)
            row[i] = (struct element){tensor_get(x, (outer * length + i) * step + inner), i,
                                      options->smallest ? 1 : -1};
        qsort(row, (size_t)length, sizeof *row, by_standing);
        for (int64_t i = 0; i < k; i++) {
            const int64_t flat = (outer * k + i) * step + inner;
            tensor_expect_within(values, flat, (struct interval){row[i].value, row[i].value});
            tensor_expect_within(places, flat, (struct interval){row[i].place, row[i].place});
        }
    }
    free(row);
}

/* With `ties`, the elements are the few values at the edges of their type. */
static void check_top(struct variant variant, struct shape shape, int axis, int64_t k,
                      bool smallest, bool ties)
{
    const clatch_dtype dtype = variant.values.dtype = variant.x.dtype;
    if (!case_begin(10 * shape_count(&shape) + 100 * k, "top %" PRId64 " of %s %s along %d%s%s", k,
                    clatch_dtype_name(dtype), shape_text(shape), axis, smallest ? ", smallest" : "",
                    ties ? ", ties" : ""))
        return;
    struct test_tensor *x = case_output("x", variant.x, shape);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i,
                   ties ? special_value(
                              dtype, (int)random_below(case_random(), special_value_count(dtype)))
                        : random_wide_value(dtype, case_random()));
    shape.lengths[axis] = k;
    struct test_tensor *values = case_output("values", variant.values, shape);
    struct test_tensor *places = case_output("places", variant.places, shape);
    const clatch_top_k_options options = {sizeof options, axis, smallest};
    expect_top(values, places, x, &options);
    CASE_RUN(clatch_top_k(test_stream(), values->view, places->view, x->view, k, &options));
}

START_TEST(top_k_of_every_length)
{
    static const int64_t lengths[] = {0, 1, 2, 7, 255, 256, 257, 1024, 1025, 4609, 70001};
    const struct variant plain = {F32(DENSE), I32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const int64_t length = lengths[i], counts[] = {1, 8, length / 3, length};
        for (size_t c = 0; c < COUNT_OF(counts); c++)
            check_top(plain, SHAPE(2, length), 1, min_i64(counts[c], length), i % 2,
                      (i / 2 + c) % 2);
    }
    /* Many long rows select their best rather than sort. */
    check_top(plain, SHAPE(64, 1030), 1, 5, false, true);
    if (cases_include_large())
        check_top(plain, SHAPE(64, 152064), 1, 40, false, false);
}
END_TEST

START_TEST(top_k_types_and_layouts)
{
    static const struct variant variants[] = {
        {F16(STEPPED), I64(REVERSED), F16(TRANSPOSED)},
        {I8(REVERSED), I32(PADDED), I8(UNALIGNED)},
        {U64(DENSE), I64(TRANSPOSED), U64(REVERSED)},
    };
    for (size_t v = 0; v < 2 * COUNT_OF(variants); v++)
        check_top(variants[v / 2], SHAPE(3, 5, 67), 2, 19, v % 2, v % 2);
    for (int i = 2; cases_sweep() && i < 2 * PLAIN_TYPE_COUNT; i++)
        check_top((struct variant){ABSENT, I64(DENSE), {plain_types[i / 2], DENSE}}, SHAPE(300, 3),
                  0, 270, i % 2, true);
}
END_TEST

START_TEST(top_k_at_random)
{
    struct random random = {11};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.x = random_form(&random, FORMAT_INTEGER, FORMAT_FLOAT)};
        variant.values = random_float_form(&random);
        variant.places = random_index_form(&random);
        struct shape shape = random_shape(&random, 1 + i % 5, 3);
        const int axis = (int)random_below(&random, shape.rank);
        shape.lengths[axis] += random_below(&random, 3000 / shape_count(&shape));
        check_top(variant, shape, axis, 1 + random_below(&random, shape.lengths[axis]), i % 2,
                  i % 3 == 0);
    }
}
END_TEST

void add_top_k_tests(Suite *suite)
{
    ADD_TEST(suite, top_k_of_every_length);
    ADD_TEST(suite, top_k_types_and_layouts);
    ADD_TEST(suite, top_k_at_random);
}
