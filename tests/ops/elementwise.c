/* Elementwise ops over lengths, layouts, broadcasts and scalars. */
#include "ops/maps.h"

static const int64_t lengths[] = {1, 3, 4, 5, 7, 8, 9, 255, 256, 257, 1023, 1024, 1025, 70001};

/* clang-format off */
#define SCALAR(type) {(type), LAYOUT_COUNT}
/* clang-format on */

struct variant {
    clatch_op op;
    struct form out, inputs[3];
};

struct shapes {
    struct shape out, inputs[3];
};

static void check_op(struct variant variant, struct shapes shapes)
{
    if (!case_begin(shape_count(&shapes.out), "%s of %s, %s", clatch_op_name(variant.op),
                    shape_text(shapes.out), clatch_dtype_name(variant.inputs[0].dtype)))
        return;
    if (!variant.out.dtype)
        shapes.inputs[0] = shapes.out;
    struct test_tensor *inputs[3] = {0};
    struct argument arguments[3] = {0};
    for (int i = 0; i < arity_of(variant.op); i++) {
        const struct form form = variant.inputs[i];
        const char *name = (const char *[]){"a", "b", "c"}[i];
        arguments[i].is_scalar = form.layout == LAYOUT_COUNT;
        arguments[i].tensor = inputs[i] =
            arguments[i].is_scalar
                ? case_input(name, (struct form){form.dtype, DENSE}, (struct shape){0}, 8)
                : case_input(name, form, shapes.inputs[i], 8);
        /* So that it fits an unsigned type. */
        if (arguments[i].is_scalar && form.dtype == CLATCH_I64)
            tensor_set(inputs[i], 0, fabsl(tensor_get(inputs[i], 0)));
    }
    run_map(variant.op, output_or_in_place(variant.out, shapes.out, inputs[0]), arguments);
}

static struct shapes all_alike(struct shape shape)
{
    return (struct shapes){shape, {shape, shape, shape}};
}

static struct variant dense(clatch_op op, clatch_dtype dtype)
{
    const struct form form = {dtype, DENSE}, truth = {CLATCH_BOOL, DENSE};
    return (struct variant){op,
                            clatch_op_get_kind(op) == CLATCH_KIND_TEST ? truth : form,
                            {op == CLATCH_OP_WHERE ? truth : form, form, form}};
}

START_TEST(ops_at_every_length)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_op(dense(CLATCH_OP_ADD, CLATCH_F32), all_alike(SHAPE(lengths[i])));
        check_op(dense(CLATCH_OP_SILU, CLATCH_F32), all_alike(SHAPE(lengths[i])));
        check_op(dense(CLATCH_OP_SUBTRACT, CLATCH_U8), all_alike(SHAPE(lengths[i])));
    }
    for (int op = 1; cases_sweep() && op <= op_count(); op++)
        for (int64_t length = 1; length <= 1031; length += 515)
            check_op(dense(op, op_takes(op, CLATCH_F32) ? CLATCH_F32 : CLATCH_I32),
                     all_alike(SHAPE(length)));
}
END_TEST

/* The CPU converts whole bunches of 8 to 32 elements in an op's own loop. */
START_TEST(ops_on_16_bit_floats_around_bunches)
{
    for (int op = 1; op <= op_count(); op++)
        for (int64_t length = 31; op_takes(op, CLATCH_F16) && length <= 33; length++) {
            check_op(dense(op, CLATCH_F16), all_alike(SHAPE(length)));
            check_op(dense(op, CLATCH_BF16), all_alike(SHAPE(1024 + length)));
        }
    static const struct variant mixes[] = {
        {CLATCH_OP_ADD, F32(DENSE), {F16(UNALIGNED), BF16(DENSE)}},
        {CLATCH_OP_DIVIDE, BF16(UNALIGNED), {F32(DENSE), F32(DENSE)}},
        {CLATCH_OP_MULTIPLY, IN_PLACE, {F16(DENSE), SCALAR(CLATCH_F64)}},
        {CLATCH_OP_CLIP, F16(DENSE), {F32(DENSE), BF16(DENSE), F16(DENSE)}},
    };
    for (size_t v = 0; v < COUNT_OF(mixes); v++) {
        check_op(mixes[v], all_alike(SHAPE(1088)));
        check_op(mixes[v],
                 (struct shapes){SHAPE(3, 1056), {SHAPE(3, 1056), SHAPE(1056), SHAPE(3, 1)}});
    }
}
END_TEST

