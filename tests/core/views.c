/* Tensors and their views. */
#include "core/groups.h"

START_TEST(getters_describe_a_tensor)
{
    clatch_tensor *x = blank(CLATCH_Q4_K, SHAPE(3, 512));
    ck_assert_ptr_eq(clatch_tensor_device(x), device);
    ck_assert_str_eq(clatch_dtype_name(clatch_tensor_dtype(x)), "q4_K");
    ck_assert_int_eq(clatch_tensor_rank(x), 2);
    ck_assert_mem_eq(clatch_tensor_strides(x), LIST(512, 1), 2 * sizeof(int64_t));
    ck_assert_int_eq(clatch_tensor_element_count(x), 1536);
    ck_assert_uint_eq(clatch_tensor_byte_count(x), 864);
    ck_assert(!clatch_tensor_shape(NULL) && !clatch_tensor_byte_count(NULL) &&
              !clatch_dtype_name((clatch_dtype)20) && !clatch_op_name((clatch_op)-1) &&
              !clatch_device_tier(device, 99) && !clatch_graph_op_count(NULL));
}
END_TEST

START_TEST(views_select_the_right_elements)
{
    clatch_tensor *x = counting(SHAPE(2, 6));
    assert_values(sliced(x, -1, 4, 2, -3), (const double[]){4, 1, 10, 7});
    assert_values(sliced(sliced(x, 0, 1, 1, 1), 1, 2, 3, 0), (const double[]){8, 8, 8});
    assert_values(swapped(sliced(x, 1, 0, 2, 1), 0, 1), (const double[]){0, 6, 1, 7});
    assert_values(reshaped(sliced(x, 1, 1, 3, 2), SHAPE(3, 1, 2)),
                  (const double[]){1, 3, 5, 7, 9, 11});
    assert_values(reshaped(sliced(x, 1, 0, 4, 1), SHAPE(2, 2, 2)),
                  (const double[]){0, 1, 2, 3, 6, 7, 8, 9});
    assert_values(viewed(sliced(x, 0, 1, 1, 1), CLATCH_F32, SHAPE(2), NULL, -4),
                  (const double[]){5, 6});
    ck_assert_int_eq(clatch_tensor_element_count(reshaped(sliced(x, 1, 6, 0, 1), SHAPE(0, 9))), 0);
}
END_TEST

START_TEST(impossible_tensors_are_refused)
{
    clatch_tensor *x = NULL;
    ck_assert_refused(clatch_tensor_create(NULL, CLATCH_F32, SHAPE(1), &x), "device is NULL");
    ck_assert_refused(clatch_tensor_create(device, (clatch_dtype)19, SHAPE(1), &x), "dtype is 19");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_F32, 9, LIST(1), &x), "rank is 9");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_F32, 1, NULL, &x), "shape is NULL");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_F32, SHAPE(2, -1), &x),
                      "clatch_tensor_create: shape [2, -1] has a negative length");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_F32, SHAPE(0, 1LL << 32, 1LL << 32), &x),
                      "more than 2^56");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_Q4_0, SHAPE(32, 33), &x),
                      "multiple of 32");
    ck_assert_ptr_null(x);
}
END_TEST

START_TEST(impossible_views_are_refused)
{
    clatch_tensor *x = blank(CLATCH_F32, SHAPE(2, 3)), *view = NULL;
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(6), NULL, 4, &view),
                      "from byte 4 to 28, outside the memory of 24 bytes");
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(2), LIST(-1), 0, &view), "byte -4");
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(1), NULL, 2, &view), "multiple of 4");
    ck_assert_refused(clatch_tensor_view(x, CLATCH_F32, SHAPE(5), LIST(1LL << 62), 0, &view),
                      "too large");
    ck_assert_refused(clatch_tensor_view(x, CLATCH_U8, SHAPE(1), NULL, INT64_MIN, &view),
                      "byte_offset");
    ck_assert_refused(clatch_tensor_reshape(x, SHAPE(7), &view), "another number of elements");
    ck_assert_refused(clatch_tensor_reshape(swapped(x, 0, 1), SHAPE(6), &view), "copy it first");
    ck_assert_refused(clatch_tensor_permute(x, (const int[]){1, -1}, &view), "axis 1 twice");
    ck_assert_refused(clatch_tensor_slice(x, 2, 0, 1, 1, &view), "shape [2, 3] has no axis 2");
    ck_assert_refused(clatch_tensor_slice(x, 1, 1, 2, 2, &view), "do not fit axis 1");
    ck_assert_refused(clatch_tensor_slice(x, 1, 1, 3, INT64_MAX, &view), "do not fit");
    ck_assert_refused(clatch_tensor_slice(x, 1, 0, INT64_MAX, 0, &view), "more than 2^56");
    clatch_tensor *blocks = blank(CLATCH_Q8_0, SHAPE(32, 64));
    ck_assert_refused(clatch_tensor_permute(blocks, (const int[]){1, 0}, &view), "splits the");
    ck_assert_refused(clatch_tensor_slice(blocks, 1, 16, 32, 1, &view), "splits the blocks");
    ck_assert_ptr_null(view);
}
END_TEST

void add_view_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "views");
    tcase_add_test(tests, getters_describe_a_tensor);
    tcase_add_test(tests, views_select_the_right_elements);
    tcase_add_test(tests, impossible_tensors_are_refused);
    tcase_add_test(tests, impossible_views_are_refused);
}
