/* Complex numbers, against C's own in long double. The Python tests have the special cases. */
#include "ops/groups.h"

#include <complex.h>
#include <string.h>

typedef long double complex exact;

/* Of the result's length. ops.md states it. */
#define FUNCTION_ULPS 16

/* A complex tensor is a real one whose last axis has the two parts. */
struct numbers {
    struct test_tensor *parts;
    clatch_tensor *view;
};

static clatch_tensor *views[8];
static size_t view_count;

static struct numbers paired(struct test_tensor *parts)
{
    int64_t strides[CLATCH_MAX_RANK];
    for (int axis = 0; axis < parts->shape.rank; axis++)
        strides[axis] = parts->strides[axis] / 2;
    ck_assert_ok(clatch_tensor_view(
        parts->view, parts->form.dtype == CLATCH_F64 ? CLATCH_C128 : CLATCH_C64,
        parts->shape.rank - 1, parts->shape.lengths, strides, 0, &views[view_count]));
    return (struct numbers){parts, views[view_count++]};
}

static struct numbers input_of(struct form form, struct shape shape, double limit)
{
    return paired(case_input("x", form, shape_with(shape, 2), limit));
}

static struct numbers output_of(struct form form, struct shape shape)
{
    return paired(case_output("out", form, shape_with(shape, 2)));
}

static void release_views(void)
{
    while (view_count > 0)
        clatch_tensor_release(views[--view_count]);
}

#define RUN(call)        \
    do {                 \
        CASE_RUN(call);  \
        release_views(); \
    } while (0)

static exact number_at(struct numbers x, int64_t flat)
{
    return tensor_get(x.parts, 2 * flat) + I * tensor_get(x.parts, 2 * flat + 1);
}

static void expect_real(struct test_tensor *out, int64_t flat, long double value,
                        long double ulps_of)
{
    const long double error = ulps_of * (out->form.dtype == CLATCH_F64 ? 0x1p-52L : 0x1p-23L);
    tensor_expect_within(out, flat, (struct interval){value - error, value + error});
}

static void expect_number(struct numbers out, int64_t flat, exact value, long double ulps_of)
{
    expect_real(out.parts, 2 * flat, creall(value), ulps_of);
    expect_real(out.parts, 2 * flat + 1, cimagl(value), ulps_of);
}

static exact function_of(clatch_op op, exact a, exact b)
{
    static exact (*const of_one[])(exact) = {
        [CLATCH_OP_SQRT] = csqrtl,   [CLATCH_OP_EXP] = cexpl,     [CLATCH_OP_LOG] = clogl,
        [CLATCH_OP_SIN] = csinl,     [CLATCH_OP_COS] = ccosl,     [CLATCH_OP_TAN] = ctanl,
        [CLATCH_OP_ASIN] = casinl,   [CLATCH_OP_ACOS] = cacosl,   [CLATCH_OP_ATAN] = catanl,
        [CLATCH_OP_SINH] = csinhl,   [CLATCH_OP_COSH] = ccoshl,   [CLATCH_OP_TANH] = ctanhl,
        [CLATCH_OP_ASINH] = casinhl, [CLATCH_OP_ACOSH] = cacoshl, [CLATCH_OP_ATANH] = catanhl,
        [CLATCH_OP_CONJ] = conjl};
    switch (op) {
    case CLATCH_OP_ADD:
        return a + b;
    case CLATCH_OP_SUBTRACT:
        return a - b;
    case CLATCH_OP_MULTIPLY:
        return a * b;
    case CLATCH_OP_DIVIDE:
        return a / b;
    case CLATCH_OP_POW:
        return cexpl(b * clogl(a));
    case CLATCH_OP_SIGN:
        return a / cabsl(a);
    case CLATCH_OP_RSQRT:
        return 1 / csqrtl(a);
    case CLATCH_OP_EXPM1:
        return cexpl(a) - 1;
    case CLATCH_OP_LOG1P:
        return clogl(1 + a);
    case CLATCH_OP_LOG10:
        return clogl(a) / logl(10);
    default:
        return of_one[op](a);
    }
}

static void check_function(clatch_op op, struct form form, struct shape shape)
{
    if (!case_begin(200 * shape_count(&shape), "complex %s of %s %s, layout %d", clatch_op_name(op),
                    clatch_dtype_name(form.dtype), shape_text(shape), form.layout))
        return;
    const int64_t columns = shape.lengths[shape.rank - 1];
    const struct numbers a = input_of(form, shape, 3), b = input_of(form, SHAPE(columns), 2);
    const struct numbers out = form.layout == UNALIGNED ? a : output_of(form, shape);
    for (int64_t i = 0; i < shape_count(&shape); i++) {
        const exact x = number_at(a, i), y = number_at(b, i % columns), z = function_of(op, x, y);
        const long double growth = op == CLATCH_OP_POW ? 1 + cabsl(y * clogl(x)) : 1;
        expect_number(out, i, z, FUNCTION_ULPS * growth * cabsl(z));
    }
    const clatch_input inputs[] = {clatch_input_tensor(a.view), clatch_input_tensor(b.view)};
    RUN(clatch_elementwise(test_stream(), op, out.view, clatch_op_arity(op), inputs));
}

