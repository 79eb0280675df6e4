/* The rules of recording, and the life of a graph. */
#include "core/groups.h"

START_TEST(nothing_runs_until_the_launch)
{
    clatch_tensor *x = counting(SHAPE(2)), *step = NULL;
    ck_assert_ok(clatch_tensor_create(device, CLATCH_F32, SHAPE(2), &step));
    ck_assert_ok(clatch_fill(stream, step, 10));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, x, x, step));
    ck_assert_refused(clatch_copy(stream, x, NULL), "x is NULL");
    clatch_tensor_release(step);
    clatch_graph *graph = end_graph();
    /* This would get the step's memory, if the graph did not keep it. */
    ck_assert_ok(clatch_fill(stream, blank(CLATCH_F32, SHAPE(2)), -1));
    assert_values(x, (const double[]){0, 1});
    ck_assert_ok(clatch_graph_launch(graph));
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(x, (const double[]){20, 21});
}
END_TEST

START_TEST(a_recording_stream_refuses_other_work)
{
    clatch_tensor *x = counting(SHAPE(1)), *unused;
    clatch_event *event = NULL;
    float value;
    ck_assert_ok(clatch_stream_record_event(stream, &event));
    ck_assert_refused(clatch_graph_end(stream, NULL), "not recording");
    ck_assert_refused(clatch_graph_temporary(stream, CLATCH_F32, SHAPE(1), &unused),
                      "not recording");
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_graph *empty = end_graph();
    ck_assert_ok(clatch_graph_launch(empty));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_fill(stream, x, 5));
    ck_assert_refused(clatch_graph_begin(stream), "is recording");
    ck_assert_refused(clatch_graph_launch(empty), "is recording");
    ck_assert_refused(clatch_tensor_read(stream, x, &value, sizeof value), "is recording");
    ck_assert_refused(clatch_stream_synchronize(stream), "is recording");
    ck_assert_refused(clatch_stream_wait_event(stream, event), "is recording");
    ck_assert_refused(clatch_stream_record_event(stream, &event), "is recording");
    ck_assert_ok(clatch_graph_end(stream, NULL));
    assert_all_equal(x, 0);
    clatch_event_release(event);
}
END_TEST

START_TEST(a_temporary_belongs_to_one_recording)
{
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *old = temporary(SHAPE(1));
    end_graph();
    float value;
    ck_assert_refused(clatch_fill(stream, old, 1), "out is a temporary of a graph that");
    ck_assert_refused(clatch_tensor_read(stream, old, &value, sizeof value),
                      "no memory of its own");
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_copy(stream, temporary(SHAPE(1)), old), "x is a temporary");
}
END_TEST

START_TEST(equal_constants_share_their_memory)
{
    clatch_tensor *out = blank(CLATCH_F32, SHAPE(2, 2)), *row, *column, *other;
    float values[] = {1, 2};
    ck_assert_refused(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), values, &row),
                      "not recording");
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), NULL, &row),
                      "data is NULL");
    ck_assert_ok(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), values, &row));
    const uint64_t bytes = counter(CLATCH_COUNTER_BYTES_IN_USE);
    ck_assert_ok(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2, 1), values, &column));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), bytes);
    values[1] = 10;
    ck_assert_ok(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), values, &other));
    ck_assert_refused(clatch_fill(stream, row, 0), "read-only");
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, out, kept(row), kept(column)));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_MULTIPLY, out, out, kept(other)));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    assert_values(out, VALUES(2, 30, 3, 40));
    /* This gets the memory that the second constant did not need. */
    ck_assert_ok(clatch_fill(stream, blank(CLATCH_F32, SHAPE(2)), 0));
}
END_TEST

void add_recording_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "recording");
    tcase_add_test(tests, nothing_runs_until_the_launch);
    tcase_add_test(tests, a_recording_stream_refuses_other_work);
    tcase_add_test(tests, equal_constants_share_their_memory);
    tcase_add_test(tests, a_temporary_belongs_to_one_recording);
}
