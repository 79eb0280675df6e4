/* Narrowing may cost digits, never range. Neighbouring rows of one input lie far above and far
 * below what f16 holds. */
#include "ops/groups.h"

static struct test_tensor *wide_input(const char *name, struct form form, struct shape shape,
                                      int64_t run)
{
    static const double sizes[] = {1e5, 1, 1e-9, 3e30, 0, 1e-30, 7e4};
    struct test_tensor *tensor = case_input(name, form, shape, 1);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set(tensor, i, tensor->values[i].value * sizes[i / run % COUNT_OF(sizes)]);
    return tensor;
}

struct operands {
    struct form a, b;
    int64_t m, n, k;
};

static const struct operands products[] = {
    {F32(DENSE), F16(DENSE), 9, 24, 64},
    {F32(DENSE), {CLATCH_Q8_0, DENSE}, 9, 24, 64},
    {F32(DENSE), {CLATCH_Q4_K, DENSE}, 8, 24, 512},
    {F16(DENSE), F32(DENSE), 24, 9, 64},
    /* From here on, one for each way to the tensor cores. */
    {F32(DENSE), F16(DENSE), 2, 64, 256},
    {F32(DENSE), F16(DENSE), 200, 136, 200},
    {F32(DENSE), F16(DENSE), 72, 64, 20000},
    {F32(TRANSPOSED), F16(PADDED), 131, 77, 45},
    {F32(UNALIGNED), F16(DENSE), 70, 40, 1001},
    {F16(DENSE), F32(DENSE), 200, 600, 200},
    {F16(DENSE), F32(TRANSPOSED), 72, 65, 4104},
    {F32(DENSE), BF16(DENSE), 72, 136, 200},
    {F32(DENSE), {CLATCH_Q4_K, DENSE}, 72, 136, 512},
    {F32(DENSE), {CLATCH_Q6_K, DENSE}, 8, 136, 512},
};

static int product_count(void)
{
    return cases_include_large() ? COUNT_OF(products) : 4;
}

static struct test_tensor *matrix(const char *name, struct form form, struct shape shape)
{
    return form.dtype == CLATCH_F32 ? wide_input(name, form, shape, shape.lengths[shape.rank - 1])
                                    : case_input(name, form, shape, 1);
}

static bool begin_product(const char *kind, const struct operands *of)
{
    return case_begin(
        of->m * of->n * of->k, "%s of wide range, %s by %s, m=%" PRId64 " n=%" PRId64 " k=%" PRId64,
        kind, clatch_dtype_name(of->a.dtype), clatch_dtype_name(of->b.dtype), of->m, of->n, of->k);
}

static clatch_gemm_options narrow_options(void)
{
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    options.precision = CLATCH_PRECISION_NARROW;
    return options;
}

START_TEST(products_keep_their_range)
{
    const clatch_gemm_options options = narrow_options();
    for (const struct operands *of = products; of < products + product_count(); of++) {
        if (!begin_product("batched product", of))
            continue;
        struct test_tensor *a = matrix("a", of->a, SHAPE(2, 1, of->m, of->k));
        struct test_tensor *b = matrix("b", of->b, SHAPE(3, of->n, of->k));
        struct test_tensor *c = case_output("c", FORM(F32(DENSE)), SHAPE(2, 3, of->m, of->n));
        reference_product(c, a, b, NULL, &options, false);
        CASE_RUN(clatch_gemm(test_stream(), c->view, a->view, b->view, &options));
    }
}
END_TEST

static struct test_tensor *record_negation(const struct test_tensor *x)
{
    struct test_tensor *out = case_temporary("negated", x->form.dtype, x->shape);
    for (int64_t i = 0; i < x->count; i++)
        tensor_expect(out, i, bounded_exact(-x->values[i].value));
    ck_assert_ok(clatch_unary(test_stream(), CLATCH_OP_NEGATIVE, out->view, x->view));
    return out;
}

static void run_recording(void)
{
    clatch_graph *graph;
    ck_assert_ok(clatch_graph_end(test_stream(), &graph));
    CASE_RUN(clatch_graph_launch(graph));
    clatch_graph_release(graph);
}

START_TEST(temporaries_keep_their_range)
{
    const clatch_gemm_options options = narrow_options();
    for (const struct operands *of = products; of < products + product_count(); of++) {
        if (!begin_product("recorded product", of))
            continue;
        struct test_tensor *x = matrix("x", of->a, SHAPE(of->m, of->k));
        struct test_tensor *b = matrix("b", of->b, SHAPE(of->n, of->k));
        struct test_tensor *c = case_output("c", FORM(F32(DENSE)), SHAPE(of->m, of->n));
        ck_assert_ok(clatch_graph_begin(test_stream()));
        const struct test_tensor *a = record_negation(x);
        reference_product(c, a, b, NULL, &options, false);
        ck_assert_ok(clatch_gemm(test_stream(), c->view, a->view, b->view, &options));
        run_recording();
    }
}
END_TEST

