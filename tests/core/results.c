/* Results that get their shape and their memory from the op that writes them. */
#include "core/groups.h"

static clatch_tensor *out;

static clatch_tensor *floats(int rank, const int64_t *shape)
{
    return drawn(CLATCH_F32, rank, shape);
}

static clatch_tensor *result_in(clatch_order order)
{
    ck_assert_ok(clatch_tensor_create_result(device, CLATCH_F32, order, &out));
    return kept(out);
}

static clatch_tensor *result(void)
{
    return result_in(CLATCH_ORDER_ROW_MAJOR);
}

static void assert_list(const int64_t *list, int count, const int64_t *expected)
{
    ck_assert_int_eq(clatch_tensor_rank(out), count);
    for (int axis = 0; axis < count; axis++)
        ck_assert_int_eq(list[axis], expected[axis]);
}

#define ck_assert_gives(call, ...)                                 \
    do {                                                           \
        ck_assert_ok(call);                                        \
        assert_list(clatch_tensor_shape(out), SHAPE(__VA_ARGS__)); \
    } while (0)

START_TEST(elementwise_inputs_broadcast_together)
{
    ck_assert_gives(
        clatch_binary(stream, CLATCH_OP_ADD, result(), counting(SHAPE(3)), counting(SHAPE(2, 1))),
        2, 3);
    assert_values(out, VALUES(0, 1, 2, 1, 2, 3));
    ck_assert_gives(
        clatch_binary(stream, CLATCH_OP_ADD, result(), floats(SHAPE(1, 4)), floats(SHAPE(0, 1))), 0,
        4);
    ck_assert_ok(clatch_fill(stream, result(), 5));
    ck_assert_int_eq(clatch_tensor_rank(out), 0);
    assert_all_equal(out, 5);
}
END_TEST

START_TEST(products_take_their_lengths_from_both_inputs)
{
    clatch_tensor *a = floats(SHAPE(5, 1, 2, 3));
    ck_assert_gives(clatch_gemm(stream, result(), a, floats(SHAPE(6, 3, 4)), NULL), 5, 6, 2, 4);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_a = options.transpose_b = 1;
    ck_assert_gives(clatch_gemm(stream, result(), a, floats(SHAPE(7, 2)), &options), 5, 1, 3, 7);
    ck_assert_gives(clatch_gemv(stream, result(), a, floats(SHAPE(4, 3)), NULL), 5, 4, 2);
    ck_assert_gives(clatch_dot(stream, result(), counting(SHAPE(2, 3)), counting(SHAPE(3))), 2);
    assert_values(out, VALUES(5, 14));
    ck_assert_gives(clatch_attention(stream, result(), floats(SHAPE(4, 2, 8)),
                                     floats(SHAPE(3, 2, 5, 8)), floats(SHAPE(5, 6)), NULL),
                    3, 4, 2, 6);
}
END_TEST

START_TEST(the_other_ops_know_their_shapes)
{
    clatch_tensor *x = floats(SHAPE(2, 3, 4)),
                  *indices = holding(CLATCH_I32, SHAPE(2), VALUES(2, 0));
    ck_assert_gives(clatch_reduce(stream, CLATCH_REDUCE_SUM, result(), x, 1, (const int[]){1}), 2,
                    1, 4);
    ck_assert_gives(clatch_cumulative_sum(stream, result(), x, 0), 2, 3, 4);
    ck_assert_gives(clatch_softmax(stream, result(), x, floats(SHAPE(4)), 1), 2, 3, 4);
    ck_assert_gives(clatch_rms_norm(stream, result(), x, floats(SHAPE(1)), 0), 2, 3, 4);
    ck_assert_gives(clatch_rope(stream, result(), floats(SHAPE(4)), indices, NULL), 2, 4);
    ck_assert_gives(clatch_gather_rows(stream, result(), x, indices), 2, 2, 4);
    const clatch_tensor *parts[] = {x, floats(SHAPE(2, 5, 4))};
    ck_assert_gives(clatch_concat(stream, result(), 2, parts, -2), 2, 8, 4);
    clatch_tensor *image = floats(SHAPE(1, 2, 7, 9));
    ck_assert_gives(clatch_conv2d(stream, result(), image, floats(SHAPE(5, 2, 3, 2)), NULL), 1, 5,
                    5, 8);
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.window.stride[0] = options.round_up = 2;
    ck_assert_gives(clatch_pool2d(stream, CLATCH_POOL_MAX, result(), image, 2, 9, &options), 1, 2,
                    4, 1);
}
END_TEST

