/* Small inputs on which tensor libraries are known to go wrong, with their answers written out. */
#include "ops/groups.h"

#include <pthread.h>
#include <stdlib.h>

#define VALUES(...) ((const double[]){__VA_ARGS__})

static struct test_tensor *filled(const char *name, clatch_dtype dtype, struct shape shape,
                                  double value)
{
    struct test_tensor *tensor = case_output(name, (struct form){dtype, DENSE}, shape);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set(tensor, i, value);
    return tensor;
}

static struct test_tensor *expecting(clatch_dtype dtype, struct shape shape, const double *values,
                                     double error)
{
    struct test_tensor *out = case_output("out", (struct form){dtype, DENSE}, shape);
    tensor_expect_values(out, values, error);
    return out;
}

/* For answers up to 100, which a division may miss by 2.5 units in the last place. */
#define DIVISION_ERROR (100 * 5 * F32_ROUNDING)

START_TEST(activations_do_not_overflow)
{
    if (case_begin(1, "swiglu of a gate of 100")) {
        struct test_tensor *gate = filled("gate", CLATCH_F16, SHAPE(1), 100);
        struct test_tensor *up = filled("up", CLATCH_F16, SHAPE(1), 1);
        struct test_tensor *out = expecting(CLATCH_F16, SHAPE(1), VALUES(100), DIVISION_ERROR);
        CASE_RUN(clatch_binary(test_stream(), CLATCH_OP_SWIGLU, out->view, gate->view, up->view));
    }
    for (clatch_op op = CLATCH_OP_GELU_TANH; op <= CLATCH_OP_GELU; op++) {
        if (!case_begin(4, "%s far from 0", clatch_op_name(op)))
            continue;
        struct test_tensor *x = case_values("x", CLATCH_F32, SHAPE(4), VALUES(-100, -14, 14, 100));
        struct test_tensor *out =
            expecting(CLATCH_F32, SHAPE(4), VALUES(0, 0, 14, 100), DIVISION_ERROR);
        CASE_RUN(clatch_unary(test_stream(), op, out->view, x->view));
    }
}
END_TEST

static void check_doubling(enum layout layout, int64_t count)
{
    if (!case_begin(count, "add of %" PRId64 " elements in layout %d", count, layout))
        return;
    struct test_tensor *x = case_output("x", (struct form){CLATCH_F32, layout}, SHAPE(count));
    struct test_tensor *out = case_output("out", x->form, x->shape);
    for (int64_t i = 0; i < count; i++) {
        tensor_set(x, i, i);
        tensor_expect(out, i, bounded_exact(2 * (double)i));
    }
    CASE_RUN(clatch_binary(test_stream(), CLATCH_OP_ADD, out->view, x->view, x->view));
}

START_TEST(empty_and_unaligned_views)
{
    check_doubling(DENSE, 0);
    check_doubling(UNALIGNED, 16);
}
END_TEST

static void check_sum(clatch_dtype dtype, int64_t count, double value, double roundings)
{
    if (!case_begin(count, "sum of %" PRId64 " times %g in %s", count, value,
                    clatch_dtype_name(dtype)))
        return;
    const double sum = (double)count * (double)format_round(dtype, value);
    struct test_tensor *x = filled("x", dtype, SHAPE(count), value);
    struct test_tensor *out = expecting(dtype, SHAPE(1), &sum, roundings * F32_ROUNDING * sum);
    CASE_RUN(clatch_reduce(test_stream(), CLATCH_REDUCE_SUM, out->view, x->view, 1, (int[]){0}));
}

START_TEST(sums_of_one_value)
{
    check_sum(CLATCH_F16, 4096, 1, 0);
    check_sum(CLATCH_F32, 1000, 1, 0);
    check_sum(CLATCH_F32, 0, 1, 0);
    /* A plain f32 loop is 1% off, which is 160,000 roundings. */
    check_sum(CLATCH_F32, 1 << 20, 0.1, MOST_SUM_ROUNDINGS);
}
END_TEST

static void check_running_sum(int64_t count, double value, double roundings)
{
    if (!case_begin(count, "cumulative_sum of %" PRId64 " times %g", count, value))
        return;
    struct test_tensor *x = filled("x", CLATCH_F32, SHAPE(count), value);
    for (int64_t i = 0; i < count; i++) {
        const double sum = (double)(i + 1) * (float)value;
        tensor_expect(x, i, (struct bounded){sum, roundings * F32_ROUNDING * sum});
    }
    CASE_RUN(clatch_cumulative_sum(test_stream(), x->view, x->view, 0));
}

START_TEST(running_sums_of_one_value)
{
    check_running_sum(1000, 1, 0);
    check_running_sum(1 << 20, 0.1, MOST_SUM_ROUNDINGS);
}
END_TEST