/* The gains take the norm's results far past what f16 holds. */
START_TEST(norms_keep_their_range)
{
    const clatch_gemm_options options = narrow_options();
    for (const struct operands *of = products; of < products + product_count(); of++) {
        if (!begin_product("norm and product", of))
            continue;
        struct test_tensor *x = matrix("x", of->a, SHAPE(of->m, of->k));
        struct test_tensor *gain = case_input("gain", FORM(F32(DENSE)), SHAPE(of->k), 1e7);
        struct test_tensor *b = case_input("b", of->b, SHAPE(of->n, of->k), 1);
        struct test_tensor *c = case_output("c", gain->form, SHAPE(of->m, of->n));
        ck_assert_ok(clatch_graph_begin(test_stream()));
        struct test_tensor *a = case_temporary("normed", CLATCH_F32, x->shape);
        reference_rms_norm(a, x, gain, 1e-5);
        reference_product(c, a, b, NULL, &options, false);
        ck_assert_ok(clatch_rms_norm(test_stream(), a->view, x->view, gain->view, 1e-5));
        ck_assert_ok(clatch_gemm(test_stream(), c->view, a->view, b->view, &options));
        run_recording();
    }
}
END_TEST

/* Each query points at one key, which the large ones then choose outright. */
static void check_queries(int64_t queries, int64_t keys, struct form mask_form)
{
    enum {
        HEADS = 2,
        DEPTH = 64
    };
    static const double sizes[] = {1e5, 1, 1e-9, 3e30, 0, 5e3};
    if (!case_begin(HEADS * queries * keys * DEPTH,
                    "attention of wide range, T=%" PRId64 " S=%" PRId64 "%s", queries, keys,
                    mask_form.dtype ? ", masked" : ""))
        return;
    struct test_tensor *k = case_input("k", FORM(F16(DENSE)), SHAPE(1, keys, DEPTH), 1);
    struct test_tensor *v = case_input("v", k->form, k->shape, 1);
    struct test_tensor *q = case_output("q", FORM(F32(DENSE)), SHAPE(HEADS, queries, DEPTH));
    for (int64_t i = 0; i < q->count; i++)
        tensor_set(q, i, k->values[i % k->count].value * sizes[i / DEPTH % COUNT_OF(sizes)]);
    struct test_tensor *mask = case_input("mask", mask_form, SHAPE(1, queries, keys), 1);
    struct test_tensor *out = case_output("out", q->form, q->shape);
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.mask = view_of(mask);
    options.precision = CLATCH_PRECISION_NARROW;
    reference_attention(out, q, k, v, mask, &options);
    for (int64_t i = 0; i < out->count; i++)
        if (sizes[i / DEPTH % COUNT_OF(sizes)] > 1)
            tensor_expect(out, i, bounded_rounded(v->values[i % v->count], 4));
    CASE_RUN(clatch_attention(test_stream(), out->view, q->view, k->view, v->view, &options));
}

START_TEST(queries_keep_their_range)
{
    check_queries(12, 10, FORM(F16(DENSE)));
    if (cases_include_large()) {
        check_queries(150, 200, FORM(F16(DENSE)));
        check_queries(150, 200, FORM(ABSENT));
    }
}
END_TEST

START_TEST(images_keep_their_range)
{
    for (int layout = DENSE; layout <= TRANSPOSED * cases_include_large(); layout += TRANSPOSED) {
        if (!case_begin(1, "convolution of wide range, layout %d", layout))
            continue;
        struct test_tensor *x =
            wide_input("x", (struct form){CLATCH_F32, layout}, SHAPE(4, 8, 6, 6), 8 * 6 * 6L);
        struct test_tensor *filters = case_input("filters", FORM(F16(DENSE)), SHAPE(8, 8, 3, 3), 1);
        struct test_tensor *out = case_output("out", x->form, SHAPE(4, 8, 4, 4));
        clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
        options.precision = CLATCH_PRECISION_NARROW;
        reference_conv2d(out, x, filters, NULL, &options);
        CASE_RUN(clatch_conv2d(test_stream(), out->view, x->view, filters->view, &options));
    }
}
END_TEST

void add_range_tests(Suite *suite)
{
    ADD_TEST(suite, products_keep_their_range);
    ADD_TEST(suite, temporaries_keep_their_range);
    ADD_TEST(suite, norms_keep_their_range);
    ADD_TEST(suite, queries_keep_their_range);
    ADD_TEST(suite, images_keep_their_range);
}
