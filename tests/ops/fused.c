/* The forms of task that only a graph makes. Each case records plain ops, checks that they became
 * one, and holds the result against the plain ops' references in a row. */
#include "ops/recording.h"

#include <string.h>

static void check_chain(struct form form, int64_t length)
{
    if (!case_begin(length, "chain on %s rows of %" PRId64, clatch_dtype_name(form.dtype), length))
        return;
    struct test_tensor *x = case_input("x", form, SHAPE(3, length), 4);
    struct test_tensor *y = case_input("y", FORM(F32(DENSE)), x->shape, 4);
    struct test_tensor *row = case_input("row", form, SHAPE(length), 2);
    struct test_tensor *column = case_input("column", FORM(BF16(DENSE)), SHAPE(3, 1), 2);
    begin_recording();
    struct test_tensor *sum = record_step(CLATCH_OP_ADD, x, row);
    struct test_tensor *scaled = case_temporary("scaled", CLATCH_F32, x->shape);
    reference_scale(scaled, sum, 0.3, -1);
    ck_assert_ok(clatch_scale(test_stream(), scaled->view, sum->view, 0.3, -1));
    struct test_tensor *left = record_step(CLATCH_OP_GELU_TANH, scaled, NULL);
    struct test_tensor *right = record_step(CLATCH_OP_SWIGLU, y, column);
    record_op(CLATCH_OP_MULTIPLY, x, record_step(CLATCH_OP_SUBTRACT, left, right), x);
    run_recording();
}

START_TEST(elementwise_chains)
{
    check_chain(FORM(F32(DENSE)), 8);
    check_chain(FORM(F32(DENSE)), 2056);
    check_chain(FORM(F16(UNALIGNED)), 1031);
}
END_TEST

static void record_map(clatch_op op, struct test_tensor *out, clatch_input a, clatch_input b,
                       clatch_input c)
{
    ck_assert_ok(clatch_elementwise(test_stream(), op, out->view, clatch_op_arity(op),
                                    (clatch_input[]){a, b, c}));
}

static clatch_input input(const struct test_tensor *tensor)
{
    return clatch_input_tensor(tensor->view);
}

/* where(x < 0.5, n + 100, n) / 3, in which the sum must wrap at 8 bits before it is widened. */
START_TEST(chains_of_several_types)
{
    const struct shape shape = SHAPE(3, 352);
    if (!case_begin(shape_count(&shape), "chain of bool, i8 and f64"))
        return;
    struct test_tensor *x = case_input("x", FORM(F16(DENSE)), shape, 4);
    struct test_tensor *n = case_input("n", FORM(I8(DENSE)), shape, INFINITY);
    struct test_tensor *out = case_output("out", FORM(F64(DENSE)), shape);
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t sum = (int64_t)tensor_get(n, i) + (tensor_get(x, i) < 0.5 ? 100 : 0);
        tensor_expect(out, i, bounded_exact((double)format_wrap(CLATCH_I8, sum) / 3));
    }
    begin_recording();
    const clatch_input none = {0};
    struct test_tensor *below = case_temporary("below", CLATCH_BOOL, shape);
    struct test_tensor *sum = case_temporary("sum", CLATCH_I8, shape);
    struct test_tensor *chosen = case_temporary("chosen", CLATCH_I8, shape);
    record_map(CLATCH_OP_LESS, below, input(x), clatch_input_real(0.5), none);
    record_map(CLATCH_OP_ADD, sum, input(n), clatch_input_integer(100), none);
    record_map(CLATCH_OP_WHERE, chosen, input(below), input(sum), input(n));
    record_map(CLATCH_OP_DIVIDE, out, input(chosen), clatch_input_integer(3), none);
    run_recording();
}
END_TEST

