/* Sizes that overflow are refused at once. A stride of 0 makes a huge input of one element. */
#include "core/groups.h"

#define BIT(n) (INT64_C(1) << (n))

START_TEST(shapes_whose_products_wrap)
{
    /* In 64 bits these multiply to 0, to 1, to a negative number, and to 0 bytes. */
    static const int64_t shapes[][2] = {
        {BIT(32), BIT(32)}, {INT64_MAX, INT64_MAX}, {BIT(62), 2}, {BIT(61), 1}};
    clatch_tensor *one = blank(CLATCH_F64, SHAPE(1)), *made = NULL;
    const int64_t *shape = shapes[_i];
    ck_assert_refused(clatch_tensor_create(device, CLATCH_F64, 2, shape, &made), "more than 2^56");
    ck_assert_refused(clatch_tensor_view(one, CLATCH_F64, 2, shape, LIST(0, 0), 0, &made),
                      "more than 2^56");
    ck_assert_refused(clatch_tensor_reshape(one, 2, shape, &made), "more than 2^56");
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_graph_temporary(stream, CLATCH_F64, 2, shape, &made),
                      "more than 2^56");
    ck_assert_ptr_null(made);
}
END_TEST

START_TEST(the_largest_shape_has_no_room)
{
    clatch_tensor *made = NULL;
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY,
                    clatch_tensor_create(device, CLATCH_F64, SHAPE(BIT(56)), &made),
                    "576460752303423488 bytes are more than");
    ck_assert_refused(clatch_tensor_create(device, CLATCH_U8, SHAPE(BIT(56) + 1), &made),
                      "more than 2^56");
}
END_TEST

START_TEST(work_that_cannot_be_counted)
{
    clatch_tensor *out = blank(CLATCH_F32, SHAPE(1024)),
                  *row = stretched(CLATCH_F32, SHAPE(BIT(56)));
    ck_assert_refused(clatch_dot(stream, out, row, row), "more than 2^56 terms");
    ck_assert_refused(clatch_gemm(stream, reshaped(out, SHAPE(1024, 1, 1)),
                                  reshaped(row, SHAPE(1, BIT(56))),
                                  reshaped(row, SHAPE(BIT(56), 1)), NULL),
                      "a broadcasts to [1024, 1, 72057594037927936], which has more than 2^56");
    ck_assert_refused(clatch_gemm(stream, blank(CLATCH_I32, SHAPE(1024, 1024)),
                                  stretched(CLATCH_I8, SHAPE(1024, BIT(46))),
                                  stretched(CLATCH_I8, SHAPE(BIT(46), 1024)), NULL),
                      "more than 2^56 terms");
    const clatch_tensor *parts[256];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = row;
    ck_assert_refused(clatch_concat(stream, blank(CLATCH_F32, SHAPE(0)), COUNT_OF(parts), parts, 0),
                      "the parts add up to more than 2^56");
}
END_TEST

START_TEST(places_that_do_not_fit_i32)
{
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_ARGMAX, blank(CLATCH_I32, 0, NULL),
                                    stretched(CLATCH_U8, SHAPE(BIT(31) + 1)), 1, (const int[]){0}),
                      "cannot hold the places of 2147483649 elements");
}
END_TEST

START_TEST(windows_that_do_not_fit_i32)
{
    clatch_tensor *out = blank(CLATCH_F32, SHAPE(1, 1, 1, 1));
    clatch_tensor *pixel = blank(CLATCH_F32, SHAPE(1, 1, 1, 1));
    clatch_tensor *tall = stretched(CLATCH_F32, SHAPE(1, 1, BIT(32) + 1, 1));
    ck_assert_refused(clatch_conv2d(stream, out, tall, pixel, NULL),
                      "the padded height is 4294967297, but must be below 2^31");
    ck_assert_refused(clatch_conv2d(stream, out, pixel, tall, NULL),
                      "the window's height is 4294967297");
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.window.dilation[1] = INT32_MAX;
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, out, pixel, 1, 3, &options),
                      "below 2^31 when dilated");
    options.window.padding_before[0] = options.window.padding_after[0] = INT32_MAX;
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, out, pixel, 1, 1, &options),
                      "the padded height is 4294967295");
}
END_TEST

void add_size_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "sizes");
    tcase_add_loop_test(tests, shapes_whose_products_wrap, 0, 4);
    tcase_add_test(tests, the_largest_shape_has_no_room);
    tcase_add_test(tests, work_that_cannot_be_counted);
    tcase_add_test(tests, places_that_do_not_fit_i32);
    tcase_add_test(tests, windows_that_do_not_fit_i32);
}
