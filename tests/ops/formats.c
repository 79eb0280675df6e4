/* The host's decoder and encoder of every weight format, against the tests' own decoder. */
#include "backend/formats.h"
#include "support/formats.h"
#include "support/suite.h"

enum {
    BLOCKS = 50,
    MOST_VALUES = BLOCKS * MAX_BLOCK_LENGTH,
};

#define FORMAT_TYPE(dtype, ...) dtype,
static const clatch_dtype types[] = {WEIGHT_FORMATS(FORMAT_TYPE)};

static uint8_t blocks[2 * MOST_VALUES];
static float values[MOST_VALUES];

static double weight_at(clatch_dtype dtype, int i)
{
    const int length = (int)clatch_dtype_block_length(dtype);
    return format_decode(dtype, blocks + i / length * clatch_dtype_block_bytes(dtype), i % length);
}

START_TEST(any_bits_are_decoded)
{
    const clatch_dtype dtype = types[_i];
    const int count = BLOCKS * (int)clatch_dtype_block_length(dtype);
    struct random random = {1};
    for (size_t i = 0; i < BLOCKS; i++)
        format_random_block(dtype, &random, blocks + i * clatch_dtype_block_bytes(dtype));
    decode_weights(dtype, values, blocks, count);
    for (int i = 0; i < count; i++)
        if (!(fabs(values[i] - weight_at(dtype, i)) <= 0x1p-22))
            ck_abort_msg("%s[%d] is %g, not %g", clatch_dtype_name(dtype), i, values[i],
                         weight_at(dtype, i));
}
END_TEST

/* The first block is zeros, and the next two have values of one sign. Sizes differ within a block.
 */
START_TEST(encoded_values_are_within_a_step)
{
    const clatch_dtype dtype = types[_i];
    const struct weight_format *format = weight_format_of(dtype);
    const int count = BLOCKS * format->block_length;
    const double step = 2.0 / highest_code(format);
    struct random random = {2};
    for (int i = 0; i < count; i++) {
        const int block = i / format->block_length;
        const double size = block == 0 ? 0 : 1.0 / (1 + i / 32 % 3);
        values[i] = (float)(size * random_between(&random, block == 1 ? 0 : -1, block != 2));
    }
    memset(blocks, 0xff, sizeof blocks);
    encode_weights(dtype, blocks, values, count);
    ck_assert_int_eq(blocks[(size_t)BLOCKS * format->block_bytes], 0xff);
    double total = 0;
    for (int i = 0; i < count; i++) {
        const double error = fabs(weight_at(dtype, i) - values[i]);
        if (!(error <= (i < format->block_length ? 0 : step)))
            ck_abort_msg("%s[%d] is %g, not %g", format->name, i, weight_at(dtype, i), values[i]);
        total += error;
    }
    /* Rounding costs a quarter of a step on average, and most groups have finer steps. */
    ck_assert_double_lt(total / count, step / 5);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("formats");
    TCase *host = suite_add_case(suite, "host");
    tcase_add_loop_test(host, any_bits_are_decoded, 0, sizeof types / sizeof *types);
    tcase_add_loop_test(host, encoded_values_are_within_a_step, 0, sizeof types / sizeof *types);
    return suite_run(suite);
}
