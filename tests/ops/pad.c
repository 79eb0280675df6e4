/* Padding, against a walk that turns round or starts again at the ends of an axis. */
#include "ops/groups.h"
#include "ops/types.h"

enum {
    CONSTANT = 1
};

/* The element at `place`, or -1 for the constant. */
static int64_t walk_to(int64_t place, int64_t length, clatch_padding padding)
{
    if (padding == CLATCH_PAD_CONSTANT)
        return place >= 0 && place < length ? place : -1;
    int64_t at = 0, way = place < 0 ? -1 : 1;
    for (int64_t steps = place * way; steps > 0 && length > 1; steps--) {
        const bool is_at_end = at + way < 0 || at + way == length;
        if (is_at_end && padding == CLATCH_PAD_REFLECT)
            way = -way;
        if (!is_at_end || padding != CLATCH_PAD_EDGE)
            at = (at + way + length) % length;
    }
    return at;
}

static void check_pad(struct form out_form, struct form x_form, struct shape shape,
                      clatch_pad_options options)
{
    struct shape padded = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        padded.lengths[axis] += options.before[axis] + options.after[axis];
    if (!case_begin(shape_count(&padded), "padding %d of %s %s, %" PRId64 " elements",
                    options.padding, clatch_dtype_name(x_form.dtype), shape_text(shape),
                    shape_count(&padded)))
        return;
    options.size = sizeof options;
    options.value = CONSTANT;
    out_form.dtype = x_form.dtype;
    struct test_tensor *x = case_output("x", x_form, shape),
                       *out = case_output("out", out_form, padded);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, random_wide_value(x_form.dtype, case_random()));
    for (int64_t i = 0; i < out->count; i++) {
        int64_t rest = i, source = 0, step = 1;
        for (int axis = shape.rank - 1; axis >= 0 && source >= 0; axis--) {
            const int64_t at = walk_to(rest % padded.lengths[axis] - options.before[axis],
                                       shape.lengths[axis], options.padding);
            source = at < 0 ? -1 : source + at * step;
            rest /= padded.lengths[axis];
            step *= shape.lengths[axis];
        }
        const long double value = source < 0 ? CONSTANT : tensor_get(x, source);
        tensor_expect_within(out, i, (struct interval){value, value});
    }
    CASE_RUN(clatch_pad(test_stream(), out->view, x->view, &options));
}

START_TEST(every_padding)
{
    static const struct form forms[][2] = {{F32(DENSE), F32(DENSE)},
                                           {F16(TRANSPOSED), F16(REVERSED)},
                                           {I8(PADDED), I8(STEPPED)},
                                           {I64(REVERSED), I64(UNALIGNED)}};
    static const clatch_pad_options amounts[] = {
        {.before = {0, 0, 2}, .after = {0, 0, 3}},     {.before = {1, 2, 0}, .after = {2, 0, 1}},
        {.before = {0, 11, 23}, .after = {5, 0, 301}}, {.before = {0, -1, 3}, .after = {-1, 1, -3}},
        {.before = {0, 0, -9}, .after = {0, 0, 4}},    {.before = {0, 0, 9}, .after = {0, 0, -12}},
        {.before = {-1, 0, 0}, .after = {-1, 0, 0}},
    };
    for (clatch_padding padding = 0; padding <= CLATCH_PAD_WRAP; padding++)
        for (size_t i = 0; i < COUNT_OF(amounts); i++) {
            clatch_pad_options options = amounts[i];
            options.padding = padding;
            check_pad(forms[padding][0], forms[padding][1], SHAPE(2, 1 + 2 * (int)(i % 2), 7),
                      options);
        }
    check_pad(forms[0][0], forms[0][1], SHAPE(2, 0, 7), amounts[1]);
    check_pad(forms[0][0], forms[0][1], SHAPE(2, 3, 0), amounts[0]);
    check_pad(forms[0][0], forms[0][1], (struct shape){0}, (clatch_pad_options){0});
}
END_TEST

START_TEST(padding_at_random)
{
    struct random random = {21};
    for (int i = 0; i < cases_random_count(); i++) {
        const struct form x = random_form(&random, FORMAT_INTEGER, FORMAT_FLOAT);
        const struct shape shape =
            random_shape(&random, 1 + i % CLATCH_MAX_RANK, 2 + 3 * (i % 8 < 3));
        clatch_pad_options options = {.padding = (clatch_padding)random_below(&random, 4)};
        for (int axis = 0; axis < shape.rank; axis++) {
            options.before[axis] = random_below(&random, 4) - 1;
            options.after[axis] = random_below(&random, 2);
        }
        check_pad(random_float_form(&random), x, shape, options);
    }
}
END_TEST

void add_pad_tests(Suite *suite)
{
    ADD_TEST(suite, every_padding);
    ADD_TEST(suite, padding_at_random);
}
