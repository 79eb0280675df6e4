/* Ops on tensors of more than 2^31 elements, on the device that CLATCH_TEST_DEVICE selects. Each
 * element is a function of its place, so no copy is kept on the host. */
#include "base/numbers.h"
#include "ops/reference.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Both are odd, and a row is no multiple of any tile. */
#define ROWS INT64_C(32771)
#define COLUMNS INT64_C(65599)
#define COUNT (ROWS * COLUMNS)
#define CHUNK (INT64_C(1) << 24)

/* The only element above 127, and the only 0. Neither place fits an int32_t. */
#define PEAK (COUNT - 12345)
#define DIP ((INT64_C(1) << 31) + 77)

static clatch_tensor *input, *output;

/* It has no short period, so a place that wrapped would hold another value. */
static uint8_t element(int64_t place)
{
    if (place == PEAK || place == DIP)
        return place == PEAK ? 200 : 0;
    return (uint64_t)place * 0x9e3779b97f4a7c15 >> 57 | 1;
}

static clatch_tensor *created(clatch_dtype dtype, int64_t count)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_tensor_create(test_device(), dtype, 1, &count, &tensor));
    return tensor;
}

static clatch_tensor *part_of(const clatch_tensor *tensor, int64_t start, int64_t count,
                              int64_t step)
{
    clatch_tensor *part = NULL;
    ck_assert_ok(clatch_tensor_slice(tensor, 0, start, count, step, &part));
    return part;
}

static clatch_tensor *matrix_of(const clatch_tensor *tensor, int64_t row_stride,
                                int64_t column_stride)
{
    clatch_tensor *matrix = NULL;
    ck_assert_ok(clatch_tensor_view(tensor, CLATCH_U8, 2, (int64_t[]){ROWS, COLUMNS},
                                    (int64_t[]){row_stride, column_stride}, 0, &matrix));
    return matrix;
}

static void make_input(void)
{
    input = created(CLATCH_U8, COUNT);
    uint8_t *bytes = allocate(CHUNK, 1);
    for (int64_t start = 0; start < COUNT; start += CHUNK) {
        const int64_t count = min_i64(CHUNK, COUNT - start);
        for (int64_t i = 0; i < count; i++)
            bytes[i] = element(start + i);
        clatch_tensor *part = part_of(input, start, count, 1);
        ck_assert_ok(clatch_tensor_write(test_stream(), part, bytes, count));
        ck_assert_ok(clatch_stream_synchronize(test_stream()));
        clatch_tensor_release(part);
    }
    free(bytes);
}

static void release_input(void)
{
    clatch_tensor_release(input);
}

/* Its memory may be that of the last test's output, so it is overwritten first. */
static clatch_tensor *new_output(clatch_dtype dtype, int64_t count)
{
    output = created(dtype, count);
    ck_assert_ok(clatch_fill(test_stream(), output, 254));
    return output;
}

/* Reads the whole output, whose type is unsigned or whose values are, and releases it. `wanted` is
 * asked for each place in turn. */
static inline void expect_output(uint64_t (*wanted)(int64_t place))
{
    const size_t size = clatch_dtype_block_bytes(clatch_tensor_dtype(output));
    const int64_t total = clatch_tensor_element_count(output);
    void *data = allocate(CHUNK, size);
    for (int64_t start = 0; start < total; start += CHUNK) {
        const int64_t count = min_i64(CHUNK, total - start);
        clatch_tensor *part = part_of(output, start, count, 1);
        ck_assert_ok(clatch_tensor_read(test_stream(), part, data, count * size));
        clatch_tensor_release(part);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t got = size == 1   ? ((uint8_t *)data)[i]
                                 : size == 2 ? ((uint16_t *)data)[i]
                                             : ((uint64_t *)data)[i];
            const uint64_t right = wanted(start + i);
            if (got != right)
                ck_abort_msg("element %" PRId64 " is %" PRIu64 ", not %" PRIu64, start + i, got,
                             right);
        }
    }
    free(data);
    clatch_tensor_release(output);
}

static uint64_t filled_value(int64_t place)
{
    (void)place;
    return 254;
}

START_TEST(fill)
{
    new_output(CLATCH_U8, COUNT);
    expect_output(filled_value);
}
END_TEST

static uint64_t sum_of_both_ends(int64_t place)
{
    return (uint8_t)(element(place) + element(COUNT - 1 - place));
}

START_TEST(add_to_the_reverse)
{
    clatch_tensor *reverse = part_of(input, COUNT - 1, COUNT, -1);
    ck_assert_ok(
        clatch_binary(test_stream(), CLATCH_OP_ADD, new_output(CLATCH_U8, COUNT), input, reverse));
    clatch_tensor_release(reverse);
    expect_output(sum_of_both_ends);
}
END_TEST

