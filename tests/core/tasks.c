/* The form in which backends get their tasks. */
#include "core/groups.h"
#include "core/stub.h"
#include "core/tensor/layout.h"

#include <stdio.h>

static clatch_tensor *floats(int rank, const int64_t *shape)
{
    return drawn(CLATCH_F32, rank, shape);
}

/* An operand of the last task, as its shape and then its strides. */
static const char *layout(int place)
{
    static char text[512];
    const clatch_operand *view = &stub.last_task.operands[place];
    (void)snprintf(text, sizeof text, "%s %s", SHAPE_TEXT(view),
                   LIST_TEXT(view->rank, view->strides));
    return text;
}

static const char *shape_at(int place)
{
    static struct list_text list;
    list = list_text(stub.last_task.operands[place].rank, stub.last_task.operands[place].shape);
    return list.text;
}

START_TEST(axes_are_dropped_ordered_and_merged)
{
    clatch_tensor *x = swapped(floats(SHAPE(2, 1, 3, 4)), 0, 3);
    ck_assert_ok(clatch_unary(stream, CLATCH_OP_RELU, x, x));
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[24] [1]");
    x = floats(SHAPE(2, 3, 4));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, x, x, floats(SHAPE(4))));
    ck_assert_str_eq(layout(2), "[6, 4] [0, 1]");
    ck_assert_ok(clatch_rms_norm(stream, x, x, NULL, 0));
    ck_assert_str_eq(layout(CLATCH_OPERAND_OUT), "[6, 4] [4, 1]");
    ck_assert_ok(clatch_fill(stream, blank(CLATCH_I32, 0, NULL), -1));
    ck_assert_str_eq(layout(CLATCH_OPERAND_OUT), "[1] [1]");
    ck_assert_uint_eq(stub.last_task.params.fill_bits, 0xffffffff);
}
END_TEST

START_TEST(reduced_axes_come_last_and_merge)
{
    ck_assert_ok(clatch_reduce(stream, CLATCH_REDUCE_SUM, floats(SHAPE(1, 1, 4)),
                               floats(SHAPE(2, 3, 4)), 2, (const int[]){1, -3}));
    ck_assert_int_eq(stub.last_task.batch_rank, 1);
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[4, 6] [1, 4]");
}
END_TEST

START_TEST(blocks_stay_last_or_become_bytes)
{
    clatch_tensor *weights = drawn(CLATCH_Q8_0, SHAPE(3, 64));
    ck_assert_ok(clatch_copy(stream, swapped(floats(SHAPE(64, 3)), 0, 1), weights));
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[3, 64] [64, 1]");
    ck_assert_ok(clatch_copy(stream, blank(CLATCH_Q8_0, SHAPE(3, 64)), weights));
    ck_assert_int_eq(stub.last_task.operands[CLATCH_OPERAND_IN].dtype, CLATCH_U8);
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[204] [1]");
}
END_TEST

START_TEST(products_have_one_form)
{
    ck_assert_ok(
        clatch_gemv(stream, floats(SHAPE(5)), floats(SHAPE(5, 7)), floats(SHAPE(7)), NULL));
    ck_assert_str_eq(shape_at(CLATCH_OPERAND_OUT), "[1, 5]");
    ck_assert_str_eq(layout(CLATCH_MATMUL_B), "[5, 7] [7, 1]");
    ck_assert_ok(clatch_gemm(stream, swapped(floats(SHAPE(3, 5)), 0, 1), floats(SHAPE(5, 7)),
                             floats(SHAPE(7, 3)), NULL));
    ck_assert_str_eq(layout(CLATCH_OPERAND_OUT), "[3, 5] [5, 1]");
    ck_assert_ok(clatch_gemm(stream, floats(SHAPE(5, 3)), drawn(CLATCH_Q4_0, SHAPE(5, 32)),
                             floats(SHAPE(32, 3)), NULL));
    ck_assert_int_eq(stub.last_task.operands[CLATCH_MATMUL_B].dtype, CLATCH_Q4_0);
    ck_assert_str_eq(layout(CLATCH_OPERAND_OUT), "[3, 5] [1, 3]");
}
END_TEST

START_TEST(batches_that_share_b_become_rows)
{
    clatch_tensor *b = floats(SHAPE(7, 5));
    ck_assert_ok(clatch_gemm(stream, floats(SHAPE(2, 3, 5)), floats(SHAPE(2, 3, 7)), b, NULL));
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[6, 7] [7, 1]");
    clatch_tensor *interleaved = swapped(floats(SHAPE(3, 2, 7)), 0, 1);
    ck_assert_ok(clatch_gemm(stream, swapped(floats(SHAPE(3, 2, 5)), 0, 1), interleaved, b, NULL));
    ck_assert_str_eq(layout(CLATCH_OPERAND_IN), "[6, 7] [7, 1]");
    ck_assert_ok(clatch_gemm(stream, floats(SHAPE(2, 3, 5)), interleaved, b, NULL));
    ck_assert_int_eq(stub.last_task.batch_rank, 1);
    /* Two groups of four heads, each with one query. */
    ck_assert_ok(clatch_gemm(stream, floats(SHAPE(2, 4, 1, 5)), floats(SHAPE(2, 4, 1, 7)),
                             floats(SHAPE(2, 1, 7, 5)), NULL));
    ck_assert_str_eq(layout(CLATCH_OPERAND_OUT), "[2, 4, 5] [20, 5, 1]");
}
END_TEST

START_TEST(empty_work_never_arrives)
{
    clatch_tensor *empty = floats(SHAPE(0, 4));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, empty, empty, floats(SHAPE(4))));
    ck_assert_ok(
        clatch_scatter_rows(stream, floats(SHAPE(3, 4)), empty, blank(CLATCH_I32, SHAPE(0))));
    ck_assert_int_eq(stub.runs, 0);
    clatch_tensor *sums = floats(SHAPE(4));
    ck_assert_ok(clatch_reduce(stream, CLATCH_REDUCE_SUM, sums, empty, 1, (const int[]){0}));
    assert_all_equal(sums, 0);
}
END_TEST

void add_task_tests(Suite *suite)
{
    TCase *tests = add_stub_case(suite, "tasks");
    tcase_add_test(tests, axes_are_dropped_ordered_and_merged);
    tcase_add_test(tests, reduced_axes_come_last_and_merge);
    tcase_add_test(tests, blocks_stay_last_or_become_bytes);
    tcase_add_test(tests, products_have_one_form);
    tcase_add_test(tests, batches_that_share_b_become_rows);
    tcase_add_test(tests, empty_work_never_arrives);
}
