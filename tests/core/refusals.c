/* Ops with bad arguments say what is wrong, and leave their output alone. */
#include "core/groups.h"

#include <math.h>

static clatch_tensor *out;

static clatch_tensor *floats(int rank, const int64_t *shape)
{
    return drawn(CLATCH_F32, rank, shape);
}

static void make_output(void)
{
    out = blank(CLATCH_F32, SHAPE(2, 4));
    ck_assert_ok(clatch_fill(stream, out, 7));
}

static void check_output(void)
{
    assert_all_equal(out, 7);
}

START_TEST(elementwise_ops)
{
    clatch_tensor *x = floats(SHAPE(2, 4)), *whole = blank(CLATCH_I32, SHAPE(2, 4));
    ck_assert_refused(clatch_binary(stream, CLATCH_OP_ADD, out, x, floats(SHAPE(3))),
                      "clatch_binary: add: b has shape [3], which does not broadcast to [2, 4]");
    ck_assert_refused(clatch_unary(stream, CLATCH_OP_RELU, out, floats(SHAPE(1, 2, 4))),
                      "a has shape [1, 2, 4]");
    ck_assert_refused(clatch_binary(stream, CLATCH_OP_ADD, out, x, NULL), "b is NULL");
    ck_assert_refused(clatch_binary(NULL, CLATCH_OP_ADD, out, x, x), "stream is NULL");
    ck_assert_refused(clatch_unary(stream, CLATCH_OP_ADD, out, x), "takes two inputs");
    ck_assert_refused(clatch_unary(stream, (clatch_op)99, out, x), "op is 99");
    ck_assert_refused(clatch_scale(stream, out, whole, 1, 0), "x has type i32, but must have f64");
    ck_assert_refused(
        clatch_copy(stream, blank(CLATCH_I8, SHAPE(32)), drawn(CLATCH_Q8_0, SHAPE(32))),
        "q8_0, which cannot be cast to i8");
    ck_assert_refused(clatch_fill(stream, whole, 0.5), "not a whole number");
    ck_assert_refused(clatch_fill(stream, whole, 0x1p31), "range of i32");
    ck_assert_refused(clatch_fill(stream, whole, NAN), "not a whole number");
    ck_assert_refused(clatch_fill(stream, blank(CLATCH_Q8_0, SHAPE(32)), 0), "not quantised");
}
END_TEST

START_TEST(overlap)
{
    clatch_tensor *left = sliced(out, 1, 0, 2, 1), *middle = sliced(out, 1, 1, 2, 1);
    ck_assert_refused(clatch_scale(stream, left, middle, 2, 0), "out overlaps x");
    ck_assert_refused(clatch_scale(stream, left, swapped(left, 0, 1), 2, 0), "out overlaps x");
    ck_assert_refused(clatch_scale(stream, out, sliced(out, 0, 0, 1, 1), 2, 0), "out overlaps x");
    ck_assert_refused(clatch_copy(stream, viewed(out, CLATCH_F16, SHAPE(2, 4), NULL, 0), out),
                      "out overlaps x");
    ck_assert_refused(clatch_fill(stream, viewed(out, CLATCH_F32, SHAPE(2, 2), LIST(1, 1), 0), 0),
                      "out overlaps itself, with shape [2, 2] and strides [1, 1]");
    ck_assert_refused(clatch_gemm(stream, out, out, floats(SHAPE(4, 4)), NULL), "c overlaps a");
}
END_TEST

START_TEST(interleaved_views_are_no_overlap)
{
    clatch_tensor *x = counting(SHAPE(2, 6));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, sliced(x, 1, 2, 2, 1), sliced(x, 1, 0, 2, 1),
                               sliced(x, 1, 5, 2, -1)));
    assert_values(x, (const double[]){0, 1, 5, 5, 4, 5, 6, 7, 17, 17, 10, 11});
    ck_assert_ok(clatch_copy(stream, sliced(x, 1, 0, 3, 2), sliced(x, 1, 1, 3, 2)));
    assert_values(x, (const double[]){1, 1, 5, 5, 5, 5, 7, 7, 17, 17, 11, 11});
}
END_TEST