/* minimum(maximum(x, least), most), to which the maximum may be added again. */
static void check_clamp(struct form form, int64_t length, double least, double most, bool reuses)
{
    if (!case_begin(length, "clamp of %" PRId64 " to %g, %g%s", length, least, most,
                    reuses ? ", reused" : ""))
        return;
    struct test_tensor *x = case_input("x", form, SHAPE(length), 8);
    struct test_tensor *out = case_output("out", FORM(F32(DENSE)), x->shape);
    for (int64_t i = 0; i < length; i++) {
        tensor_set(x, i, i == 5 ? NAN : i == 6 ? -INFINITY : rintl(tensor_get(x, i)));
        const double value = (double)tensor_get(x, i), raised = fmax(value, least);
        const bool has_nan = isnan(value) || isnan(least) || isnan(most);
        tensor_expect(out, i,
                      bounded_exact(has_nan ? NAN : fmin(raised, most) + (reuses ? raised : -0.0)));
    }
    begin_recording();
    const clatch_input none = {0};
    struct test_tensor *raised = case_temporary("raised", CLATCH_F32, x->shape);
    struct test_tensor *clamped = reuses ? case_temporary("clamped", CLATCH_F32, x->shape) : out;
    record_map(CLATCH_OP_MAXIMUM, raised, input(x), clatch_input_real(least), none);
    record_map(CLATCH_OP_MINIMUM, clamped, input(raised), clatch_input_real(most), none);
    if (reuses)
        record_map(CLATCH_OP_ADD, out, input(clamped), input(raised), none);
    run_recording();
}

START_TEST(clamps)
{
    for (int64_t length = 63; length <= 65; length++)
        check_clamp(FORM(F32(DENSE)), length, -1, 6, false);
    check_clamp(FORM(F32(STEPPED)), 1031, 3, 2, false);
    check_clamp(FORM(F32(DENSE)), 64, 1, 6, true);
    check_clamp(FORM(F32(DENSE)), 64, NAN, 6, false);
    check_clamp(FORM(F32(DENSE)), 64, 1, NAN, false);
}
END_TEST

static clatch_status compose_norm(struct test_tensor *x, const struct test_tensor *weight,
                                  struct test_tensor *squares, struct test_tensor *means,
                                  double epsilon)
{
    const clatch_input none = {0};
    record_map(CLATCH_OP_POW, squares, input(x), clatch_input_integer(2), none);
    ck_assert_ok(clatch_reduce(test_stream(), CLATCH_REDUCE_MEAN, means->view, squares->view, 1,
                               (int[]){-1}));
    record_map(CLATCH_OP_ADD, means, input(means), clatch_input_real(epsilon), none);
    record_map(CLATCH_OP_RSQRT, means, input(means), none, none);
    record_map(CLATCH_OP_MULTIPLY, x, input(x), input(means), none);
    return clatch_binary(test_stream(), CLATCH_OP_MULTIPLY, x->view, x->view, weight->view);
}

/* RMSNorm in place in f16, as a host composes it, recorded or op by op. */
static void check_composed_norm(bool recorded)
{
    const struct shape shape = SHAPE(3, 576);
    if (!case_begin(shape_count(&shape), "composed norm%s", recorded ? " in a graph" : ""))
        return;
    struct test_tensor *x = case_input("x", FORM(F16(DENSE)), shape, 4);
    struct test_tensor *weight = case_input("weight", x->form, SHAPE(576), 2);
    reference_rms_norm(x, x, weight, 0.25);
    if (recorded) {
        begin_recording();
        struct test_tensor *squares = case_temporary("squares", CLATCH_F16, shape);
        ck_assert_ok(compose_norm(x, weight, squares,
                                  case_temporary("means", CLATCH_F16, SHAPE(3, 1)), 0.25));
        run_recording();
        return;
    }
    struct test_tensor *squares = case_output("squares", x->form, shape);
    struct test_tensor *means = case_output("means", x->form, SHAPE(3, 1));
    for (int64_t i = 0; i < x->count; i++) {
        /* Three roundings to f16 count half, being under the root, and two count in full. */
        x->values[i].error += 3.5 * format_rounding_error(CLATCH_F16, x->values[i].value);
        tensor_expect(squares, i, ANY_NUMBER);
        tensor_expect(means, i % means->count, ANY_NUMBER);
    }
    CASE_RUN(compose_norm(x, weight, squares, means, 0.25));
}

START_TEST(norm_composed_of_plain_ops)
{
    check_composed_norm(true);
    if (cases_sweep())
        check_composed_norm(false);
}
END_TEST

enum residual {
    SUM_DROPPED,
    SUM_KEPT,
    /* The sum replaces the residual, and the output replaces x. */
    BOTH_IN_PLACE,
};

