/* Small inputs on which tensor libraries are known to go wrong, with their answers written out. */
#include "ops/groups.h"

#include <pthread.h>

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
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, (struct bounded){values[i], error});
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
    if (case_begin(4, "gelu far from 0")) {
        struct test_tensor *x = case_values("x", CLATCH_F32, SHAPE(4), VALUES(-100, -14, 14, 100));
        struct test_tensor *out =
            expecting(CLATCH_F32, SHAPE(4), VALUES(0, 0, 14, 100), DIVISION_ERROR);
        CASE_RUN(clatch_unary(test_stream(), CLATCH_OP_GELU_TANH, out->view, x->view));
    }
}
END_TEST

static void check_sum(clatch_dtype dtype, int64_t count, double value, double roundings)
{
    if (!case_begin(count, "sum of %" PRId64 " times %g in %s", count, value,
                    clatch_dtype_name(dtype)))
        return;
    const double sum = (double)count * format_round(dtype, value);
    struct test_tensor *x = filled("x", dtype, SHAPE(count), value);
    struct test_tensor *out = expecting(dtype, SHAPE(1), &sum, roundings * F32_ROUNDING * sum);
    CASE_RUN(clatch_reduce(test_stream(), CLATCH_REDUCE_SUM, out->view, x->view, 1, (int[]){0}));
}

START_TEST(sums_of_one_value)
{
    check_sum(CLATCH_F16, 4096, 1, 0);
    check_sum(CLATCH_F32, 1000, 1, 0);
    check_sum(CLATCH_F32, 0, 1, 0);
    /* Within the bound for 1,024 sums of 1,024 terms each. A plain f32 loop is 1% off. */
    check_sum(CLATCH_F32, 1 << 20, 0.1, 2 * 1024);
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
    ADD_TEST(suite, sums_of_one_value);
    ADD_TEST(suite, norms_of_large_values_and_odd_lengths);
    ADD_TEST(suite, masks_hide_keys);
    ADD_TEST(suite, a_beta_of_zero_ignores_nan);
    ADD_TEST(suite, threads_keep_their_own_arguments);
}