START_TEST(ops_on_rows)
{
    clatch_tensor *x = floats(SHAPE(2, 4)), *indices = blank(CLATCH_I32, SHAPE(2));
    ck_assert_refused(clatch_rms_norm(stream, out, x, floats(SHAPE(2)), 0), "weight has shape [2]");
    ck_assert_refused(clatch_rms_norm(stream, out, x, NULL, -1), "epsilon is -1");
    ck_assert_refused(clatch_softmax(stream, floats(0, NULL), x, NULL, 1), "rank of at least 1");
    ck_assert_refused(clatch_rope(stream, out, x, x, NULL), "positions has type f32");
    clatch_rope_options rope = CLATCH_ROPE_OPTIONS_INIT;
    rope.dimensions = 3;
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "dimensions comes to 3");
    rope.dimensions = 4;
    rope.divisors = floats(SHAPE(4));
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "divisors has shape [4]");
    rope.base = 0;
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "base is 0");
    ck_assert_refused(clatch_gather_rows(stream, out, floats(SHAPE(5, 3)), indices),
                      "table has shape [5, 3]");
    ck_assert_refused(clatch_scatter_rows(stream, out, floats(SHAPE(3, 4)), indices),
                      "rows has shape [3, 4], which does not broadcast to [2, 4]");
}
END_TEST

START_TEST(reductions)
{
    clatch_tensor *x = floats(SHAPE(2, 3, 4));
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 1, (const int[]){0}),
                      "out has shape [2, 4], but reducing x of shape [2, 3, 4] gives [3, 4]");
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 1, (const int[]){3}),
                      "has no axis 3");
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 2, (const int[]){1, -2}),
                      "axis 1 twice");
    ck_assert_refused(clatch_reduce(stream, (clatch_reduction)13, out, x, 1, (const int[]){1}),
                      "reduction is 13");
    ck_assert_refused(
        clatch_reduce(stream, CLATCH_REDUCE_MAX, out, floats(SHAPE(2, 0, 4)), 1, (const int[]){1}),
        "no min or max of no elements");
}
END_TEST

START_TEST(products)
{
    clatch_tensor *a = floats(SHAPE(2, 32)), *b = floats(SHAPE(32, 4));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options),
                      "a of shape [2, 32] times b of shape [32, 4] transposed does not give c");
    ck_assert_refused(clatch_gemm(stream, out, drawn(CLATCH_Q8_0, SHAPE(2, 32)),
                                  drawn(CLATCH_Q4_0, SHAPE(4, 32)), &options),
                      "only one input may be quantised");
    ck_assert_refused(clatch_gemm(stream, out, a, drawn(CLATCH_Q4_0, SHAPE(4, 32)), NULL),
                      "transpose_b must be 1");
    ck_assert_refused(clatch_gemv(stream, out, b, floats(SHAPE(4)), NULL),
                      "give y of shape [2, 4]");
    options.transpose_b = 0;
    options.bias = floats(SHAPE(2));
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options), "bias has shape [2]");
    options.activation = CLATCH_OP_ADD;
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options), "activation is 1");
}
END_TEST

START_TEST(attention)
{
    clatch_tensor *heads = reshaped(out, SHAPE(2, 1, 4)), *q = floats(SHAPE(2, 1, 4));
    clatch_tensor *k = floats(SHAPE(3, 5, 4));
    ck_assert_refused(clatch_attention(stream, heads, q, k, k, NULL), "3 heads");
    ck_assert_refused(clatch_attention(stream, heads, q, q, floats(SHAPE(2, 5, 4)), NULL),
                      "k [2, 1, 4] and v [2, 5, 4] are not");
    clatch_tensor *wide = floats(SHAPE(2, 1, 257));
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED, clatch_attention(stream, heads, wide, wide, q, NULL),
                    "at most 256");
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.precision = (clatch_precision)2;
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "precision is 2");
}
END_TEST

void add_refusal_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "refusals");
    tcase_add_checked_fixture(tests, make_output, check_output);
    tcase_add_test(tests, elementwise_ops);
    tcase_add_test(tests, overlap);
    tcase_add_test(tests, interleaved_views_are_no_overlap);
    tcase_add_test(tests, ops_on_rows);
    tcase_add_test(tests, reductions);
    tcase_add_test(tests, products);
    tcase_add_test(tests, attention);
}
