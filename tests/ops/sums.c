/* Running sums, dot products, and the matrix products that are made of those. */
#include "ops/groups.h"

struct variant {
    struct form out, x, y;
};

/* Integers have any size, so that they wrap. Sums of whole numbers are exact. */
static struct test_tensor *terms(const char *name, struct form form, struct shape shape,
                                 struct form out, bool whole)
{
    if (whole)
        return case_whole_numbers(name, form, shape, format_least(form.dtype) < 0 ? -1 : 0, 3);
    return case_input(name, form, shape,
                      format_is_float(form.dtype)  ? 1
                      : format_is_float(out.dtype) ? 1000
                                                   : INFINITY);
}

static void check_running_sum(struct variant variant, struct shape shape, int axis, bool whole)
{
    if (!case_begin(shape_count(&shape), "cumulative_sum of %s %s along %d%s",
                    clatch_dtype_name(variant.x.dtype), shape_text(shape), axis,
                    whole ? ", whole" : ""))
        return;
    struct test_tensor *x = terms("x", variant.x, shape, variant.out, whole);
    /* It spreads forward only. */
    if (format_is_float(variant.x.dtype) && !whole && x->count)
        tensor_set(x, x->count - 1 - x->count / 16, NAN);
    struct test_tensor *out = output_or_in_place(variant.out, shape, x);
    reference_cumulative_sum(out, x, axis < 0 ? axis + shape.rank : axis);
    CASE_RUN(clatch_cumulative_sum(test_stream(), out->view, x->view, axis));
}

static const int64_t lengths[] = {0, 1, 2, 7, 8, 9, 255, 256, 257, 1024, 1025, 4097, 70000};

START_TEST(running_sums_of_every_length)
{
    const struct variant plain = {.out = F32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_running_sum(plain, SHAPE(3, lengths[i]), -1, true);
        check_running_sum(plain, SHAPE(lengths[i], 3), 0, true);
    }
    check_running_sum(plain, SHAPE(3, 1025), 1, false);
    check_running_sum(plain, SHAPE(5, 1031), 0, false);
    check_running_sum(plain, SHAPE(19999), 0, false);
    check_running_sum(plain, SHAPE(70001), 0, true);
    check_running_sum(plain, SHAPE(300001), 0, true);
    for (int axis = 0; cases_include_large() && axis < 2; axis++)
        check_running_sum(plain, SHAPE(300, 4104), axis, true);
    if (cases_include_large())
        check_running_sum(plain, SHAPE(5000000), 0, true);
}
END_TEST

START_TEST(running_sum_types_and_layouts)
{
    static const struct variant variants[] = {
        {.out = IN_PLACE, F16(REVERSED)},
        {.out = I64(STEPPED), BOOL(DENSE)},
        {.out = IN_PLACE, U64(DENSE)},
        {.out = F64(TRANSPOSED), F32(UNALIGNED)},
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        check_running_sum(variants[v], SHAPE(2, 33, 67), 1 + (int)v % 2, false);
        if (cases_sweep() || cases_include_large())
            check_running_sum(variants[v], SHAPE(70001), 0, false);
    }
    for (int i = 1; cases_sweep() && i < PLAIN_TYPE_COUNT; i++)
        check_running_sum((struct variant){.out = IN_PLACE, {plain_types[i], DENSE}}, SHAPE(33, 67),
                          i % 2, false);
}
END_TEST

static void check_dot(struct variant variant, struct shape x_shape, struct shape y_shape,
                      bool whole)
{
    if (!case_begin(shape_count(&x_shape), "dot of %s %s%s", clatch_dtype_name(variant.x.dtype),
                    shape_text(x_shape), whole ? ", whole" : ""))
        return;
    struct test_tensor *x = terms("x", variant.x, x_shape, variant.out, whole);
    struct test_tensor *y = terms("y", variant.y, y_shape, variant.out, whole);
    struct test_tensor *out = case_output("out", variant.out, shape_without(x_shape, 1));
    reference_dot(out, x, y);
    CASE_RUN(clatch_dot(test_stream(), out->view, x->view, y->view));
}

