/* What follows a varying length, and what makes a graph refuse another. */
#include "core/groups.h"

static clatch_status try_resize(const clatch_graph *graph, int count, const int64_t *lengths)
{
    clatch_graph *resized = NULL;
    const clatch_status status = clatch_graph_resize(graph, (size_t)count, lengths, &resized);
    clatch_graph_release(resized);
    return status;
}

/* For a graph that has no parameters. */
static void launch_at(const clatch_graph *graph, int count, const int64_t *lengths)
{
    clatch_graph *resized = NULL;
    ck_assert_ok(clatch_graph_resize(graph, (size_t)count, lengths, &resized));
    ck_assert_ok(clatch_graph_launch(resized));
    clatch_graph_release(resized);
}

static void reduce_all(clatch_reduction reduction, clatch_tensor *out, const clatch_tensor *x)
{
    ck_assert_ok(
        clatch_reduce(stream, reduction, out, x, clatch_tensor_rank(x), (const int[]){0, 1}));
}

START_TEST(axes_that_were_only_equal_part_ways)
{
    clatch_tensor *x = counting(SHAPE(8)), *sums = blank(CLATCH_F32, SHAPE(3));
    ck_assert_ok(clatch_graph_begin(stream));
    const int64_t lengths[] = {varying(3), varying(3), 3};
    for (int at = 0; at < 3; at++)
        reduce_all(CLATCH_REDUCE_SUM, sliced(sums, 0, at, 1, 1), sliced(x, 0, 0, lengths[at], 1));
    launch_at(end_graph(), SHAPE(5, 2));
    assert_values(sums, VALUES(10, 1, 3));
}
END_TEST

START_TEST(offsets_scalars_and_divisors_follow)
{
    clatch_tensor *x = counting(SHAPE(8)), *mean = blank(CLATCH_F32, SHAPE(1)),
                  *variance = blank(CLATCH_F32, SHAPE(1)), *number = blank(CLATCH_I64, SHAPE(1));
    ck_assert_ok(clatch_graph_begin(stream));
    const int64_t count = varying(4), start = computed(CLATCH_OP_SUBTRACT, 8, count);
    const clatch_tensor *tail = sliced(x, 0, start, count, 1);
    reduce_all(CLATCH_REDUCE_MEAN, mean, tail);
    ck_assert_ok(clatch_variance(stream, variance, tail, 1, (const int[]){0}, 2));
    ck_assert_ok(clatch_length_fill(stream, number, start));
    ck_assert_refused(clatch_length_fill(stream, mean, start), "must have i64");
    clatch_graph *graph = end_graph();
    launch_at(graph, SHAPE(3));
    assert_all_equal(mean, 6);
    assert_all_equal(variance, 2);
    assert_all_equal(number, 5);
    ck_assert_ok(clatch_graph_launch(graph));
    assert_all_equal(number, 4);
    ck_assert_int_eq(clatch_graph_length_value(graph, start), 4);
    ck_assert(!clatch_length_is_symbol(start));
    ck_assert_refused(try_resize(graph, SHAPE(9)), "do not fit");
    ck_assert_refused(try_resize(graph, SHAPE(2)), "4 terms cannot become one of 2");
    ck_assert_refused(try_resize(graph, SHAPE(1)), "lengths of 0 and 1");
    ck_assert_refused(try_resize(graph, SHAPE(INT64_MIN)), "overflows");
    ck_assert_refused(try_resize(graph, SHAPE(3, 3)), "declared 1 lengths");
}
END_TEST

static void read_the_shape(clatch_tensor *x)
{
    ck_assert_ok(clatch_scale(stream, x, x, 1.0 / (double)clatch_tensor_shape(x)[0], 0));
}

static void read_the_count(clatch_tensor *x)
{
    ck_assert_ok(clatch_fill(stream, x, (double)clatch_tensor_element_count(x)));
}

static void view_by_hand(clatch_tensor *x)
{
    ck_assert_ok(clatch_fill(stream, viewed(x, CLATCH_F32, SHAPE(4), NULL, 48), 0));
}

static void meet_a_plain_length(clatch_tensor *x)
{
    ck_assert_ok(clatch_copy(stream, x, counting(SHAPE(4, 1))));
}

static void meet_a_plain_repeat(clatch_tensor *x)
{
    ck_assert_ok(clatch_copy(stream, x, stretched(CLATCH_F32, SHAPE(4, 1))));
}

static void rotate_along_it(clatch_tensor *x)
{
    clatch_tensor *rows = swapped(x, 0, 1);
    ck_assert_ok(clatch_rope(stream, rows, rows, drawn(CLATCH_I32, SHAPE(4)), NULL));
}

static void join_into_it(clatch_tensor *x)
{
    const clatch_tensor *half = counting(SHAPE(2, 4));
    ck_assert_ok(clatch_concat(stream, x, 2, (const clatch_tensor *[]){half, half}, 0));
}

static void take_an_empty_part(clatch_tensor *x)
{
    ck_assert_ok(clatch_copy(stream, new_result(CLATCH_ORDER_ROW_MAJOR), sliced(x, 1, 0, 0, 1)));
}

static void (*const fixers[])(clatch_tensor *) = {
    read_the_shape,      read_the_count,  view_by_hand, meet_a_plain_length,
    meet_a_plain_repeat, rotate_along_it, join_into_it, take_an_empty_part};

START_TEST(what_relies_on_a_length_fixes_it)
{
    ck_assert_ok(clatch_graph_begin(stream));
    fixers[_i](temporary(SHAPE(varying(4), 4)));
    clatch_graph *graph = end_graph();
    ck_assert_ok(try_resize(graph, SHAPE(4)));
    ck_assert_refused(try_resize(graph, SHAPE(6)), "the recording relies on");
}
END_TEST

