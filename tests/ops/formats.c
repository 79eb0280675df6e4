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

/* The widest gap between the levels of values from -1 to 1. */
static double step_of(clatch_dtype dtype)
{
    switch (dtype) {
    case CLATCH_IQ4_NL:
    case CLATCH_IQ4_XS:
        return 24.0 / 127;
    case CLATCH_MXFP4:
        return 0.5;
    case CLATCH_NVFP4:
        return 1.0 / 3;
    case CLATCH_F8_E4M3:
        return 1.0 / 16;
    case CLATCH_Q2_0:
    case CLATCH_TQ1_0:
    case CLATCH_TQ2_0:
        return 1;
    default:
        return 2.0 / highest_code(weight_format_of(dtype));
    }
}

/* The first block is zeros, and the next two have values of one sign. Sizes differ within a block.
 */
START_TEST(encoded_values_are_near)
{
    const clatch_dtype dtype = types[_i];
    const struct weight_format *format = weight_format_of(dtype);
    const int count = BLOCKS * format->block_length;
    /* A grid's points are too far apart for a bound on each value. */
    const double step = format->grid ? INFINITY : step_of(dtype);
    struct random random = {2};
    for (int i = 0; i < count; i++) {
        const int block = i / format->block_length;
        const double size = block == 0 ? 0 : 1.0 / (1 + i / 32 % 3);
        values[i] = (float)(size * random_between(&random, block == 1 ? 0 : -1, block != 2));
    }
    memset(blocks, 0xff, sizeof blocks);
    encode_weights(dtype, blocks, values, count);
    ck_assert_int_eq(blocks[(size_t)BLOCKS * format->block_bytes], 0xff);
    double total = 0, sizes = 0;
    for (int i = 0; i < count; i++) {
        const double error = fabs(weight_at(dtype, i) - values[i]);
        if (!(error <= (i < format->block_length ? 0 : step)))
            ck_abort_msg("%s[%d] is %g, not %g", clatch_dtype_name(dtype), i, weight_at(dtype, i),
                         values[i]);
        total += error;
        sizes += fabsf(values[i]);
    }
    /* Rounding costs a quarter of a step on average, and most groups have finer steps. */
    if (format->grid)
        ck_assert_double_lt(total / sizes,
                            exp2(1 - 8.0 * format->block_bytes / format->block_length));
    else
        ck_assert_double_lt(total / count, step / (dtype == CLATCH_Q1_0 ? 2 : step == 1 ? 4 : 5));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("formats");
    TCase *host = suite_add_case(suite, "host");
    tcase_add_loop_test(host, any_bits_are_decoded, 0, sizeof types / sizeof *types);
    tcase_add_loop_test(host, encoded_values_are_near, 0, sizeof types / sizeof *types);
    return suite_run(suite);
}