/* Of four values, over and over. */
static void check_reduction(clatch_reduction reduction, const double *values, double answer,
                            double error)
{
    if (!case_begin(1000, "reduction %d of %g, %g and so on", reduction, values[0], values[1]))
        return;
    struct test_tensor *x = case_output("x", FORM(F32(DENSE)), SHAPE(1000));
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, values[i % 4]);
    struct test_tensor *out = expecting(reduction == CLATCH_REDUCE_ARGMAX ? CLATCH_I64 : CLATCH_F32,
                                        SHAPE(1), &answer, error);
    CASE_RUN(clatch_reduce(test_stream(), reduction, out->view, x->view, 1, (int[]){0}));
}

START_TEST(reductions_of_awkward_values)
{
    check_reduction(CLATCH_REDUCE_ARGMAX, VALUES(1, 7, 7, 3), 1, 0);
    check_reduction(CLATCH_REDUCE_ARGMAX, VALUES(INFINITY, 7, NAN, NAN), 2, 0);
    /* The squares are near 10^8, where f32 steps by 8. */
    check_reduction(CLATCH_REDUCE_VAR, VALUES(9999, 10001, 9997, 10003), 5, 0.01);
}
END_TEST

START_TEST(norms_of_large_values_and_odd_lengths)
{
    if (case_begin(8, "f16 rms_norm of eight 300s")) {
        struct test_tensor *x = filled("x", CLATCH_F16, SHAPE(8), 300);
        struct test_tensor *out =
            expecting(CLATCH_F16, SHAPE(8), VALUES(1, 1, 1, 1, 1, 1, 1, 1), 0);
        CASE_RUN(clatch_rms_norm(test_stream(), out->view, x->view, NULL, 1e-6));
    }
    if (case_begin(5, "rms_norm of five")) {
        const double *answers = VALUES(0.62017, 0.62017, 0.62017, 0.62017, -1.86052);
        struct test_tensor *x = case_values("x", CLATCH_F32, SHAPE(5), VALUES(1, 1, 1, 1, -3));
        /* The answers have five decimals. */
        struct test_tensor *out = expecting(CLATCH_F32, SHAPE(5), answers, 5e-6);
        CASE_RUN(clatch_rms_norm(test_stream(), out->view, x->view, NULL, 0));
    }
    if (case_begin(5, "f16 layer_norm of five large values")) {
        struct test_tensor *x =
            case_values("x", CLATCH_F16, SHAPE(5), VALUES(900, 900, 900, 900, -100));
        struct test_tensor *out =
            expecting(CLATCH_F16, SHAPE(5), VALUES(0.5, 0.5, 0.5, 0.5, -2), 0);
        CASE_RUN(clatch_layer_norm(test_stream(), out->view, x->view, NULL, NULL, 0));
    }
}
END_TEST

/* Rows of (1, 1, 1, 1, -3) over and over, each times its own size. */
static void check_norm_of_huge_values(bool centred, int64_t length)
{
    static const double sizes[] = {1, 0x1p62, 0x1p70, 2, 0x1p125};
    const struct shape shape = SHAPE(COUNT_OF(sizes), length);
    if (!case_begin(shape_count(&shape), "norm of huge values, %s, centred %d", shape_text(shape),
                    centred))
        return;
    struct test_tensor *x = filled("x", CLATCH_F32, shape, 0);
    double *answers = malloc((size_t)x->count * sizeof *answers);
    for (int64_t i = 0; answers && i < x->count; i++) {
        const double value = i % 5 == 4 ? -3 : 1;
        tensor_set(x, i, value * sizes[i / length]);
        answers[i] = centred ? (value - 0.2) / 1.6 : value / sqrt(2.6);
    }
    struct test_tensor *out = expecting(CLATCH_F32, shape, answers, 64 * F32_ROUNDING);
    free(answers);
    CASE_RUN(centred ? clatch_layer_norm(test_stream(), out->view, x->view, NULL, NULL, 0)
                     : clatch_rms_norm(test_stream(), out->view, x->view, NULL, 0));
}

START_TEST(norms_of_values_whose_squares_overflow)
{
    for (int centred = 0; centred < 2; centred++) {
        check_norm_of_huge_values(centred, 5);
        check_norm_of_huge_values(centred, 1040);
    }
}
END_TEST

