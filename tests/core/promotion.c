/* Which type an op works in, and what becomes of scalars. The answers are NumPy 2's. */
#include "core/groups.h"

#include <math.h>

/* clang-format off */
enum {
    B = CLATCH_BOOL,
    I8 = CLATCH_I8, I16 = CLATCH_I16, I32 = CLATCH_I32, I64 = CLATCH_I64,
    U8 = CLATCH_U8, U16 = CLATCH_U16, U32 = CLATCH_U32, U64 = CLATCH_U64,
    F16 = CLATCH_F16, BF = CLATCH_BF16, F32 = CLATCH_F32, F64 = CLATCH_F64,
};

/* Bool changes no type, so the first row also names the rows and columns. */
static const int promoted[][13] = {
    {B,   I8,  I16, I32, I64, U8,  U16, U32, U64, F16, BF,  F32, F64},
    {I8,  I8,  I16, I32, I64, I16, I32, I64, F64, F16, BF,  F32, F64},
    {I16, I16, I16, I32, I64, I16, I32, I64, F64, F32, F32, F32, F64},
    {I32, I32, I32, I32, I64, I32, I32, I64, F64, F64, F64, F64, F64},
    {I64, I64, I64, I64, I64, I64, I64, I64, F64, F64, F64, F64, F64},
    {U8,  I16, I16, I32, I64, U8,  U16, U32, U64, F16, BF,  F32, F64},
    {U16, I32, I32, I32, I64, U16, U16, U32, U64, F32, F32, F32, F64},
    {U32, I64, I64, I64, I64, U32, U32, U32, U64, F64, F64, F64, F64},
    {U64, F64, F64, F64, F64, U64, U64, U64, U64, F64, F64, F64, F64},
    {F16, F16, F32, F64, F64, F16, F32, F64, F64, F16, F32, F32, F64},
    {BF,  BF,  F32, F64, F64, BF,  F32, F64, F64, F32, BF,  F32, F64},
    {F32, F32, F32, F64, F64, F32, F32, F64, F64, F32, F32, F32, F64},
    {F64, F64, F64, F64, F64, F64, F64, F64, F64, F64, F64, F64, F64},
};
/* clang-format on */

static clatch_input of(int dtype)
{
    return TENSOR(blank(dtype, SHAPE(1)));
}

static clatch_input truth(int64_t value)
{
    return (clatch_input){.type = CLATCH_BOOL, .value.i64 = value};
}

static clatch_input natural(uint64_t value)
{
    return (clatch_input){.type = CLATCH_U64, .value.u64 = value};
}

static int result_type(clatch_op op, int count, const clatch_input *inputs)
{
    clatch_dtype dtype = 0;
    ck_assert_ok(clatch_result_type(op, count, inputs, &dtype));
    return (int)dtype;
}

