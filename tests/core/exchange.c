/* The DLPack exchange, as far as it is the same on every device. */
#include "core/groups.h"
#include "core/lender.h"

static bool shares_memory(void)
{
    return strcmp(clatch_device_get_info(device)->backend, "cpu") == 0;
}

START_TEST(any_layout_comes_in)
{
    assert_values(imported(offer(2, SHAPE(2, 2), NULL)), VALUES(2, 3, 4, 5));
    assert_values(imported(offer(0, SHAPE(2, 3), LIST(1, 4))), VALUES(0, 4, 8, 1, 5, 9));
    assert_values(imported(offer(11, SHAPE(2, 2), LIST(-6, -2))), VALUES(11, 9, 5, 3));
    assert_values(imported(offer(7, SHAPE(2, 2), LIST(0, 1))), VALUES(7, 8, 7, 8));
    /* Libraries leave anything in the stride of an axis of length 1. */
    assert_values(imported(offer(3, SHAPE(1, 2), LIST(INT64_MIN, 1))), VALUES(3, 4));
    managed_tensor *scalar = offer(9, 0, NULL, NULL);
    scalar->tensor.shape = NULL;
    scalar->deleter = NULL;
    assert_values(imported(scalar), VALUES(9));
    ck_assert_int_eq(returned_count, shares_memory() ? 0 : 5);
    fixture_close();
    ck_assert_int_eq(returned_count, 5);
}
END_TEST

START_TEST(an_empty_tensor_needs_no_data)
{
    managed_tensor *source = offer(0, SHAPE(3, 0), NULL);
    source->tensor.data = NULL;
    managed_tensor *back = exported(imported(source));
    ck_assert_int_eq(returned_count, 1);
    ck_assert_int_eq(back->tensor.rank, 2);
    ck_assert_mem_eq(back->tensor.shape, LIST(3, 0), 2 * sizeof(int64_t));
    back->deleter(back);
}
END_TEST