/* Two heads of two queries. The first query sees only the second key, and the other sees none. */
static void check_masked_attention(int64_t mask_heads)
{
    if (!case_begin(8, "attention with %" PRId64 " masks for two heads", mask_heads))
        return;
    const double hide = -INFINITY;
    struct test_tensor *q = filled("q", CLATCH_F32, SHAPE(2, 2, 1), 0);
    struct test_tensor *k = filled("k", CLATCH_F32, SHAPE(2, 2, 1), 1);
    struct test_tensor *v = case_values("v", CLATCH_F32, SHAPE(2, 2, 1), VALUES(5, 7, 11, 13));
    struct test_tensor *mask = case_values("mask", CLATCH_F32, SHAPE(mask_heads, 2, 2),
                                           VALUES(hide, 0, hide, hide, hide, 0, hide, hide));
    struct test_tensor *out = expecting(CLATCH_F32, SHAPE(2, 2, 1), VALUES(7, 0, 13, 0), 0);
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.mask = mask->view;
    CASE_RUN(clatch_attention(test_stream(), out->view, q->view, k->view, v->view, &options));
}

START_TEST(masks_hide_keys)
{
    check_masked_attention(1);
    check_masked_attention(2);
}
END_TEST

START_TEST(a_beta_of_zero_ignores_nan)
{
    if (!case_begin(1, "2 times 3 over NaN"))
        return;
    struct test_tensor *a = filled("a", CLATCH_F32, SHAPE(1, 1), 2);
    struct test_tensor *b = filled("b", CLATCH_F32, SHAPE(1, 1), 3);
    struct test_tensor *c = filled("c", CLATCH_F32, SHAPE(1, 1), NAN);
    tensor_expect(c, 0, bounded_exact(6));
    CASE_RUN(clatch_gemm(test_stream(), c->view, a->view, b->view, NULL));
}
END_TEST

START_TEST(filters_are_not_flipped)
{
    if (!case_begin(16, "conv2d of 1 to 6 with powers of ten"))
        return;
    struct test_tensor *x =
        case_values("x", CLATCH_F32, SHAPE(1, 1, 2, 3), VALUES(1, 2, 3, 4, 5, 6));
    struct test_tensor *filters =
        case_values("filters", CLATCH_F32, SHAPE(1, 1, 2, 2), VALUES(1000, 100, 10, 1));
    struct test_tensor *out = expecting(CLATCH_F32, SHAPE(1, 1, 1, 3), VALUES(104, 1245, 2356), 0);
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window.padding_before[1] = 1;
    CASE_RUN(clatch_conv2d(test_stream(), out->view, x->view, filters->view, &options));
}
END_TEST

enum {
    ADDERS = 8,
    ADDITIONS = 1000,
};

struct adder {
    struct test_tensor *total, *constant;
    clatch_status status;
};

static void *add_repeatedly(void *argument)
{
    struct adder *adder = argument;
    clatch_tensor *total = adder->total->view;
    clatch_stream *stream = NULL;
    adder->status = clatch_stream_create(test_device(), &stream);
    for (int i = 0; i < ADDITIONS && adder->status == CLATCH_OK; i++)
        adder->status = clatch_binary(stream, CLATCH_OP_ADD, total, total, adder->constant->view);
    if (adder->status == CLATCH_OK)
        adder->status = clatch_stream_synchronize(stream);
    clatch_stream_release(stream);
    return NULL;
}

static clatch_status run_adders(struct adder *adders)
{
    clatch_status status = clatch_stream_synchronize(test_stream());
    pthread_t threads[ADDERS];
    for (int i = 0; i < ADDERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_repeatedly, &adders[i]), 0);
    for (int i = 0; i < ADDERS; i++) {
        pthread_join(threads[i], NULL);
        status = status == CLATCH_OK ? adders[i].status : status;
    }
    return status;
}

START_TEST(threads_keep_their_own_arguments)
{
    if (!case_begin(INT32_MAX, "each of eight threads adds its own constant"))
        return;
    struct adder adders[ADDERS];
    for (int i = 0; i < ADDERS; i++) {
        adders[i].total = filled("total", CLATCH_F32, SHAPE(8), 0);
        adders[i].constant = filled("constant", CLATCH_F32, SHAPE(8), i + 1);
        for (int64_t element = 0; element < adders[i].total->count; element++)
            tensor_expect(adders[i].total, element, bounded_exact((i + 1) * ADDITIONS));
    }
    CASE_RUN(run_adders(adders));
}
END_TEST

void add_known_answer_tests(Suite *suite)
{
    ADD_TEST(suite, activations_do_not_overflow);
    ADD_TEST(suite, empty_and_unaligned_views);
    ADD_TEST(suite, sums_of_one_value);
    ADD_TEST(suite, running_sums_of_one_value);
    ADD_TEST(suite, reductions_of_awkward_values);
    ADD_TEST(suite, norms_of_large_values_and_odd_lengths);
    ADD_TEST(suite, norms_of_values_whose_squares_overflow);
    ADD_TEST(suite, masks_hide_keys);
    ADD_TEST(suite, a_beta_of_zero_ignores_nan);
    ADD_TEST(suite, filters_are_not_flipped);
    ADD_TEST(suite, threads_keep_their_own_arguments);
}
