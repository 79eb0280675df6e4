/* Ops that the device declines. */
#include "core/groups.h"
#include "core/stub.h"

static void decline(clatch_task_kind kind, clatch_status failure)
{
    stub.failing_kinds = 1u << kind;
    stub.failure = failure;
}

START_TEST(a_declined_op_runs_on_the_cpu_in_order)
{
    decline(CLATCH_TASK_MAP, _i ? CLATCH_ERROR_BUILD : CLATCH_ERROR_UNSUPPORTED);
    clatch_tensor *x = counting(SHAPE(2, 4)), *one = blank(CLATCH_F16, 0, NULL);
    clatch_tensor *odd = sliced(x, 1, 3, 2, -2), *even = sliced(x, 1, 0, 2, 2);
    ck_assert_ok(clatch_fill(stream, one, 1));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, odd, even, one));
    ck_assert_ok(clatch_scale(stream, even, even, 10, 0));
    assert_values(x, (const double[]){0, 3, 20, 1, 40, 7, 60, 5});
    ck_assert_uint_eq(counter(CLATCH_COUNTER_FALLBACK_OPS), 2);
    ck_assert_int_eq(count_logged("running map on the CPU: opencl:0: the stub says no"), 1);
}
END_TEST

START_TEST(strict_mode_makes_it_an_error)
{
    ck_assert(!clatch_context_is_strict(context));
    fixture_open("auto", true);
    ck_assert(clatch_context_is_strict(context));
    decline(CLATCH_TASK_FILL, CLATCH_ERROR_BUILD);
    clatch_tensor *x = counting(SHAPE(2));
    ck_assert_fails(CLATCH_ERROR_BUILD, clatch_fill(stream, x, 5),
                    "clatch_fill: strict mode forbids running this fill on the CPU");
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_fill(stream, x, 5));
    ck_assert_fails(CLATCH_ERROR_BUILD, clatch_graph_launch(end_graph()), "the stub says no");
    assert_values(x, (const double[]){0, 1});
    ck_assert_uint_eq(counter(CLATCH_COUNTER_FALLBACK_OPS), 0);
}
END_TEST

START_TEST(a_lost_device_is_no_reason_to_fall_back)
{
    decline(CLATCH_TASK_FILL, CLATCH_ERROR_DEVICE);
    clatch_tensor *x = counting(SHAPE(2));
    ck_assert_fails(CLATCH_ERROR_DEVICE, clatch_fill(stream, x, 5), "the stub says no");
    clatch_graph *graph = NULL;
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_fill(stream, x, 5));
    ck_assert_fails(CLATCH_ERROR_DEVICE, clatch_graph_end(stream, &graph), "the stub says no");
    ck_assert_ptr_null(graph);
    assert_values(x, (const double[]){0, 1});
}
END_TEST

START_TEST(a_declined_fused_task_reaches_the_whole_table)
{
    decline(CLATCH_TASK_ROPE, CLATCH_ERROR_UNSUPPORTED);
    clatch_tensor *table = counting(SHAPE(3, 2)), *x = counting(SHAPE(1, 2));
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *rotated = temporary(SHAPE(1, 2));
    ck_assert_ok(clatch_scale(stream, x, x, 1, 10));
    ck_assert_ok(
        clatch_rope(stream, rotated, x, holding(CLATCH_I32, SHAPE(1), (double[]){0}), NULL));
    ck_assert_ok(
        clatch_scatter_rows(stream, table, rotated, holding(CLATCH_I64, SHAPE(1), (double[]){2})));
    clatch_graph *graph = end_graph();
    ck_assert_uint_eq(clatch_graph_op_count(graph), 2);
    ck_assert_ok(clatch_graph_launch(graph));
    assert_values(table, (const double[]){0, 1, 2, 3, 10, 11});
    ck_assert_int_eq(stub.plans, 0);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_FALLBACK_OPS), 1);
}
END_TEST

void add_fallback_tests(Suite *suite)
{
    TCase *tests = add_stub_case(suite, "fallback");
    tcase_add_loop_test(tests, a_declined_op_runs_on_the_cpu_in_order, 0, 2);
    tcase_add_test(tests, strict_mode_makes_it_an_error);
    tcase_add_test(tests, a_lost_device_is_no_reason_to_fall_back);
    tcase_add_test(tests, a_declined_fused_task_reaches_the_whole_table);
}