START_TEST(elementwise_types_and_layouts)
{
    static const struct variant variants[] = {
        {CLATCH_OP_ADD, F16(DENSE), {F16(DENSE), F16(DENSE)}},
        {CLATCH_OP_SWIGLU, BF16(PADDED), {F32(PADDED), F16(PADDED)}},
        {CLATCH_OP_ADD, F32(UNALIGNED), {F32(UNALIGNED), F32(DENSE)}},
        {CLATCH_OP_MULTIPLY, F16(UNALIGNED), {BF16(UNALIGNED), F16(UNALIGNED)}},
        {CLATCH_OP_SUBTRACT, F32(STEPPED), {F16(TRANSPOSED), BF16(REVERSED)}},
        {CLATCH_OP_GELU_TANH, F16(REVERSED), {F32(INTERLEAVED)}},
        {CLATCH_OP_ADD, IN_PLACE, {F32(DENSE), F32(DENSE)}},
        {CLATCH_OP_SILU, IN_PLACE, {BF16(TRANSPOSED)}},
        {CLATCH_OP_WHERE, F64(REVERSED), {BOOL(UNALIGNED), I16(STEPPED), U32(TRANSPOSED)}},
        {CLATCH_OP_BITWISE_XOR, IN_PLACE, {I8(REVERSED), I64(DENSE)}},
    };
    static const int64_t columns[] = {7, 8, 9, 264, 1031};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            check_op(variants[v], all_alike(SHAPE(2, 3, columns[i])));
    for (size_t v = 0; cases_include_large() && v < COUNT_OF(variants); v++)
        check_op(variants[v], all_alike(SHAPE(3, 25, 14336)));
}
END_TEST

