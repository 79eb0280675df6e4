/* What each elementwise op computes, on the special values of a type and on random ones. */
#include "ops/maps.h"

enum {
    /* So that each case is one kernel, on vectors. */
    WHOLE_VECTORS = 16,
    RANDOM_VALUES = 2000,
    /* An op of three inputs meets only this many of the special values. */
    MOST_OF_THREE = 12,
};

static void run_on_own_output(clatch_op op, struct test_tensor *const *inputs)
{
    const struct argument arguments[] = {
        {inputs[0], false}, {inputs[1], false}, {inputs[2], false}};
    const struct form form = {reference_result_type(op, arguments), DENSE};
    run_map(op, case_output("out", form, inputs[0]->shape), arguments);
}

/* Every combination of special values, and then random ones. */
static void check_values(clatch_op op, clatch_dtype first, clatch_dtype others)
{
    if (!case_begin(RANDOM_VALUES, "%s on values of %s and %s", clatch_op_name(op),
                    clatch_dtype_name(first), clatch_dtype_name(others)))
        return;
    const int arity = arity_of(op);
    const clatch_dtype types[] = {op == CLATCH_OP_WHERE ? CLATCH_BOOL : first,
                                  arity == 3 ? first : others, others};
    int64_t specials[3], combinations = 1;
    for (int i = 0; i < arity; i++) {
        specials[i] =
            min_i64(special_value_count(types[i]), arity == 3 ? MOST_OF_THREE : INT32_MAX);
        combinations *= specials[i];
    }
    const int64_t randoms = format_is_float(first) ? RANDOM_VALUES : RANDOM_VALUES / 8;
    const int64_t count = round_up(combinations + randoms, WHOLE_VECTORS);
    struct test_tensor *inputs[3] = {0};
    for (int64_t i = 0, period = 1; i < arity; period *= specials[i++]) {
        inputs[i] = case_output((const char *[]){"a", "b", "c"}[i], (struct form){types[i], DENSE},
                                SHAPE(count));
        for (int64_t flat = 0; flat < count; flat++) {
            const long double value =
                flat < combinations ? special_value(types[i], (int)(flat / period % specials[i]))
                                    : random_wide_value(types[i], case_random());
            /* Infinity times a gate that has underflowed has no one right answer. */
            tensor_set(inputs[i], flat,
                       op == CLATCH_OP_SWIGLU && i == 1 && isinf(format_round(types[i], value))
                           ? 2
                           : value);
        }
    }
    run_on_own_output(op, inputs);
}

/* The longest formulas, and those that lean on what C and OpenCL C do differently. */
START_TEST(chosen_ops_on_special_values)
{
    static const struct {
        clatch_op op;
        clatch_dtype dtype;
    } chosen[] = {
        {CLATCH_OP_ADD, CLATCH_F32},
        {CLATCH_OP_ADD, CLATCH_BOOL},
        {CLATCH_OP_SWIGLU, CLATCH_F32},
        {CLATCH_OP_RELU, CLATCH_F32},
        {CLATCH_OP_GELU_TANH, CLATCH_F32},
        {CLATCH_OP_GELU, CLATCH_F32},
        {CLATCH_OP_DIVIDE, CLATCH_F32},
        {CLATCH_OP_FLOOR_DIVIDE, CLATCH_F32},
        {CLATCH_OP_FLOOR_DIVIDE, CLATCH_I64},
        {CLATCH_OP_REMAINDER, CLATCH_F64},
        {CLATCH_OP_REMAINDER, CLATCH_I8},
        {CLATCH_OP_POW, CLATCH_F32},
        {CLATCH_OP_POW, CLATCH_I32},
        {CLATCH_OP_MAXIMUM, CLATCH_BF16},
        {CLATCH_OP_CLIP, CLATCH_F32},
        {CLATCH_OP_WHERE, CLATCH_U64},
        {CLATCH_OP_NEXTAFTER, CLATCH_F16},
        {CLATCH_OP_SQRT, CLATCH_F32},
        {CLATCH_OP_ROUND, CLATCH_F32},
        {CLATCH_OP_LOGADDEXP, CLATCH_F64},
        {CLATCH_OP_ATAN2, CLATCH_F32},
        {CLATCH_OP_LOG, CLATCH_U8},
        {CLATCH_OP_LESS, CLATCH_U32},
        {CLATCH_OP_SIGNBIT, CLATCH_F16},
        {CLATCH_OP_BITWISE_LEFT_SHIFT, CLATCH_U16},
        {CLATCH_OP_BITWISE_RIGHT_SHIFT, CLATCH_I16},
    };
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        check_values(chosen[i].op, chosen[i].dtype, chosen[i].dtype);
    check_values(CLATCH_OP_GREATER, CLATCH_U64, CLATCH_I64);
}
END_TEST

START_TEST(every_op_on_every_type)
{
    for (int op = 1; op <= op_count(); op++)
        for (int i = 0; i < PLAIN_TYPE_COUNT; i++)
            if (op_takes(op, plain_types[i]))
                check_values(op, plain_types[i], plain_types[i]);
}
END_TEST

START_TEST(every_pair_of_types)
{
    static const clatch_op ops[] = {CLATCH_OP_ADD,    CLATCH_OP_LESS,  CLATCH_OP_DIVIDE,
                                    CLATCH_OP_WHERE,  CLATCH_OP_EQUAL, CLATCH_OP_HYPOT,
                                    CLATCH_OP_MINIMUM};
    for (int a = 0; a < PLAIN_TYPE_COUNT; a++)
        for (int b = 0; b < PLAIN_TYPE_COUNT; b++)
            if (a != b)
                check_values(ops[(a + 2 * b) % COUNT_OF(ops)], plain_types[a], plain_types[b]);
}
END_TEST

/* SIMD code may go wrong in a narrow range, which a few thousand values would miss. */
static void check_many_values(clatch_op op, clatch_dtype dtype)
{
    const int64_t count = 1 << 16;
    if (!case_begin(count, "%s on many values of %s", clatch_op_name(op), clatch_dtype_name(dtype)))
        return;
    struct test_tensor *inputs[3] = {case_output("a", (struct form){dtype, DENSE}, SHAPE(count))};
    for (int64_t i = 0; i < count; i++)
        tensor_set(inputs[0], i, random_wide_value(dtype, case_random()));
    run_on_own_output(op, inputs);
}

START_TEST(real_functions_on_many_values)
{
    for (int op = 1; op <= op_count(); op++)
        if (clatch_op_get_kind(op) == CLATCH_KIND_REAL && arity_of(op) == 1) {
            check_many_values(op, CLATCH_F32);
            check_many_values(op, CLATCH_F64);
        }
}
END_TEST

void add_value_tests(Suite *suite)
{
    ADD_TEST(suite, chosen_ops_on_special_values);
    if (!cases_sweep())
        return;
    ADD_TEST(suite, every_op_on_every_type);
    ADD_TEST(suite, every_pair_of_types);
    if (cases_include_large())
        ADD_TEST(suite, real_functions_on_many_values);
}