START_TEST(complex_functions)
{
    static const clatch_op ops[] = {
        CLATCH_OP_MULTIPLY, CLATCH_OP_DIVIDE, CLATCH_OP_POW,   CLATCH_OP_TANH,     CLATCH_OP_ACOS,
        CLATCH_OP_ATANH,    CLATCH_OP_ADD,    CLATCH_OP_SIGN,  CLATCH_OP_SUBTRACT, CLATCH_OP_SQRT,
        CLATCH_OP_RSQRT,    CLATCH_OP_EXP,    CLATCH_OP_EXPM1, CLATCH_OP_LOG,      CLATCH_OP_LOG1P,
        CLATCH_OP_LOG10,    CLATCH_OP_SIN,    CLATCH_OP_COS,   CLATCH_OP_TAN,      CLATCH_OP_ASIN,
        CLATCH_OP_ATAN,     CLATCH_OP_SINH,   CLATCH_OP_COSH,  CLATCH_OP_ASINH,    CLATCH_OP_ACOSH,
        CLATCH_OP_CONJ};
    static const struct form forms[] = {F32(DENSE), F64(PADDED), F32(UNALIGNED)};
    const size_t count = cases_sweep() ? COUNT_OF(ops) * COUNT_OF(forms) : 2 * COUNT_OF(forms);
    for (size_t i = 0; i < count; i++) {
        check_function(ops[i % COUNT_OF(ops)], forms[i % COUNT_OF(forms)], SHAPE(3, 67));
        check_function(ops[i % COUNT_OF(ops)], forms[i % COUNT_OF(forms)], SHAPE(19, 1031));
    }
}
END_TEST

START_TEST(real_operands_beside_complex_ones)
{
    clatch_stream *stream = test_stream();
    const struct shape shape = SHAPE(5, 7);
    for (int turn = 0; turn < 5 && case_begin(1000, "real beside complex, %d", turn); turn++) {
        struct test_tensor *real = case_input("real", FORM(F16(TRANSPOSED)), shape, 4);
        const struct numbers x = input_of(FORM(F32(PADDED)), shape, 4),
                             out = output_of(FORM(F32(UNALIGNED)), shape);
        struct test_tensor *lengths = case_output("lengths", FORM(F64(REVERSED)), shape);
        for (int64_t i = 0; i < real->count; i++) {
            const long double r = tensor_get(real, i);
            const exact z = number_at(x, i), results[] = {r * z, 0.5L - z, fabsl(r), -2.5L};
            if (turn < 4)
                expect_number(out, i, results[turn], cabsl(results[turn]));
            else
                expect_real(lengths, i, cabsl(z), 0x1p29L * FUNCTION_ULPS * cabsl(z));
        }
        const clatch_input inputs[] = {clatch_input_real(0.5), clatch_input_tensor(x.view)};
        RUN(turn == 0   ? clatch_binary(stream, CLATCH_OP_MULTIPLY, out.view, real->view, x.view)
            : turn == 1 ? clatch_elementwise(stream, CLATCH_OP_SUBTRACT, out.view, 2, inputs)
            : turn == 2 ? clatch_unary(stream, CLATCH_OP_ABS, out.view, real->view)
            : turn == 3 ? clatch_fill(stream, out.view, -2.5)
                        : clatch_unary(stream, CLATCH_OP_ABS, lengths->view, x.view));
    }
}
END_TEST

static void check_fold(bool multiplies, bool is_running, int64_t length)
{
    if (!case_begin(400 * length, "complex fold %d %d of %" PRId64, multiplies, is_running, length))
        return;
    const struct numbers x = input_of(FORM(F32(PADDED)), SHAPE(length, 3), 1.3),
                         out = output_of(FORM(F32(DENSE)), SHAPE(is_running ? length : 1, 3));
    for (int column = 0; column < 3; column++) {
        exact total = multiplies;
        long double size = 0x1p-99L;
        for (int64_t row = 0; row < length; row++) {
            const exact z = number_at(x, 3 * row + column);
            total = multiplies ? total * z : total + z;
            size = multiplies ? cabsl(total) : size + cabsl(z);
            if (is_running)
                expect_number(out, 3 * row + column, total, 2 * length * size);
        }
        if (!is_running)
            expect_number(out, column, total, 2 * length * size);
    }
    RUN(is_running
            ? (multiplies ? clatch_cumulative_product : clatch_cumulative_sum)(test_stream(),
                                                                               out.view, x.view, 0)
            : clatch_reduce(test_stream(), multiplies ? CLATCH_REDUCE_PROD : CLATCH_REDUCE_SUM,
                            out.view, x.view, 1, (int[]){0}));
}