static uint64_t widened(int64_t place)
{
    return element(place);
}

START_TEST(cast_to_two_bytes)
{
    ck_assert_ok(clatch_copy(test_stream(), new_output(CLATCH_I16, COUNT), input));
    expect_output(widened);
}
END_TEST

static uint64_t truth(int64_t place)
{
    return place != DIP;
}

START_TEST(cast_to_bool)
{
    output = created(CLATCH_BOOL, COUNT);
    ck_assert_ok(clatch_copy(test_stream(), output, input));
    expect_output(truth);
}
END_TEST

static uint64_t transposed(int64_t place)
{
    return element(place % ROWS * COLUMNS + place / ROWS);
}

START_TEST(transposing_copy)
{
    clatch_tensor *from = matrix_of(input, COLUMNS, 1),
                  *to = matrix_of(new_output(CLATCH_U8, COUNT), 1, ROWS);
    ck_assert_ok(clatch_copy(test_stream(), to, from));
    clatch_tensor_release(from);
    clatch_tensor_release(to);
    expect_output(transposed);
}
END_TEST

static uint64_t running_sum(int64_t place)
{
    static uint8_t sum;
    return sum = (place ? sum : 0) + element(place);
}

START_TEST(cumulative_sum)
{
    ck_assert_ok(clatch_cumulative_sum(test_stream(), new_output(CLATCH_U8, COUNT), input, 0));
    expect_output(running_sum);
}
END_TEST

static long double reduced(clatch_reduction reduction, clatch_dtype dtype)
{
    uint8_t bytes[sizeof(int64_t)];
    ck_assert_ok(
        clatch_reduce(test_stream(), reduction, new_output(dtype, 1), input, 1, (int[]){0}));
    ck_assert_ok(clatch_tensor_read(test_stream(), output, bytes, clatch_dtype_block_bytes(dtype)));
    clatch_tensor_release(output);
    return format_decode_exactly(dtype, bytes);
}

static uint64_t column_sums[COLUMNS];

static uint64_t column_sum(int64_t column)
{
    return column_sums[column];
}

START_TEST(sums)
{
    uint64_t total = 0;
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t column = 0; column < COLUMNS; column++)
            column_sums[column] += element(row * COLUMNS + column);
    for (int64_t column = 0; column < COLUMNS; column++)
        total += column_sums[column];
    ck_assert_ldouble_eq(reduced(CLATCH_REDUCE_SUM, CLATCH_I64), total);
    /* A plain f32 sum would soon stop growing. */
    const long double mean = (long double)total / COUNT;
    ck_assert_ldouble_eq_tol(reduced(CLATCH_REDUCE_MEAN, CLATCH_F32), mean,
                             MOST_SUM_ROUNDINGS * F32_ROUNDING * mean);

    clatch_tensor *matrix = matrix_of(input, COLUMNS, 1);
    ck_assert_ok(clatch_reduce(test_stream(), CLATCH_REDUCE_SUM, new_output(CLATCH_U64, COLUMNS),
                               matrix, 1, (int[]){0}));
    clatch_tensor_release(matrix);
    expect_output(column_sum);
}
END_TEST

START_TEST(extremes)
{
    ck_assert_ldouble_eq(reduced(CLATCH_REDUCE_MAX, CLATCH_U8), 200);
    ck_assert_ldouble_eq(reduced(CLATCH_REDUCE_ARGMAX, CLATCH_I64), PEAK);
    ck_assert_ldouble_eq(reduced(CLATCH_REDUCE_ARGMIN, CLATCH_I64), DIP);
}
END_TEST

int main(void)
{
    test_device_open();
    const clatch_device_info *info = clatch_device_get_info(test_device());
    if (info->max_allocation_bytes < COUNT || info->memory_bytes < 2 * COUNT)
        skip_or_fail("the device has no room for two tensors of 2^31 bytes");
    /* A pool would keep the outputs of one size beside those of the other. */
    if (clatch_device_set_pool_limit(test_device(), 0) != CLATCH_OK)
        return EXIT_FAILURE;
    Suite *suite = suite_create("huge tensors");
    TCase *tests = suite_add_case(suite, "huge");
    tcase_add_unchecked_fixture(tests, make_input, release_input);
    tcase_add_test(tests, fill);
    tcase_add_test(tests, add_to_the_reverse);
    tcase_add_test(tests, cast_to_bool);
    if (info->max_allocation_bytes >= 2 * COUNT && info->memory_bytes >= 3 * COUNT)
        tcase_add_test(tests, cast_to_two_bytes);
    else
        puts("SKIP: the cast to two bytes an element, for want of room");
    tcase_add_test(tests, transposing_copy);
    tcase_add_test(tests, cumulative_sum);
    tcase_add_test(tests, sums);
    tcase_add_test(tests, extremes);
    return suite_run_on_device(suite);
}