#define assert_gives(dtype, op, ...) \
    ck_assert_int_eq(result_type(CLATCH_OP_##op, INPUTS(__VA_ARGS__)), dtype)

START_TEST(every_pair_of_types)
{
    for (size_t row = 0; row < COUNT_OF(promoted); row++)
        for (size_t column = 0; column < COUNT_OF(promoted); column++) {
            const int a = promoted[0][row], b = promoted[0][column];
            ck_assert_int_eq(clatch_promote_types(a, b), promoted[row][column]);
            assert_gives(promoted[row][column], ADD, of(a), of(b));
        }
    ck_assert_int_eq(clatch_promote_types(CLATCH_Q8_0, CLATCH_Q8_0), 0);
    ck_assert_int_eq(clatch_promote_types(CLATCH_F32, (clatch_dtype)20), 0);
}
END_TEST

START_TEST(each_kind_of_op)
{
    assert_gives(F16, SQRT, of(B));
    assert_gives(F16, SQRT, of(U8));
    assert_gives(F32, SQRT, of(I16));
    assert_gives(F64, SQRT, of(I32));
    assert_gives(BF, SQRT, of(BF));
    assert_gives(F16, HYPOT, of(I8), of(U8));
    assert_gives(F64, DIVIDE, of(I8), of(B));
    assert_gives(F16, DIVIDE, of(I8), of(F16));
    assert_gives(I16, FLOOR_DIVIDE, of(I8), of(U8));
    assert_gives(U16, ROUND, of(U16));
    assert_gives(B, LESS, of(F64), of(I8));
    assert_gives(B, BITWISE_XOR, of(B), of(B));
    assert_gives(I32, WHERE, of(B), of(I8), of(U16));
    assert_gives(F32, CLIP, of(F16), of(I8), of(BF));
}
END_TEST

START_TEST(scalars_take_the_type_beside_them)
{
    assert_gives(I8, ADD, of(I8), INTEGER(1));
    assert_gives(I8, ADD, natural(1), of(I8));
    assert_gives(F16, ADD, of(F16), REAL(1));
    assert_gives(BF, POW, INTEGER(2), of(BF));
    assert_gives(B, ADD, of(B), truth(1));
    assert_gives(U8, CLIP, of(U8), truth(0), INTEGER(9));
    /* Unless they are of a higher class, or alone. */
    assert_gives(I64, ADD, of(B), INTEGER(1));
    assert_gives(F64, ADD, of(I8), REAL(1));
    assert_gives(F64, WHERE, of(B), INTEGER(1), REAL(0));
    assert_gives(U64, POSITIVE, natural(1));
}
END_TEST

/* Adds the scalar to a zero, and gives the sum as it is before it is stored. */
static double as_seen_beside(int dtype, clatch_input scalar)
{
    clatch_tensor *out = blank(CLATCH_F64, 0, NULL);
    ck_assert_ok(clatch_elementwise(stream, CLATCH_OP_ADD, out,
                                    INPUTS(TENSOR(holding(dtype, 0, NULL, VALUES(0))), scalar)));
    double value = NAN;
    ck_assert_ok(clatch_tensor_read(stream, out, &value, sizeof value));
    return value;
}

START_TEST(scalars_are_rounded_once)
{
    ck_assert_double_eq(as_seen_beside(F64, REAL(0.1)), 0.1);
    ck_assert_double_eq(as_seen_beside(F32, REAL(0.1)), 0.1F);
    /* By way of f32 these would become ties, and round down. */
    ck_assert_double_eq(as_seen_beside(F16, REAL(1 + 0x1p-11 + 0x1p-40)), 1 + 0x1p-10);
    ck_assert_double_eq(as_seen_beside(BF, REAL(-1 - 0x1p-8 - 0x1p-40)), -1 - 0x1p-7);
    ck_assert_double_eq(as_seen_beside(F16, INTEGER(2049)), 2048);
    ck_assert_double_eq(as_seen_beside(F16, REAL(1e300)), INFINITY);
    ck_assert_double_eq(as_seen_beside(F32, natural(UINT64_MAX)), 0x1p64);
    ck_assert_double_eq(as_seen_beside(I8, truth(256)), 1);
}
END_TEST

static clatch_status add_to(int dtype, clatch_input scalar)
{
    return clatch_elementwise(stream, CLATCH_OP_ADD, blank(dtype, SHAPE(1)),
                              INPUTS(of(dtype), scalar));
}

START_TEST(integer_scalars_must_fit)
{
    ck_assert_double_eq(as_seen_beside(I8, INTEGER(-128)), -128);
    ck_assert_double_eq(as_seen_beside(I8, natural(127)), 127);
    ck_assert_double_eq(as_seen_beside(U32, INTEGER(UINT32_MAX)), UINT32_MAX);
    ck_assert_double_eq(as_seen_beside(I64, INTEGER(INT64_MIN)), -0x1p63);
    ck_assert_refused(add_to(I8, INTEGER(128)),
                      "add: inputs[1] is 128, which is outside the range of i8");
    ck_assert_refused(add_to(I8, INTEGER(-129)), "is -129");
    ck_assert_refused(add_to(U64, INTEGER(-1)), "is -1, which is outside the range of u64");
    ck_assert_refused(add_to(U8, INTEGER(INT64_MIN)), "is -9223372036854775808");
    ck_assert_refused(add_to(I64, natural(UINT64_MAX)), "is 18446744073709551615");
}
END_TEST

START_TEST(integers_wrap_in_the_type_of_the_op)
{
    clatch_tensor *x = holding(CLATCH_I8, SHAPE(2), VALUES(100, -100));
    clatch_tensor *out = blank(CLATCH_I32, SHAPE(2));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, out, x, x));
    assert_values(out, VALUES(-56, 56));
    ck_assert_ok(clatch_elementwise(stream, CLATCH_OP_POW, out, INPUTS(TENSOR(x), INTEGER(2))));
    assert_values(out, VALUES(16, 16));
    /* Scalars alone work in the output's type. */
    ck_assert_ok(clatch_elementwise(stream, CLATCH_OP_ADD, x, INPUTS(INTEGER(100), INTEGER(100))));
    assert_all_equal(x, -56);
}
END_TEST

