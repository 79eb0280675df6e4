/* Parameters, and pointing a graph at other tensors. */
#include "core/groups.h"

/* y = 2 x + 1, by way of a product that uses no parameter and cannot be fused. */
static clatch_graph *record_affine(void)
{
    clatch_tensor *ones = holding(CLATCH_F32, SHAPE(1, 1), VALUES(1));
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *x = parameter(CLATCH_F32, SHAPE(4)), *doubled = temporary(SHAPE(4)),
                  *one = blank(CLATCH_F32, SHAPE(1, 1)), *y = new_result(CLATCH_ORDER_ROW_MAJOR);
    ck_assert_ok(clatch_scale(stream, doubled, x, 2, 0));
    ck_assert_ok(clatch_gemm(stream, one, ones, ones, NULL));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, y, doubled, reshaped(one, SHAPE(1))));
    ck_assert_ok(clatch_graph_parameter(stream, y));
    return end_graph();
}

START_TEST(launches_in_flight_keep_their_tensors)
{
    clatch_graph *graph = record_affine();
    ck_assert_uint_eq(clatch_graph_op_count(graph), 2);
    clatch_tensor *source = counting(SHAPE(12)), *results = blank(CLATCH_F32, SHAPE(4, 5));
    ck_assert_ok(clatch_fill(stream, results, -1));
    const uint64_t bytes = counter(CLATCH_COUNTER_BYTES_IN_USE);
    for (int row = 0; row < 4; row++) {
        /* Each input is freed at once, and the next one gets its memory. Rows are not aligned. */
        clatch_tensor *x;
        ck_assert_ok(clatch_tensor_create(device, CLATCH_F32, SHAPE(4), &x));
        ck_assert_ok(clatch_copy(stream, x, sliced(source, 0, row, 4, 1)));
        ck_assert_ok(BIND(graph, x, viewed(results, CLATCH_F32, SHAPE(4), NULL, 20 * row)));
        clatch_tensor_release(x);
        ck_assert_ok(clatch_graph_launch(graph));
        ck_assert_ok(BIND(graph, NULL, NULL));
    }
    assert_values(results,
                  VALUES(1, 3, 5, 7, -1, 3, 5, 7, 9, -1, 5, 7, 9, 11, -1, 7, 9, 11, 13, -1));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), bytes);
    ck_assert_int_eq(count_logged("a recording of"), 1);
    ck_assert_refused(clatch_graph_launch(graph), "has no tensor");
}
END_TEST

/* Whether a parameter changes often or seldom decides what is planned again. */
START_TEST(each_parameter_changes_at_its_own_pace)
{
    clatch_graph *graph = record_affine();
    clatch_tensor *source = counting(SHAPE(40)),
                  *outputs[] = {blank(CLATCH_F32, SHAPE(4)), blank(CLATCH_F32, SHAPE(4))};
    for (int launch = 0; launch < 30; launch++) {
        const int start = launch < 15 ? launch / 7 : launch;
        clatch_tensor *y = outputs[launch / 6 % 2];
        ck_assert_ok(BIND(graph, sliced(source, 0, start, 4, 1), y));
        ck_assert_ok(clatch_graph_launch(graph));
        assert_values(y, VALUES(2 * start + 1, 2 * start + 3, 2 * start + 5, 2 * start + 7));
    }
}
END_TEST

START_TEST(a_refused_binding_changes_nothing)
{
    clatch_graph *graph = record_affine();
    clatch_tensor *x = counting(SHAPE(4)), *y = counting(SHAPE(4)), *wide = counting(SHAPE(8));
    ck_assert_ok(BIND(graph, x, y));
    ck_assert_refused(BIND(graph, x), "has 2 parameters");
    ck_assert_refused(BIND(graph, y, wide),
                      "tensors[1]: it is f32[8], but the parameter is f32[4]");
    ck_assert_refused(BIND(graph, blank(CLATCH_I32, SHAPE(4)), y), "it is i32[4]");
    ck_assert_refused(BIND(graph, sliced(wide, 0, 0, 4, 2), y), "not contiguous");
    ck_assert_refused(BIND(graph, y, y), "tensors[0]: it overlaps tensors[1]");
    ck_assert_refused(BIND(graph, sliced(wide, 0, 0, 4, 1), sliced(wide, 0, 3, 4, 1)), "overlaps");
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(y, VALUES(1, 3, 5, 7));
    ck_assert_ok(BIND(graph, sliced(wide, 0, 0, 4, 1), sliced(wide, 0, 4, 4, 1)));
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(wide, VALUES(0, 1, 2, 3, 1, 3, 5, 7));
    void *data;
    ck_assert_ok(clatch_tensor_map(stream, wide, CLATCH_ACCESS_READ, &data));
    ck_assert_refused(clatch_graph_launch(graph), "is mapped");
}
END_TEST

START_TEST(only_what_is_read_may_be_shared_with_the_recording)
{
    clatch_tensor *read = counting(SHAPE(2)), *written = counting(SHAPE(2)), *constant;
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *x = parameter(CLATCH_F32, SHAPE(2)), *y = parameter(CLATCH_F32, SHAPE(2));
    ck_assert_ok(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), (float[]){1, 2}, &constant));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, written, x, read));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, y, x, written));
    clatch_graph *graph = end_graph();
    clatch_tensor *out = blank(CLATCH_F32, SHAPE(2));
    ck_assert_refused(BIND(graph, written, out), "overlaps a tensor of the recording");
    ck_assert_refused(BIND(graph, out, read), "overlaps a tensor of the recording");
    ck_assert_refused(BIND(graph, read, kept(constant)), "read-only");
    ck_assert_refused(BIND(graph, x, out), "no memory of its own");
    ck_assert_ok(BIND(graph, read, out));
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(out, VALUES(0, 3));
}
END_TEST

START_TEST(a_parameter_is_all_of_a_temporary_and_suits_its_views)
{
    clatch_tensor *memory = blank(CLATCH_U8, SHAPE(9));
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *bytes = parameter(CLATCH_U8, SHAPE(8)), *matrix = temporary(SHAPE(2, 3));
    ck_assert_refused(clatch_graph_parameter(stream, bytes), "a parameter already");
    ck_assert_refused(clatch_graph_parameter(stream, memory), "no temporary of this recording");
    ck_assert_refused(clatch_graph_parameter(stream, swapped(matrix, 0, 1)), "not all of");
    ck_assert_refused(clatch_graph_parameter(stream, sliced(matrix, 0, 0, 1, 1)), "not all of");
    ck_assert_ok(clatch_fill(stream, viewed(bytes, CLATCH_F32, SHAPE(2), NULL, 0), 1));
    ck_assert_refused(BIND(end_graph(), sliced(memory, 0, 1, 8, 1)), "needs a multiple of 4");
}
END_TEST

void add_binding_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "binding");
    tcase_add_test(tests, launches_in_flight_keep_their_tensors);
    tcase_add_test(tests, each_parameter_changes_at_its_own_pace);
    tcase_add_test(tests, a_refused_binding_changes_nothing);
    tcase_add_test(tests, only_what_is_read_may_be_shared_with_the_recording);
    tcase_add_test(tests, a_parameter_is_all_of_a_temporary_and_suits_its_views);
}