START_TEST(work_outside_the_graph_fixes_an_offset)
{
    clatch_tensor *x = counting(SHAPE(8));
    clatch_stream *other;
    ck_assert_ok(clatch_stream_create(device, &other));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_fill(other, sliced(x, 0, varying(2), 2, 1), 0));
    clatch_stream_release(other);
    ck_assert_refused(try_resize(end_graph(), SHAPE(3)), "relies on its layout");
}
END_TEST

START_TEST(ops_and_views_are_checked_again)
{
    clatch_tensor *x = counting(SHAPE(12));
    ck_assert_ok(clatch_graph_begin(stream));
    const int64_t a = varying(4), b = varying(4), halved = varying(6), tested = varying(5);
    ck_assert_ok(clatch_copy(stream, sliced(x, 0, 6, a, 1), sliced(x, 0, 2, b, 1)));
    reshaped(temporary(SHAPE(halved)), SHAPE(computed(CLATCH_OP_FLOOR_DIVIDE, halved, 2), 2));
    ck_assert(clatch_length_fix(computed(CLATCH_OP_LESS, tested, 8)));
    clatch_graph *graph = end_graph();
    ck_assert_ok(try_resize(graph, SHAPE(3, 3, 8, 7)));
    ck_assert_refused(try_resize(graph, SHAPE(3, 2, 8, 7)), "relies on equal(3, 2)");
    ck_assert_refused(try_resize(graph, SHAPE(5, 5, 8, 7)), "would overlap");
    ck_assert_refused(try_resize(graph, SHAPE(3, 3, 7, 7)), "another number of elements");
    ck_assert_refused(try_resize(graph, SHAPE(3, 3, 8, 8)), "relies on less(8, 8)");
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY, try_resize(graph, SHAPE(3, 3, INT64_C(1) << 55, 7)),
                    "one allocation");
}
END_TEST

START_TEST(a_fusion_that_no_longer_holds_is_left_out)
{
    clatch_tensor *x = counting(SHAPE(8)), *out = blank(CLATCH_F32, SHAPE(2));
    clatch_graph *resized;
    ck_assert_ok(clatch_graph_begin(stream));
    /* At first, the op in between writes none of what the first reads. */
    const int64_t start = varying(4);
    clatch_tensor *doubled = temporary(SHAPE(2)), *between = sliced(x, 0, start, 2, 1);
    ck_assert_ok(clatch_scale(stream, doubled, sliced(x, 0, 0, 2, 1), 2, 0));
    ck_assert_ok(clatch_fill(stream, between, 100));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, out, doubled, between));
    clatch_graph *graph = end_graph();
    ck_assert_uint_eq(clatch_graph_op_count(graph), 2);
    ck_assert_ok(clatch_graph_resize(graph, 1, LIST(1), &resized));
    ck_assert_uint_eq(clatch_graph_op_count(resized), 3);
    ck_assert_ok(clatch_graph_launch(resized));
    clatch_graph_release(resized);
    assert_values(out, VALUES(100, 102));
}
END_TEST

START_TEST(a_spelled_out_activation_is_still_one_op)
{
    clatch_tensor *x = drawn(CLATCH_F32, SHAPE(256)), *out = blank(CLATCH_F32, SHAPE(256));
    ck_assert_ok(clatch_graph_begin(stream));
    const int64_t length = varying(256);
    clatch_tensor *part = sliced(x, 0, 0, length, 1), *gate = new_result(CLATCH_ORDER_ROW_MAJOR);
    ck_assert_ok(clatch_unary(stream, CLATCH_OP_SIGMOID, gate, part));
    ck_assert_ok(
        clatch_binary(stream, CLATCH_OP_MULTIPLY, sliced(out, 0, 0, length, 1), part, gate));
    launch_at(end_graph(), SHAPE(200));
    ck_assert_contains(logged(), "map silu out=f32[200]");
}
END_TEST

START_TEST(lengths_come_before_ops_and_end_with_their_recording)
{
    clatch_tensor *x = counting(SHAPE(2)), *unused;
    int64_t length;
    ck_assert_refused(clatch_graph_length(stream, 2, &length), "not recording");
    ck_assert_refused(clatch_length_compute(CLATCH_OP_POW, 2, 2, &length), "no op on lengths");
    ck_assert_refused(clatch_length_compute(CLATCH_OP_FLOOR_DIVIDE, 2, 0, &length), "not positive");
    ck_assert_ok(clatch_graph_begin(stream));
    const int64_t stale = varying(2);
    ck_assert_ok(clatch_graph_end(stream, NULL));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_graph_temporary(stream, CLATCH_F32, 1, &stale, &unused), "2^56");
    ck_assert_ok(clatch_fill(stream, x, 0));
    ck_assert_refused(clatch_graph_length(stream, 2, &length), "before the first op");
    ck_assert_refused(try_resize(end_graph(), SHAPE(3)), "declared 0 lengths");
}
END_TEST

void add_resizing_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "resizing");
    tcase_add_test(tests, axes_that_were_only_equal_part_ways);
    tcase_add_test(tests, offsets_scalars_and_divisors_follow);
    tcase_add_loop_test(tests, what_relies_on_a_length_fixes_it, 0, COUNT_OF(fixers));
    tcase_add_test(tests, work_outside_the_graph_fixes_an_offset);
    tcase_add_test(tests, ops_and_views_are_checked_again);
    tcase_add_test(tests, a_fusion_that_no_longer_holds_is_left_out);
    tcase_add_test(tests, a_spelled_out_activation_is_still_one_op);
    tcase_add_test(tests, lengths_come_before_ops_and_end_with_their_recording);
}