static void check_residual_norm(enum residual mode, struct form form, int64_t length)
{
    if (!case_begin(length, "residual norm %d on rows of %" PRId64, mode, length))
        return;
    struct test_tensor *x = case_input("x", form, SHAPE(3, length), 2);
    struct test_tensor *residual = case_input("residual", FORM(F32(DENSE)), x->shape, 2);
    struct test_tensor *weight = case_input("weight", form, SHAPE(length), 2);
    struct test_tensor *out = mode == BOTH_IN_PLACE ? x : case_output("out", form, x->shape);
    struct test_tensor *sum =
        mode == SUM_KEPT ? case_output("sum", residual->form, x->shape) : residual;
    begin_recording();
    if (mode == SUM_DROPPED)
        sum = case_temporary("sum", CLATCH_F32, x->shape);
    record_op(CLATCH_OP_ADD, sum, x, residual);
    struct test_tensor *normed = case_temporary("normed", CLATCH_F32, x->shape);
    reference_rms_norm(normed, sum, NULL, 1e-5);
    ck_assert_ok(clatch_rms_norm(test_stream(), normed->view, sum->view, NULL, 1e-5));
    record_op(CLATCH_OP_MULTIPLY, out, normed, weight);
    run_recording();
}

START_TEST(add_with_norm_and_weight)
{
    check_residual_norm(SUM_DROPPED, FORM(F16(UNALIGNED)), 577);
    static const int64_t lengths[] = {576, 4096, 70000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_residual_norm(SUM_KEPT, FORM(F32(DENSE)), lengths[i]);
        check_residual_norm(BOTH_IN_PLACE, FORM(F32(DENSE)), lengths[i]);
    }
}
END_TEST

/* x[M, K] times weights[N, K], into a new temporary. */
static struct test_tensor *record_product(const struct test_tensor *x,
                                          const struct test_tensor *weights,
                                          clatch_precision precision)
{
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    options.precision = precision;
    struct test_tensor *out = case_temporary("product", CLATCH_F32,
                                             SHAPE(tensor_length(x, 1), tensor_length(weights, 1)));
    reference_product(out, x, weights, NULL, &options, false);
    ck_assert_ok(clatch_gemm(test_stream(), out->view, x->view, weights->view, &options));
    return out;
}

struct layer {
    clatch_dtype weights;
    clatch_precision precision;
    int64_t m, n, k;
};

/* A gated layer is swiglu(x gate^T, x up^T); the other is x down^T + residual, in place. */
static void check_layer(struct layer layer, bool gated)
{
    if (!case_begin(layer.m * layer.n * layer.k,
                    "%s layer of %s, m=%" PRId64 " n=%" PRId64 " k=%" PRId64 "%s",
                    gated ? "gated" : "residual", clatch_dtype_name(layer.weights), layer.m,
                    layer.n, layer.k, layer.precision ? ", narrow" : ""))
        return;
    const struct form form = {layer.weights, DENSE};
    struct test_tensor *x = case_input("x", FORM(F32(DENSE)), SHAPE(layer.m, layer.k), 0.5);
    struct test_tensor *weights = case_input("weights", form, SHAPE(layer.n, layer.k), 1);
    struct test_tensor *up = gated ? case_input("up", form, weights->shape, 1) : NULL;
    struct test_tensor *out = gated ? case_output("out", x->form, SHAPE(layer.m, layer.n))
                                    : case_input("out", x->form, SHAPE(layer.m, layer.n), 4);
    begin_recording();
    struct test_tensor *product = record_product(x, weights, layer.precision);
    if (gated)
        record_op(CLATCH_OP_SWIGLU, out, product, record_product(x, up, layer.precision));
    else
        record_op(CLATCH_OP_ADD, out, product, out);
    run_recording();
}

START_TEST(products_with_gates_and_residuals)
{
    check_layer((struct layer){CLATCH_F16, CLATCH_PRECISION_NARROW, 1, 130, 576}, true);
    check_layer((struct layer){CLATCH_Q4_K, CLATCH_PRECISION_NARROW, 1, 37, 1024}, true);
    check_layer((struct layer){CLATCH_F32, CLATCH_PRECISION_EXACT, 3, 33, 65}, true);
    check_layer((struct layer){CLATCH_Q6_K, CLATCH_PRECISION_NARROW, 1, 37, 512}, false);
    check_layer((struct layer){CLATCH_F16, CLATCH_PRECISION_NARROW, 72, 136, 200}, false);
    check_layer((struct layer){CLATCH_Q4_K, CLATCH_PRECISION_NARROW, 20, 36, 1024}, true);
    static const clatch_dtype types[] = {CLATCH_F16, CLATCH_BF16, CLATCH_Q8_0, CLATCH_Q4_K};
    static const int64_t rows[] = {1, 4, 13, 40, 72};
    for (size_t i = 0; cases_include_large() && i < COUNT_OF(types); i++)
        for (size_t m = 0; m < COUNT_OF(rows); m++) {
            const struct layer layer = {types[i], CLATCH_PRECISION_NARROW, rows[m],
                                        rows[m] > 8 ? 64 : 264, 1024};
            check_layer(layer, true);
            check_layer(layer, false);
        }
}
END_TEST