START_TEST(ops_that_are_made_of_others_know_their_shapes_too)
{
    const clatch_slide slide = {2, 1, 1, 0};
    ck_assert_gives(clatch_conv3d(stream, result(), floats(SHAPE(2, 3, 6, 4, 5)),
                                  floats(SHAPE(7, 3, 3, 2, 2)), &slide, NULL),
                    2, 7, 3, 3, 4);
    ck_assert_gives(clatch_conv_transpose2d(stream, result(), floats(SHAPE(2, 0, 4, 5)),
                                            floats(SHAPE(0, 7, 3, 2)), NULL),
                    2, 7, 6, 6);
    clatch_tensor *x = counting(SHAPE(5)), *last = blank(CLATCH_F32, SHAPE(3, 2));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_gives(clatch_unfold(stream, result(), x, 1, (const int64_t[]){2}, &slide), 3, 2);
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, last, out, out));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    assert_values(last, VALUES(0, 0, 2, 4, 6, 8));
}
END_TEST

START_TEST(axes_lie_in_the_order_that_was_asked_for)
{
    clatch_tensor *turned = swapped(counting(SHAPE(4, 3, 2)), 0, 2), *row = floats(SHAPE(4));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, result(), row, turned));
    assert_list(clatch_tensor_strides(out), SHAPE(12, 4, 1));
    ck_assert_ok(
        clatch_binary(stream, CLATCH_OP_ADD, result_in(CLATCH_ORDER_OF_INPUT), row, turned));
    assert_list(clatch_tensor_strides(out), SHAPE(1, 2, 6));
    ck_assert_ok(clatch_copy(stream, result_in(CLATCH_ORDER_CHANNELS_LAST), turned));
    assert_list(clatch_tensor_strides(out), SHAPE(12, 1, 3));
    ck_assert_ok(clatch_tensor_create_like(stream, CLATCH_F16, SHAPE(5, 6, 7), turned, &out));
    assert_list(clatch_tensor_strides(kept(out)), SHAPE(1, 5, 30));
}
END_TEST

START_TEST(a_recording_makes_them_temporaries)
{
    clatch_tensor *x = counting(SHAPE(3)), *last = blank(CLATCH_F32, SHAPE(3));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_scale(stream, result(), x, 2, 0));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, last, out, x));
    clatch_graph *graph = end_graph();
    ck_assert_uint_eq(clatch_graph_op_count(graph), 1);
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(last, VALUES(0, 3, 6));
}
END_TEST

START_TEST(a_second_output_is_a_result_and_a_temporary_too)
{
    clatch_tensor *x = holding(CLATCH_F32, SHAPE(4), VALUES(5, 9, 1, 7)), *places;
    clatch_tensor *last = blank(CLATCH_F32, SHAPE(2));
    ck_assert_ok(clatch_tensor_create_result(device, CLATCH_I32, CLATCH_ORDER_ROW_MAJOR, &places));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_gives(clatch_top_k(stream, result(), kept(places), x, 2, NULL), 2);
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_MULTIPLY, last, out, places));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    assert_values(last, VALUES(9, 21));
}
END_TEST

START_TEST(one_that_nothing_has_written_is_refused)
{
    clatch_tensor *x = floats(SHAPE(2, 3)), *indices = blank(CLATCH_I32, SHAPE(2));
    ck_assert_refused(clatch_copy(stream, x, result()), "x is a result that no op has written");
    ck_assert_refused(clatch_tensor_read(stream, out, &(float){0}, 0), "no op has written");
    ck_assert_refused(clatch_scatter_rows(stream, out, x, indices), "no op has written");
    ck_assert_refused(
        clatch_rope(stream, out, x, blank(CLATCH_I32, SHAPE(1, 1, 1, 1, 1, 1, 1, 2)), NULL),
        "out would have more than 8 axes");
    ck_assert_refused(clatch_tensor_create_result(device, CLATCH_F32, (clatch_order)3, &out),
                      "order is 3");
}
END_TEST

START_TEST(views_broadcast_both_ways)
{
    ck_assert_gives(clatch_tensor_broadcast(counting(SHAPE(2, 1)), SHAPE(1, 1, 3), &out), 1, 2, 3);
    assert_values(kept(out), VALUES(0, 0, 0, 1, 1, 1));
    ck_assert_refused(clatch_tensor_broadcast(out, SHAPE(2), &out),
                      "shape [1, 2, 3] does not broadcast with [2]");
    ck_assert_refused(clatch_tensor_broadcast(out, SHAPE(1LL << 55, 1, 1), &out), "2^56");
}
END_TEST

void add_result_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "results");
    tcase_add_test(tests, elementwise_inputs_broadcast_together);
    tcase_add_test(tests, products_take_their_lengths_from_both_inputs);
    tcase_add_test(tests, the_other_ops_know_their_shapes);
    tcase_add_test(tests, ops_that_are_made_of_others_know_their_shapes_too);
    tcase_add_test(tests, axes_lie_in_the_order_that_was_asked_for);
    tcase_add_test(tests, a_recording_makes_them_temporaries);
    tcase_add_test(tests, a_second_output_is_a_result_and_a_temporary_too);
    tcase_add_test(tests, one_that_nothing_has_written_is_refused);
    tcase_add_test(tests, views_broadcast_both_ways);
}
