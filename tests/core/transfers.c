/* Reading and writing tensors. */
#include "core/groups.h"

START_TEST(a_strided_write_leaves_the_gaps)
{
    clatch_tensor *x = counting(SHAPE(2, 4)), *view = sliced(x, 1, 3, 2, -2);
    const float data[] = {10, 11, 12, 13};
    ck_assert_ok(clatch_tensor_write(stream, view, data, sizeof data));
    assert_values(x, (const double[]){0, 11, 2, 10, 4, 13, 6, 12});
    assert_values(view, (const double[]){10, 11, 12, 13});
}
END_TEST

START_TEST(quantised_views_move_whole_blocks)
{
    uint8_t all[2][2][18] = {0}, column[2][18], again[2][18];
    for (size_t index = 0; index < sizeof column; index++)
        column[index / 18][index % 18] = (uint8_t)(index + 1);
    clatch_tensor *x = blank(CLATCH_Q4_0, SHAPE(2, 64)), *view = sliced(x, 1, 32, 32, 1);
    ck_assert_ok(clatch_tensor_write(stream, x, all, sizeof all));
    ck_assert_ok(clatch_tensor_write(stream, view, column, sizeof column));
    ck_assert_ok(clatch_tensor_read(stream, view, again, sizeof again));
    ck_assert_mem_eq(again, column, sizeof column);
    ck_assert_ok(clatch_tensor_read(stream, x, all, sizeof all));
    for (int row = 0; row < 2; row++) {
        ck_assert_mem_eq(all[row][0], (uint8_t[18]){0}, 18);
        ck_assert_mem_eq(all[row][1], column[row], 18);
    }
}
END_TEST

START_TEST(bad_transfers_are_refused)
{
    clatch_tensor *x = counting(SHAPE(2));
    float data[3] = {7, 7, 7};
    ck_assert_refused(clatch_tensor_write(stream, x, data, sizeof data),
                      "clatch_tensor_write: bytes is 12, but f32 of shape [2] takes 8");
    ck_assert_refused(clatch_tensor_read(stream, x, NULL, 8), "data is NULL");
    ck_assert_refused(clatch_tensor_read(NULL, x, data, 8), "stream is NULL");
    ck_assert_refused(clatch_tensor_write(stream, sliced(x, 0, 0, 3, 0), data, sizeof data),
                      "overlaps itself");
    ck_assert_ok(clatch_tensor_read(stream, blank(CLATCH_F32, SHAPE(0)), NULL, 0));
    assert_values(x, (const double[]){0, 1});
}
END_TEST

void add_transfer_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "transfers");
    tcase_add_test(tests, a_strided_write_leaves_the_gaps);
    tcase_add_test(tests, quantised_views_move_whole_blocks);
    tcase_add_test(tests, bad_transfers_are_refused);
}