START_TEST(dot_products)
{
    const struct variant plain = {F32(DENSE), F32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_dot(plain, SHAPE(3, lengths[i]), SHAPE(lengths[i]), true);
    check_dot(plain, SHAPE(3, 1025), SHAPE(3, 1025), false);
    check_dot((struct variant){F32(DENSE), F16(TRANSPOSED), BF16(REVERSED)}, SHAPE(9, 67),
              SHAPE(9, 67), false);
    if (cases_include_large())
        check_dot(plain, SHAPE(2000000), SHAPE(2000000), true);
}
END_TEST

/* `transposes` is as for the products of floats. */
static void check_product_of_dots(struct variant variant, const char *transposes,
                                  struct shape c_shape, int64_t k)
{
    if (!case_begin(shape_count(&c_shape) * k, "product %s of %s to %s, k=%" PRId64, transposes,
                    clatch_dtype_name(variant.x.dtype), shape_text(c_shape), k))
        return;
    const bool is_gemv = !transposes[1];
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_a = transposes[0] == 'T';
    options.transpose_b = transposes[1] == 'T';
    struct test_tensor *c = case_output("c", variant.out, c_shape);
    const int64_t m = tensor_length(c, !is_gemv), n = tensor_length(c, 0);
    const struct shape batch = shape_without(c_shape, 2 - is_gemv);
    const struct shape a_shape = shape_of_matrices(batch, m, k, options.transpose_a);
    const struct shape b_shape =
        is_gemv ? SHAPE(k) : shape_of_matrices((struct shape){0}, k, n, options.transpose_b);
    struct test_tensor *a = terms("a", variant.x, a_shape, variant.out, false);
    struct test_tensor *b = terms("b", variant.y, b_shape, variant.out, false);
    reference_product_of_dots(c, a, b, &options, is_gemv);
    CASE_RUN(
        (is_gemv ? clatch_gemv : clatch_gemm)(test_stream(), c->view, a->view, b->view, &options));
}

START_TEST(products_of_f64_and_integers)
{
    const struct variant wide = {F64(DENSE), F64(DENSE), F64(DENSE)};
    check_product_of_dots(wide, "NN", SHAPE(2, 9, 17), 33);
    check_product_of_dots((struct variant){I32(DENSE), I8(DENSE), U8(PADDED)}, "NT", SHAPE(17, 9),
                          67);
    static const char *const transposes[] = {"NN", "NT", "TN", "TT", "N", "T"};
    for (size_t t = 0; cases_sweep() && t < COUNT_OF(transposes); t++) {
        check_product_of_dots(wide, transposes[t], SHAPE(2, 7, 33), t ? 67 : 0);
        check_product_of_dots((struct variant){U64(REVERSED), U64(DENSE), U64(STEPPED)},
                              transposes[t], SHAPE(7, 33), 19);
    }
}
END_TEST

START_TEST(sums_at_random)
{
    struct random random = {10};
    for (int i = 0; i < cases_random_count(); i++) {
        const enum format_class highest = i % 2 ? FORMAT_FLOAT : FORMAT_INTEGER;
        struct variant variant = {.out = random_form(&random, highest, highest)};
        variant.x = random_form(&random, i % 4 == 1 ? FORMAT_FLOAT : FORMAT_BOOL, highest);
        variant.y = random_form(&random, FORMAT_BOOL, highest);
        struct shape shape = random_shape(&random, 1 + i % 5, 3);
        shape.lengths[random_below(&random, shape.rank)] +=
            random_below(&random, 6000 / shape_count(&shape));
        check_dot(variant, shape, random_broadcast(&random, shape, 1), i % 3 == 0);
        check_running_sum(variant, shape, (int)random_below(&random, shape.rank), i % 3 == 0);
    }
}
END_TEST

/* Each -2 waits for a -0.5 among floats, so that no product of neighbours leaves the range. */
static void check_running_product(struct form out_form, struct form x_form, int64_t rows,
                                  int64_t length)
{
    if (!case_begin(10 * rows * length, "running product of %s %s", clatch_dtype_name(x_form.dtype),
                    shape_text(SHAPE(rows, length))))
        return;
    const bool is_float = format_is_float(x_form.dtype);
    struct test_tensor *x = case_output("x", x_form, SHAPE(rows, length)),
                       *out = case_output("out", out_form, x->shape);
    for (int64_t row = 0; row < rows; row++) {
        double product = 1;
        uint64_t bits = 1;
        for (int64_t i = row * length; i < (row + 1) * length; i++) {
            const int64_t odd = 2 * random_below(case_random(), 9) - 9;
            const double factor = odd < 0 ? 1 : fabs(product) > 1 ? -0.5 : odd % 3 ? -2 : -1;
            product *= factor;
            bits *= (uint64_t)odd;
            tensor_set(x, i, is_float ? factor : (double)odd);
            const long double value = is_float ? product : format_wrap(out->form.dtype, bits);
            tensor_expect_within(out, i, (struct interval){value, value});
        }
    }
    CASE_RUN(clatch_cumulative_product(test_stream(), out->view, x->view, 1));
}

START_TEST(running_products)
{
    static const int64_t sizes[][2] = {{2, 0}, {1, 1}, {3, 9}, {2, 1031}, {1, 70001}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_running_product(FORM(F32(DENSE)), FORM(F16(STEPPED)), sizes[i][0], sizes[i][1]);
        check_running_product(FORM(I64(STEPPED)), FORM(I8(DENSE)), sizes[i][0], sizes[i][1]);
    }
}
END_TEST

void add_sum_tests(Suite *suite)
{
    ADD_TEST(suite, running_sums_of_every_length);
    ADD_TEST(suite, running_sum_types_and_layouts);
    ADD_TEST(suite, dot_products);
    ADD_TEST(suite, products_of_f64_and_integers);
    ADD_TEST(suite, sums_at_random);
    ADD_TEST(suite, running_products);
}