/* As f64, which they promote to, the first pair would be equal. As u64, the last would be. */
START_TEST(u64_and_i64_compare_exactly)
{
    static const int64_t left[] = {INT64_MAX, 5, -1};
    static const uint64_t right[] = {UINT64_C(1) << 63, 5, UINT64_MAX};
    static const struct {
        clatch_op op;
        double if_less, if_equal, if_greater;
    } tests[] = {{CLATCH_OP_EQUAL, 0, 1, 0},   {CLATCH_OP_NOT_EQUAL, 1, 0, 1},
                 {CLATCH_OP_LESS, 1, 0, 0},    {CLATCH_OP_LESS_EQUAL, 1, 1, 0},
                 {CLATCH_OP_GREATER, 0, 0, 1}, {CLATCH_OP_GREATER_EQUAL, 0, 1, 1}};
    clatch_tensor *a = blank(CLATCH_I64, SHAPE(3)), *b = blank(CLATCH_U64, SHAPE(3));
    clatch_tensor *out = blank(CLATCH_BOOL, SHAPE(3));
    ck_assert_ok(clatch_tensor_write(stream, a, left, sizeof left));
    ck_assert_ok(clatch_tensor_write(stream, b, right, sizeof right));
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        ck_assert_ok(clatch_binary(stream, tests[i].op, out, a, b));
        assert_values(out, VALUES(tests[i].if_less, tests[i].if_equal, tests[i].if_less));
        ck_assert_ok(clatch_binary(stream, tests[i].op, out, b, a));
        assert_values(out, VALUES(tests[i].if_greater, tests[i].if_equal, tests[i].if_greater));
    }
}
END_TEST

START_TEST(a_type_cannot_be_told_for_bad_inputs)
{
    clatch_dtype dtype = 0;
    ck_assert_refused(clatch_result_type(CLATCH_OP_NONE, INPUTS(of(F32)), &dtype), "op is 0");
    ck_assert_refused(clatch_result_type(CLATCH_OP_NEGATIVE, INPUTS(of(B)), &dtype),
                      "clatch_result_type: negative: the inputs promote to bool");
    ck_assert_refused(clatch_result_type(CLATCH_OP_ADD, INPUTS(of(F32)), &dtype), "two inputs");
    ck_assert_refused(clatch_result_type(CLATCH_OP_ABS, INPUTS(of(F32)), NULL), "dtype is NULL");
    ck_assert_int_eq(dtype, 0);
}
END_TEST

void add_promotion_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "promotion");
    tcase_add_test(tests, every_pair_of_types);
    tcase_add_test(tests, each_kind_of_op);
    tcase_add_test(tests, scalars_take_the_type_beside_them);
    tcase_add_test(tests, scalars_are_rounded_once);
    tcase_add_test(tests, integer_scalars_must_fit);
    tcase_add_test(tests, integers_wrap_in_the_type_of_the_op);
    tcase_add_test(tests, u64_and_i64_compare_exactly);
    tcase_add_test(tests, a_type_cannot_be_told_for_bad_inputs);
}
