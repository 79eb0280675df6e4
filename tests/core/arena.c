/* Where temporaries go, and how graphs share that memory. */
#include "core/groups.h"
#include "core/stub.h"

/* Records x = x + steps. Each step reads the last in reverse, so none can be fused. */
static void record_chain(clatch_tensor *x, int steps)
{
    const int64_t length = clatch_tensor_element_count(x);
    ck_assert_ok(clatch_graph_begin(stream));
    const clatch_tensor *last = x;
    for (int step = 1; step <= steps; step++) {
        clatch_tensor *next = step == steps ? x : temporary(1, &length);
        ck_assert_ok(clatch_scale(stream, next, sliced(last, 0, length - 1, length, -1), 1, 1));
        last = next;
    }
}

static clatch_tensor *zeros(int64_t length)
{
    clatch_tensor *x = blank(CLATCH_F32, 1, &length);
    ck_assert_ok(clatch_fill(stream, x, 0));
    return x;
}

START_TEST(dead_temporaries_give_up_their_places)
{
    /* On a discrete GPU, small ones first rest for 16 ops. */
    const bool rests = _i;
    stub.devices[0].type = rests ? CLATCH_DEVICE_DISCRETE_GPU : CLATCH_DEVICE_INTEGRATED_GPU;
    fixture_open("auto", false);
    clatch_tensor *x = zeros(250);
    record_chain(x, 40);
    clatch_graph *graph = end_graph();
    ck_assert_uint_eq(clatch_graph_op_count(graph), 40);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), 1024 + (rests ? 2 + 16 : 2) * 1024);
    ck_assert_ok(clatch_graph_launch(graph));
    ck_assert_ok(clatch_graph_launch(graph));
    assert_all_equal(x, 80);
    ck_assert_int_eq(stub.plans, 1);
    ck_assert_int_eq(stub.plan_runs, 2);
    ck_assert_int_eq(stub.last_task.operands[CLATCH_OPERAND_IN].byte_offset % 256, 249 * 4 % 256);
}
END_TEST

START_TEST(graphs_share_an_arena_that_grows)
{
    clatch_tensor *small = zeros(256), *large = zeros(4096);
    const uint64_t tensors = counter(CLATCH_COUNTER_BYTES_IN_USE);
    clatch_graph *graphs[3] = {NULL};
    for (int index = 0; index < 3; index++) {
        record_chain(index == 1 ? large : small, 3);
        ck_assert_ok(clatch_graph_end(stream, &graphs[index]));
        ck_assert_ok(clatch_graph_launch(graphs[index]));
    }
    ck_assert_ok(clatch_graph_launch(graphs[0]));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), tensors + 2 * 16384);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 0);
    for (int index = 0; index < 3; index++)
        clatch_graph_release(graphs[index]);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), tensors);
    assert_all_equal(small, 9);
    assert_all_equal(large, 3);
}
END_TEST

START_TEST(a_graph_survives_another_that_does_not_fit)
{
    clatch_tensor *small = zeros(256), *large = zeros(4096);
    record_chain(small, 3);
    clatch_graph *graph = end_graph(), *refused = NULL;
    stub.allocation_limit = 2;
    record_chain(large, 3);
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY, clatch_graph_end(stream, &refused), "is full");
    stub.allocation_limit = 3;
    ck_assert_ok(clatch_graph_launch(graph));
    assert_all_equal(small, 3);
}
END_TEST

START_TEST(the_arena_respects_the_allocation_cap)
{
    stub.max_allocation_bytes = 1000;
    fixture_open("auto", false);
    clatch_tensor *x = zeros(250);
    record_chain(x, 6);
    ck_assert_ok(clatch_graph_launch(end_graph()));
    assert_all_equal(x, 6);
    ck_assert_int_eq(stub.live_allocations, 3);
    clatch_tensor *tensor;
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY,
                    clatch_graph_temporary(stream, CLATCH_F32, SHAPE(251), &tensor),
                    "1004 bytes are more than the 1000");
}
END_TEST

void add_arena_tests(Suite *suite)
{
    TCase *tests = add_stub_case(suite, "arena");
    tcase_add_loop_test(tests, dead_temporaries_give_up_their_places, 0, 2);
    tcase_add_test(tests, graphs_share_an_arena_that_grows);
    tcase_add_test(tests, a_graph_survives_another_that_does_not_fit);
    tcase_add_test(tests, the_arena_respects_the_allocation_cap);
}