START_TEST(every_type_goes_out_and_comes_back)
{
    static const struct {
        clatch_dtype dtype;
        struct element_type type;
    } types[] = {
        {CLATCH_I8, {0, 8, 1}},   {CLATCH_I16, {0, 16, 1}},  {CLATCH_I32, {0, 32, 1}},
        {CLATCH_I64, {0, 64, 1}}, {CLATCH_U8, {1, 8, 1}},    {CLATCH_U16, {1, 16, 1}},
        {CLATCH_U32, {1, 32, 1}}, {CLATCH_U64, {1, 64, 1}},  {CLATCH_F16, {2, 16, 1}},
        {CLATCH_F32, {2, 32, 1}}, {CLATCH_BF16, {4, 16, 1}}, {CLATCH_F64, {2, 64, 1}},
        {CLATCH_BOOL, {6, 8, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        managed_tensor *managed = exported(holding(types[i].dtype, SHAPE(3), VALUES(1, 0, 1)));
        ck_assert_mem_eq(&managed->tensor.type, &types[i].type, sizeof types[i].type);
        const clatch_tensor *back = imported(managed);
        ck_assert_int_eq(clatch_tensor_dtype(back), types[i].dtype);
        assert_values(back, VALUES(1, 0, 1));
    }
}
END_TEST

START_TEST(an_export_outlives_everything_else)
{
    managed_tensor *managed = exported(sliced(counting(SHAPE(2, 6)), 1, 5, 2, -3));
    ck_assert_uint_eq(managed->flags, shares_memory() ? 0 : FLAG_COPIED);
    fixture_open(selector_under_test(), true);
    drawn(CLATCH_F32, SHAPE(2, 6));
    ck_assert_uint_eq(managed->version[0], 1);
    ck_assert(managed->tensor.device[0] == 1 && managed->tensor.device[1] == 0);
    ck_assert(managed->tensor.shape[0] == 2 && managed->tensor.shape[1] == 2);
    ck_assert_uint_eq(managed->tensor.byte_offset, 0);
    const float *first = managed->tensor.data;
    const int64_t *strides = managed->tensor.strides;
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq(first[i / 2 * strides[0] + i % 2 * strides[1]], VALUES(5, 2, 11, 8)[i]);
    managed->deleter(managed);
}
END_TEST

/* Spoils one field of a good offer. */
#define assert_import_fails(status, field, value, message)                                     \
    do {                                                                                       \
        managed_tensor spoilt = *good;                                                         \
        spoilt.field = (value);                                                                \
        ck_assert_fails(status, clatch_tensor_from_dlpack(stream, &spoilt, &tensor), message); \
    } while (0)

START_TEST(what_clatch_lacks_stays_the_callers)
{
    const managed_tensor *good = offer(0, SHAPE(2, 3), NULL);
    clatch_tensor *tensor = NULL;
    const clatch_status lacking = CLATCH_ERROR_UNSUPPORTED;
    assert_import_fails(lacking, version[0], 2,
                        "clatch_tensor_from_dlpack: source is of DLPack 2.1");
    assert_import_fails(lacking, tensor.device[0], 2, "device type 2, but must be in host memory");
    assert_import_fails(lacking, tensor.type.code, 5, "type code 5 with 32 bits and 1 lanes");
    assert_import_fails(lacking, tensor.type.bits, 8, "with 8 bits");
    assert_import_fails(lacking, tensor.type.lanes, 4, "4 lanes");
    ck_assert(!tensor && !returned_count);
}
END_TEST

START_TEST(a_bad_source_stays_the_callers)
{
    managed_tensor *good = offer(0, SHAPE(2, 3), NULL);
    clatch_tensor *tensor = NULL;
    const clatch_status bad = CLATCH_ERROR_INVALID_ARGUMENT;
    assert_import_fails(bad, tensor.rank, 9, "source: rank is 9");
    assert_import_fails(bad, tensor.rank, -1, "rank is -1");
    assert_import_fails(bad, tensor.shape, NULL, "shape is NULL");
    assert_import_fails(bad, tensor.shape, LIST(2, -3), "negative length");
    assert_import_fails(bad, tensor.shape, LIST(INT64_MAX, INT64_MAX), "more than 2^56");
    assert_import_fails(bad, tensor.strides, LIST(1, INT64_MIN), "too large");
    assert_import_fails(bad, tensor.strides, LIST(-(INT64_C(1) << 56), 1), "address space");
    assert_import_fails(bad, tensor.byte_offset, UINT64_MAX - 3, "address space");
    assert_import_fails(bad, tensor.byte_offset, 2, "not aligned to its f32 elements");
    assert_import_fails(bad, tensor.data, NULL, "data is NULL");
    ck_assert_refused(clatch_tensor_from_dlpack(NULL, good, &tensor), "stream is NULL");
    ck_assert_refused(clatch_tensor_from_dlpack(stream, NULL, &tensor), "source is NULL");
    ck_assert_refused(clatch_tensor_from_dlpack(stream, good, NULL), "tensor is NULL");
    ck_assert(!tensor && !returned_count);
}
END_TEST

START_TEST(some_tensors_cannot_go_out)
{
    managed_tensor *managed = NULL;
    ck_assert_refused(clatch_tensor_to_dlpack(stream, drawn(CLATCH_Q8_0, SHAPE(32)), &managed),
                      "clatch_tensor_to_dlpack: tensor has type q8_0");
    ck_assert_refused(clatch_tensor_to_dlpack(stream, NULL, &managed), "tensor is NULL");
    ck_assert_refused(clatch_tensor_to_dlpack(stream, counting(SHAPE(1)), NULL),
                      "exported is NULL");
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_tensor_to_dlpack(stream, temporary(SHAPE(1)), &managed), "temporary");
    ck_assert_ptr_null(managed);
}
END_TEST

START_TEST(a_failed_upload_leaves_the_source_with_the_caller)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_refused(clatch_tensor_from_dlpack(stream, offer(0, SHAPE(2), LIST(2)), &tensor),
                      "is recording");
    ck_assert(!tensor && !returned_count);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), 0);
}
END_TEST

void add_exchange_tests(Suite *suite)
{
    TCase *tests = add_lender_case(suite, "exchange");
    tcase_add_test(tests, any_layout_comes_in);
    tcase_add_test(tests, an_empty_tensor_needs_no_data);
    tcase_add_test(tests, every_type_goes_out_and_comes_back);
    tcase_add_test(tests, an_export_outlives_everything_else);
    tcase_add_test(tests, what_clatch_lacks_stays_the_callers);
    tcase_add_test(tests, a_bad_source_stays_the_callers);
    tcase_add_test(tests, some_tensors_cannot_go_out);
    if (strcmp(selector_under_test(), "cpu") != 0)
        tcase_add_test(tests, a_failed_upload_leaves_the_source_with_the_caller);
}
