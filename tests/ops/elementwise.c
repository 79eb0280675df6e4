#include "ops/groups.h"

static const clatch_op all_ops[] = {CLATCH_OP_ADD,      CLATCH_OP_SUBTRACT, CLATCH_OP_MULTIPLY,
                                    CLATCH_OP_SWIGLU,   CLATCH_OP_SILU,     CLATCH_OP_RELU,
                                    CLATCH_OP_GELU_TANH};

static const int64_t lengths[] = {1, 3, 4, 5, 7, 8, 9, 255, 256, 257, 1023, 1024, 1025, 70001};

struct variant {
    clatch_op op;
    struct form out, a, b;
};

struct shapes {
    struct shape out, a, b;
};

static void run_op(clatch_op op, struct test_tensor *out, struct test_tensor *a,
                   struct test_tensor *b)
{
    reference_elementwise(op, out, a, b);
    if (b)
        CASE_RUN(clatch_binary(test_stream(), op, out->view, a->view, b->view));
    else
        CASE_RUN(clatch_unary(test_stream(), op, out->view, a->view));
}

static void check_op(struct variant variant, struct shapes shapes)
{
    if (!case_begin(shape_count(&shapes.out), "%s of %s", clatch_op_name(variant.op),
                    shape_text(shapes.out)))
        return;
    struct test_tensor *a =
        case_input("a", variant.a, variant.out.dtype ? shapes.a : shapes.out, 8);
    struct test_tensor *b =
        clatch_op_arity(variant.op) == 2 ? case_input("b", variant.b, shapes.b, 8) : NULL;
    run_op(variant.op, output_or_in_place(variant.out, shapes.out, a), a, b);
}

static struct shapes all_alike(struct shape shape)
{
    return (struct shapes){shape, shape, shape};
}

START_TEST(every_op_at_every_length)
{
    for (size_t op = 0; op < COUNT_OF(all_ops); op++)
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            check_op((struct variant){all_ops[op], F32(DENSE), F32(DENSE), F32(DENSE)},
                     all_alike(SHAPE(lengths[i])));
}
END_TEST

START_TEST(every_op_on_special_values)
{
    static const double values[] = {0,   -0.0, 1,    -1,    1e-20,    -1e-20,    14,
                                    -14, 87,   -87,  88.5,  -88.5,    89.5,      -104,
                                    1e4, -1e4, 1e18, -1e18, INFINITY, -INFINITY, NAN};
    const int64_t count = COUNT_OF(values);
    for (size_t op = 0; op < COUNT_OF(all_ops); op++) {
        if (!case_begin(count * count, "%s of special values", clatch_op_name(all_ops[op])))
            continue;
        const struct shape shape = SHAPE(count * count);
        const bool binary = clatch_op_arity(all_ops[op]) == 2;
        struct test_tensor *a = case_output("a", FORM(F32(DENSE)), shape);
        struct test_tensor *b = binary ? case_output("b", FORM(F32(DENSE)), shape) : NULL;
        for (int64_t i = 0; i < count * count; i++) {
            tensor_set(a, i, values[i / count]);
            /* Infinity times a gate that has underflowed has no one right answer. */
            const bool vague = all_ops[op] == CLATCH_OP_SWIGLU && isinf(values[i % count]);
            if (b)
                tensor_set(b, i, vague ? 2 : values[i % count]);
        }
        run_op(all_ops[op], case_output("out", FORM(F32(DENSE)), shape), a, b);
    }
}
END_TEST

START_TEST(elementwise_types_and_layouts)
{
    static const struct variant variants[] = {
        {CLATCH_OP_ADD, F16(DENSE), F16(DENSE), F16(DENSE)},
        {CLATCH_OP_SWIGLU, BF16(PADDED), F32(PADDED), F16(PADDED)},
        {CLATCH_OP_ADD, F32(UNALIGNED), F32(UNALIGNED), F32(DENSE)},
        {CLATCH_OP_MULTIPLY, F16(UNALIGNED), BF16(UNALIGNED), F16(UNALIGNED)},
        {CLATCH_OP_SUBTRACT, F32(STEPPED), F16(TRANSPOSED), BF16(REVERSED)},
        {CLATCH_OP_GELU_TANH, F16(REVERSED), F32(INTERLEAVED), ABSENT},
        {CLATCH_OP_ADD, IN_PLACE, F32(DENSE), F32(DENSE)},
        {CLATCH_OP_SILU, IN_PLACE, BF16(TRANSPOSED), ABSENT},
    };
    static const int64_t columns[] = {7, 8, 9, 264, 1031};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            check_op(variants[v], all_alike(SHAPE(2, 3, columns[i])));
    for (size_t v = 0; cases_include_large() && v < COUNT_OF(variants); v++)
        check_op(variants[v], all_alike(SHAPE(3, 101, 14336)));
}
END_TEST

START_TEST(elementwise_broadcasts)
{
    const struct shapes all[] = {
        {SHAPE(5, 64), SHAPE(5, 64), SHAPE(64)},
        {SHAPE(5, 67), SHAPE(5, 67), SHAPE(5, 1)},
        {SHAPE(3, 4, 16), SHAPE(3, 1, 16), SHAPE(4, 1)},
        {SHAPE(1030), {0}, SHAPE(1030)},
        {SHAPE(2, 3, 2, 3, 2, 3, 2, 3), SHAPE(2, 1, 2, 1, 2, 1, 2, 1), SHAPE(3, 1, 3, 1, 3, 1, 3)},
        {{0}, {0}, {0}},
        {SHAPE(3, 0), SHAPE(3, 1), SHAPE(0)},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        check_op((struct variant){CLATCH_OP_MULTIPLY, F32(DENSE), F32(DENSE), F32(DENSE)}, all[i]);
}
END_TEST

static void check_scale(struct form out_form, struct form x_form, struct shape shape)
{
    if (!case_begin(shape_count(&shape), "scale of %s", shape_text(shape)))
        return;
    const double scale = random_between(case_random(), -3, 3), bias = 0.1;
    struct test_tensor *x = case_input("x", x_form, shape, 8);
    struct test_tensor *out = output_or_in_place(out_form, shape, x);
    reference_scale(out, x, scale, bias);
    CASE_RUN(clatch_scale(test_stream(), out->view, x->view, scale, bias));
}

START_TEST(scale_and_bias)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_scale(FORM(IN_PLACE), FORM(F32(DENSE)), SHAPE(lengths[i]));
    check_scale(FORM(F16(TRANSPOSED)), FORM(BF16(STEPPED)), SHAPE(9, 33));
}
END_TEST

START_TEST(elementwise_at_random)
{
    struct random random = {1};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.op = all_ops[i % COUNT_OF(all_ops)]};
        variant.out = random_optional_form(&random);
        variant.a = random_float_form(&random);
        variant.b = random_float_form(&random);
        struct shapes shapes = {.out = random_shape(&random, i % 4, 4)};
        shapes.out = shape_with(shapes.out, 1 + random_below(&random, 1100));
        shapes.a = random_broadcast(&random, shapes.out, 0);
        shapes.b = random_broadcast(&random, shapes.out, 0);
        check_op(variant, shapes);
        check_scale(variant.out, variant.a, shapes.a);
    }
}
END_TEST

void add_elementwise_tests(Suite *suite)
{
    ADD_TEST(suite, every_op_at_every_length);
    ADD_TEST(suite, every_op_on_special_values);
    ADD_TEST(suite, elementwise_types_and_layouts);
    ADD_TEST(suite, elementwise_broadcasts);
    ADD_TEST(suite, scale_and_bias);
    ADD_TEST(suite, elementwise_at_random);
}