static struct test_tensor *record_norm(const struct test_tensor *x, const struct test_tensor *gain)
{
    struct test_tensor *normed = case_temporary("normed", CLATCH_F32, x->shape);
    reference_rms_norm(normed, x, gain, 1e-5);
    ck_assert_ok(clatch_rms_norm(test_stream(), normed->view, x->view, gain->view, 1e-5));
    return normed;
}

static void check_normed_layer(struct layer layer, struct form row_form, double limit)
{
    const int64_t m = layer.m, n = layer.n, k = layer.k;
    if (!case_begin(m * n * k, "normed layer of %s, m=%" PRId64 " n=%" PRId64 " k=%" PRId64,
                    clatch_dtype_name(layer.weights), m, n, k))
        return;
    struct test_tensor *x = case_input("x", row_form, SHAPE(m, k), limit);
    struct test_tensor *gain = case_input("gain", row_form, SHAPE(k), 0.5);
    struct test_tensor *gate =
        case_input("gate", (struct form){layer.weights, DENSE}, SHAPE(n, k), 1);
    struct test_tensor *up = case_input("up", gate->form, gate->shape, 1);
    struct test_tensor *out = case_output("out", FORM(F32(DENSE)), SHAPE(m, n));
    begin_recording();
    const struct test_tensor *normed = record_norm(x, gain);
    struct test_tensor *product = record_product(normed, gate, layer.precision);
    record_op(CLATCH_OP_SWIGLU, out, product, record_product(normed, up, layer.precision));
    /* Without tensor cores for bf16, the norm of several rows stays apart. */
    const bool has_bf16 = test_device_has_tier("mma") &&
                          !strstr(clatch_device_get_info(test_device())->capabilities, "sm_75");
    run_recording_of(m == 1 || has_bf16 ? 1 : 2);
}

START_TEST(norm_of_one_row_with_its_product)
{
    check_normed_layer((struct layer){CLATCH_F16, .m = 1, 130, 1096}, FORM(F32(DENSE)), 300);
    check_normed_layer((struct layer){CLATCH_Q4_K, .m = 1, 37, 1280}, FORM(F32(DENSE)), 300);
    /* The squares pass the range of f32. */
    check_normed_layer((struct layer){CLATCH_Q4_K, .m = 1, 38, 1280}, FORM(F32(DENSE)), 1e25);
    if (!cases_include_large())
        return;
    check_normed_layer((struct layer){CLATCH_F16, .m = 1, 33, 1025}, FORM(F16(UNALIGNED)), 300);
    check_normed_layer((struct layer){CLATCH_Q6_K, .m = 1, 1201, 2048}, FORM(F16(DENSE)), 300);
    check_normed_layer((struct layer){CLATCH_IQ2_XS, .m = 1, 1200, 3584}, FORM(F32(DENSE)), 300);
    check_normed_layer((struct layer){CLATCH_MXFP4, .m = 1, 272, 2880}, FORM(BF16(DENSE)), 300);
    check_normed_layer((struct layer){CLATCH_BF16, .m = 1, 67, 16384}, FORM(F32(DENSE)), 300);
}
END_TEST

START_TEST(norm_of_few_rows_with_its_product)
{
    struct layer layer = {CLATCH_Q4_K, CLATCH_PRECISION_NARROW, 3, 37, 1280};
    check_normed_layer(layer, FORM(F32(DENSE)), 300);
    check_normed_layer(layer, FORM(F32(DENSE)), 1e25);
    layer.k = 256;
    check_normed_layer(layer, FORM(F32(DENSE)), 300);
    layer = (struct layer){CLATCH_Q5_0, CLATCH_PRECISION_NARROW, 8, 136, 4448};
    if (cases_include_large())
        check_normed_layer(layer, FORM(F32(DENSE)), 300);
}
END_TEST