START_TEST(elementwise_broadcasts)
{
    const struct shapes all[] = {
        {SHAPE(5, 64), {SHAPE(5, 64), SHAPE(64)}},
        {SHAPE(5, 67), {SHAPE(5, 67), SHAPE(5, 1)}},
        {SHAPE(3, 4, 16), {SHAPE(3, 1, 16), SHAPE(4, 1)}},
        {SHAPE(1030), {{0}, SHAPE(1030)}},
        {SHAPE(2, 3, 2, 3, 2, 3, 2, 3),
         {SHAPE(2, 1, 2, 1, 2, 1, 2, 1), SHAPE(3, 1, 3, 1, 3, 1, 3)}},
        {{0}, {{0}, {0}}},
        {SHAPE(3, 0), {SHAPE(3, 1), SHAPE(0)}},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        check_op(dense(CLATCH_OP_MULTIPLY, CLATCH_F32), all[i]);
}
END_TEST

START_TEST(scalar_operands)
{
    static const struct variant variants[] = {
        {CLATCH_OP_DIVIDE, F16(DENSE), {SCALAR(CLATCH_F64), F16(DENSE)}},
        {CLATCH_OP_CLIP, IN_PLACE, {I16(DENSE), SCALAR(CLATCH_BOOL), SCALAR(CLATCH_I64)}},
        {CLATCH_OP_MULTIPLY, F64(DENSE), {I32(DENSE), SCALAR(CLATCH_F64)}},
        {CLATCH_OP_REMAINDER, U64(DENSE), {U64(DENSE), SCALAR(CLATCH_U64)}},
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        check_op(variants[v], all_alike(SHAPE(3, 48)));
}
END_TEST

/* Without `y_form`, it is a scale. */
static void check_axpy(struct form out_form, struct form x_form, struct form y_form,
                       struct shape shape)
{
    if (!case_begin(shape_count(&shape), "%s of %s", y_form.dtype ? "axpy" : "scale",
                    shape_text(shape)))
        return;
    const double alpha = random_between(case_random(), -3, 3), bias = 0.1;
    struct test_tensor *x = case_input("x", x_form, shape, 8),
                       *y = case_input("y", y_form, shape, 8);
    struct test_tensor *out = y ? y : output_or_in_place(out_form, shape, x);
    reference_axpy(out, alpha, x, y, bias);
    CASE_RUN(y ? clatch_axpy(test_stream(), y->view, alpha, x->view)
               : clatch_scale(test_stream(), out->view, x->view, alpha, bias));
}

START_TEST(scale_and_axpy)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_axpy(FORM(IN_PLACE), FORM(F32(DENSE)), FORM(ABSENT), SHAPE(lengths[i]));
    check_axpy(FORM(F16(TRANSPOSED)), FORM(BF16(STEPPED)), FORM(ABSENT), SHAPE(9, 33));
    check_axpy(FORM(IN_PLACE), FORM(F16(DENSE)), FORM(F32(DENSE)), SHAPE(1024));
    check_axpy(FORM(IN_PLACE), FORM(F64(REVERSED)), FORM(F64(DENSE)), SHAPE(9, 33));
}
END_TEST

static struct variant random_variant(struct random *random, clatch_op op)
{
    const enum format_class lowest = op_takes(op, CLATCH_BOOL) ? FORMAT_BOOL : FORMAT_INTEGER;
    const enum format_class highest = op_takes(op, CLATCH_F32) ? FORMAT_FLOAT : FORMAT_INTEGER;
    const int arity = arity_of(op);
    struct variant variant = {.op = op};
    clatch_dtype dtype = CLATCH_BOOL;
    for (int i = op == CLATCH_OP_WHERE; i < arity; i++) {
        /* With a signed type, u64 would promote to a float. */
        do
            variant.inputs[i] = random_form(random, lowest, highest);
        while (format_class_of(promoted_type(dtype, variant.inputs[i].dtype)) > highest);
        dtype = promoted_type(dtype, variant.inputs[i].dtype);
    }
    if (op == CLATCH_OP_WHERE)
        variant.inputs[0] = random_form(random, FORMAT_BOOL, FORMAT_BOOL);
    if (arity > 1 && random_below(random, 3) == 0)
        variant.inputs[arity - 1] = (struct form)SCALAR(format_is_float(dtype) ? CLATCH_F64
                                                        : dtype == CLATCH_BOOL ? CLATCH_BOOL
                                                                               : CLATCH_I64);
    const clatch_op_kind kind = clatch_op_get_kind(op);
    const enum format_class result = kind == CLATCH_KIND_TEST   ? FORMAT_BOOL
                                     : kind == CLATCH_KIND_REAL ? FORMAT_FLOAT
                                                                : format_class_of(dtype);
    const bool in_place =
        format_class_of(variant.inputs[0].dtype) >= result && !random_below(random, 3);
    variant.out = in_place ? FORM(IN_PLACE) : random_form(random, result, FORMAT_FLOAT);
    return variant;
}

START_TEST(elementwise_at_random)
{
    struct random random = {1};
    for (int i = 0; i < 3 * cases_random_count(); i++) {
        struct shapes shapes = {.out = random_shape(&random, i % CLATCH_MAX_RANK, 2)};
        shapes.out =
            shape_with(shapes.out, 1 + random_below(&random, 3000 / shape_count(&shapes.out)));
        for (size_t input = 0; input < COUNT_OF(shapes.inputs); input++)
            shapes.inputs[input] = random_broadcast(&random, shapes.out, 0);
        check_op(random_variant(&random, 1 + i % op_count()), shapes);
        if (i % 3)
            continue;
        const struct form x = random_form(&random, FORMAT_FLOAT, FORMAT_FLOAT);
        const struct form other =
            x.dtype == CLATCH_F64 ? FORM(F64(STEPPED)) : random_optional_form(&random);
        check_axpy(other, x, i % 2 ? other : FORM(ABSENT), shapes.out);
    }
}
END_TEST

void add_elementwise_tests(Suite *suite)
{
    ADD_TEST(suite, ops_at_every_length);
    if (cases_sweep())
        ADD_TEST(suite, ops_on_16_bit_floats_around_bunches);
    ADD_TEST(suite, elementwise_types_and_layouts);
    ADD_TEST(suite, elementwise_broadcasts);
    ADD_TEST(suite, scalar_operands);
    ADD_TEST(suite, scale_and_axpy);
    ADD_TEST(suite, elementwise_at_random);
}
