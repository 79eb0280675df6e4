/* On the CPU device, DLPack shares memory, so two tensors may lie over each other unannounced. */
#include "core/groups.h"
#include "core/lender.h"

START_TEST(writes_show_on_both_sides)
{
    clatch_tensor *x = imported(offer(1, SHAPE(2), LIST(3)));
    lent_values[4] = 50;
    ck_assert_ok(clatch_scale(stream, x, x, 2, 0));
    for (int i = 0; i < 6; i++)
        ck_assert_double_eq(lent_values[i], VALUES(0, 2, 2, 3, 100, 5)[i]);
    managed_tensor *managed = exported(x);
    ck_assert_ptr_eq(managed->tensor.data, &lent_values[1]);
    managed->deleter(managed);
}
END_TEST

START_TEST(the_last_user_returns_the_source)
{
    clatch_tensor *x = NULL, *view = NULL;
    clatch_graph *graph = NULL;
    ck_assert_ok(clatch_tensor_from_dlpack(stream, offer(0, SHAPE(4), NULL), &x));
    ck_assert_ok(clatch_tensor_slice(x, 0, 1, 2, 1, &view));
    managed_tensor *managed = exported(x);
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_fill(stream, x, 5));
    ck_assert_ok(clatch_graph_end(stream, &graph));
    clatch_tensor_release(x);
    fixture_close();
    /* Each of the three takes its turn at being the last. */
    for (int turn = _i; turn < _i + 3; turn++) {
        ck_assert_int_eq(returned_count, 0);
        if (turn % 3 == 0)
            clatch_tensor_release(view);
        else if (turn % 3 == 1)
            managed->deleter(managed);
        else
            clatch_graph_release(graph);
    }
    ck_assert_int_eq(returned_count, 1);
}
END_TEST

START_TEST(read_only_memory_is_never_written)
{
    managed_tensor *source = offer(0, SHAPE(2), NULL);
    source->flags = FLAG_READ_ONLY;
    clatch_tensor *x = imported(source);
    ck_assert_refused(clatch_scale(stream, x, x, 2, 1), "out is read-only");
    ck_assert_refused(clatch_fill(stream, sliced(x, 0, 1, 1, 1), 9), "out is read-only");
    ck_assert_refused(clatch_tensor_write(stream, x, (float[]){9, 9}, 8), "tensor is read-only");
    ck_assert_refused(clatch_fill(stream, imported(exported(x)), 9), "out is read-only");
    assert_values(x, VALUES(0, 1));
}
END_TEST

START_TEST(views_stay_within_what_was_lent)
{
    clatch_tensor *x = imported(offer(5, SHAPE(3), LIST(-1))), *view = NULL;
    assert_values(viewed(x, CLATCH_F32, SHAPE(3), NULL, -8), VALUES(3, 4, 5));
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(2), NULL, 0, &view),
                      "outside the memory of 12 bytes");
    managed_tensor *bytes = offer(0, SHAPE(8), NULL);
    bytes->tensor.type = (struct element_type){1, 8, 1};
    bytes->tensor.byte_offset = 1;
    x = imported(bytes);
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(1), NULL, 0, &view), "multiple of 4");
    assert_values(viewed(x, CLATCH_F32, SHAPE(1), NULL, 3), VALUES(1));
}
END_TEST

START_TEST(overlap_is_found_by_address)
{
    clatch_tensor *even = imported(offer(0, SHAPE(3), LIST(2)));
    ck_assert_refused(clatch_copy(stream, even, imported(offer(2, SHAPE(3), LIST(2)))),
                      "out overlaps x");
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, even, imported(offer(0, SHAPE(3), LIST(2))),
                               imported(offer(1, SHAPE(3), LIST(2)))));
    assert_values(even, VALUES(1, 5, 9));
    clatch_tensor *own = counting(SHAPE(2, 2));
    ck_assert_refused(clatch_copy(stream, own, imported(exported(swapped(own, 0, 1)))),
                      "out overlaps x");
}
END_TEST

START_TEST(graphs_see_through_a_second_import)
{
    clatch_tensor *x = imported(offer(0, SHAPE(2), NULL)),
                  *same = imported(offer(0, SHAPE(2), NULL));
    clatch_tensor *seen = blank(CLATCH_F32, SHAPE(2));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_scale(stream, x, x, 1, 10));
    ck_assert_ok(clatch_copy(stream, seen, same));
    ck_assert_ok(clatch_scale(stream, x, x, 2, 0));
    ck_assert_ok(clatch_fill(stream, sliced(same, 0, 0, 1, 1), 7));
    ck_assert_ok(clatch_scale(stream, x, x, 3, 0));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    assert_values(seen, VALUES(10, 11));
    assert_values(x, VALUES(21, 66));
}
END_TEST

void add_shared_memory_tests(Suite *suite)
{
    TCase *tests = add_lender_case(suite, "shared memory");
    tcase_add_test(tests, writes_show_on_both_sides);
    tcase_add_loop_test(tests, the_last_user_returns_the_source, 0, 3);
    tcase_add_test(tests, read_only_memory_is_never_written);
    tcase_add_test(tests, views_stay_within_what_was_lent);
    tcase_add_test(tests, overlap_is_found_by_address);
    tcase_add_test(tests, graphs_see_through_a_second_import);
}