START_TEST(complex_sums_and_products)
{
    static const int64_t lengths[] = {0, 1, 2, 7, 37};
    for (size_t i = 0; i < 4 * COUNT_OF(lengths); i++)
        check_fold(i & 1, i & 2, lengths[i / 4]);
}
END_TEST

START_TEST(complex_matrix_product)
{
    enum {
        M = 5,
        N = 9,
        K = 21
    };
    if (!case_begin(8L * M * N * K, "complex gemm"))
        return;
    const struct numbers a = input_of(FORM(F32(DENSE)), SHAPE(M, K), 1),
                         b = input_of(FORM(F32(PADDED)), SHAPE(N, K), 1),
                         out = output_of(FORM(F32(UNALIGNED)), SHAPE(M, N));
    for (int64_t i = 0; i < (int64_t)M * N; i++) {
        exact sum = 0;
        long double size = 0;
        for (int64_t k = 0; k < K; k++) {
            const exact term = number_at(a, i / N * K + k) * number_at(b, i % N * K + k);
            sum += term;
            size += cabsl(term);
        }
        expect_number(out, i, sum, sum_roundings(K) * size);
    }
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    RUN(clatch_gemm(test_stream(), out.view, a.view, b.view, &options));
}
END_TEST

static clatch_tensor *blank(clatch_dtype dtype, struct shape shape)
{
    ck_assert_ok(clatch_tensor_create(clatch_stream_device(test_stream()), dtype, shape.rank,
                                      shape.lengths, &views[view_count]));
    return views[view_count++];
}

static void assert_refused(clatch_status status, const char *cause)
{
    ck_assert_msg(status != CLATCH_OK && strstr(clatch_last_error(), cause),
                  "\"%s\" is not in \"%s\"", cause, clatch_last_error());
}

START_TEST(what_has_no_complex_meaning_is_refused)
{
    clatch_stream *stream = test_stream();
    clatch_tensor *x = blank(CLATCH_C64, SHAPE(2, 2)), *out = blank(CLATCH_C64, SHAPE(2, 2)),
                  *real = blank(CLATCH_F32, SHAPE(2, 2)), *places = blank(CLATCH_I64, SHAPE(2)),
                  *count = blank(CLATCH_I64, (struct shape){0}), *part = NULL;
    clatch_gemm_options scaled = CLATCH_GEMM_OPTIONS_INIT;
    scaled.alpha = 2;
    assert_refused(clatch_binary(stream, CLATCH_OP_LESS, real, x, x), "takes real numbers");
    assert_refused(clatch_unary(stream, CLATCH_OP_EXP, real, x), "cannot hold a result of c64");
    assert_refused(clatch_copy(stream, real, x), "cannot hold a result of c64");
    assert_refused(clatch_gemm(stream, real, real, x, NULL), "cannot hold a result of c64");
    assert_refused(clatch_cumulative_sum(stream, real, x, 0), "cannot hold a result of c64");
    assert_refused(clatch_gather_rows(stream, real, x, places), "cannot be cast");
    assert_refused(clatch_gemm(stream, out, x, x, &scaled), "with complex numbers");
    assert_refused(clatch_reduce(stream, CLATCH_REDUCE_MAX, out, x, 0, NULL), "takes real numbers");
    assert_refused(clatch_combine_rows(stream, CLATCH_OP_MULTIPLY, out, x, x, places), "complex");
    assert_refused(clatch_unique_rows(stream, places, count, x, NULL), "complex");
    assert_refused(clatch_scale(stream, out, x, 2, 0), "has type c64");
    assert_refused(clatch_softmax(stream, out, x, NULL, 1), "has type c64");
    assert_refused(clatch_tensor_part(real, CLATCH_PART_REAL, &part), "is not complex");
    assert_refused(clatch_tensor_part(x, (clatch_part)2, &part), "no part");
    ck_assert_ok(clatch_tensor_part(x, CLATCH_PART_IMAGINARY, &views[view_count]));
    assert_refused(clatch_copy(stream, x, views[view_count++]), "overlaps");
    release_views();
}
END_TEST

void add_complex_tests(Suite *suite)
{
    ADD_TEST(suite, complex_functions);
    ADD_TEST(suite, real_operands_beside_complex_ones);
    ADD_TEST(suite, complex_sums_and_products);
    ADD_TEST(suite, complex_matrix_product);
    ADD_TEST(suite, what_has_no_complex_meaning_is_refused);
}