/* Products with weights of two types, which cannot be joined. */
START_TEST(norm_of_one_row_with_several_products)
{
    const int64_t n = 37, k = 1280;
    if (!case_begin(2 * n * k, "one norm for two products"))
        return;
    struct test_tensor *x = case_input("x", FORM(F32(DENSE)), SHAPE(1, k), 300);
    struct test_tensor *gain = case_input("gain", x->form, SHAPE(k), 0.5);
    struct test_tensor *first = case_input("first", FORM(F32(DENSE)), SHAPE(n, k), 1);
    struct test_tensor *second =
        case_input("second", (struct form){CLATCH_Q4_K, DENSE}, first->shape, 1);
    struct test_tensor *out = case_output("out", x->form, SHAPE(1, n));
    begin_recording();
    const struct test_tensor *normed = record_norm(x, gain);
    const struct test_tensor *product = record_product(normed, first, CLATCH_PRECISION_EXACT);
    record_op(CLATCH_OP_ADD, out, record_product(normed, second, CLATCH_PRECISION_EXACT), product);
    run_recording_of(2);
}
END_TEST

/* Rotates [tokens, heads, depth], and scatters each token's heads to a row of the cache. With a
 * `normed_limit`, the heads have values up to that and are normalised first. */
static void check_cache_write(clatch_rope_layout layout, struct form cache_form, int64_t tokens,
                              int64_t depth, double normed_limit)
{
    const int64_t heads = 3, slots = 20;
    if (!case_begin(tokens * heads * depth,
                    "rope %d of %" PRId64 " tokens of %" PRId64 " to a cache, norm %g", layout,
                    tokens, depth, normed_limit))
        return;
    struct test_tensor *x = case_input("x", FORM(F32(DENSE)), SHAPE(tokens, heads, depth),
                                       normed_limit ? normed_limit : 2);
    struct test_tensor *gain = case_input("gain", x->form, SHAPE(depth), 2);
    struct test_tensor *positions =
        case_whole_numbers("positions", FORM(I32(DENSE)), SHAPE(tokens, 1), 0, 300);
    struct test_tensor *indices = case_indices(FORM(I64(DENSE)), SHAPE(tokens), slots);
    struct test_tensor *cache = case_output("cache", cache_form, SHAPE(slots, heads * depth));
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.layout = layout;
    options.dimensions = 64;
    begin_recording();
    if (normed_limit)
        x = record_norm(x, gain);
    struct test_tensor *rotated = case_temporary("rotated", CLATCH_F32, x->shape);
    reference_rope(rotated, x, positions, NULL, NULL, &options);
    ck_assert_ok(clatch_rope(test_stream(), rotated->view, x->view, positions->view, &options));
    struct test_tensor rows = *rotated;
    rows.shape = SHAPE(tokens, heads * depth);
    ck_assert_ok(clatch_tensor_reshape(rotated->view, 2, rows.shape.lengths, &rows.view));
    reference_scatter(cache, &rows, indices);
    ck_assert_ok(clatch_scatter_rows(test_stream(), cache->view, rows.view, indices->view));
    clatch_tensor_release(rows.view);
    run_recording();
}

START_TEST(rope_with_the_cache_write)
{
    check_cache_write(CLATCH_ROPE_INTERLEAVED, FORM(F16(DENSE)), 1, 64, 0);
    check_cache_write(CLATCH_ROPE_INTERLEAVED, FORM(F16(DENSE)), 11, 64, 0);
    check_cache_write(CLATCH_ROPE_HALVES, FORM(F32(PADDED)), 11, 64, 0);
    check_cache_write(CLATCH_ROPE_HALVES, FORM(F32(PADDED)), 11, 64, 300);
    check_cache_write(CLATCH_ROPE_HALVES, FORM(F32(PADDED)), 3, 97, 1e25);
    check_cache_write(CLATCH_ROPE_INTERLEAVED, FORM(F32(PADDED)), 2, 600, 1e-3);
}
END_TEST

void add_fused_tests(Suite *suite)
{
    ADD_TEST(suite, elementwise_chains);
    ADD_TEST(suite, chains_of_several_types);
    if (cases_sweep())
        ADD_TEST(suite, clamps);
    ADD_TEST(suite, norm_composed_of_plain_ops);
    ADD_TEST(suite, add_with_norm_and_weight);
    ADD_TEST(suite, products_with_gates_and_residuals);
    ADD_TEST(suite, norm_of_one_row_with_its_product);
    ADD_TEST(suite, norm_of_few_rows_with_its_product);
    ADD_TEST(suite, norm_of_one_row_with_several_products);
    ADD_TEST(suite, rope_with_the_cache_write);
}
