/* What a copy makes of each value, between all pairs of types. */
#include "ops/groups.h"

enum {
    HALF_PATTERNS = 1 << 16
};

static double half_value(clatch_dtype dtype, int64_t pattern)
{
    const uint8_t bytes[] = {pattern & 0xff, pattern >> 8 & 0xff};
    return format_decode(dtype, bytes, 0);
}

static void check_widening(clatch_dtype dtype)
{
    if (!case_begin(HALF_PATTERNS, "copy of every %s", clatch_dtype_name(dtype)))
        return;
    struct test_tensor *x = case_output("x", (struct form){dtype, DENSE}, SHAPE(HALF_PATTERNS));
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, half_value(dtype, i));
    run_copy(case_output("out", FORM(F32(DENSE)), x->shape), x);
}

/* Each value of the type, the tie above it, and the f32 on either side of that tie. */
static void check_narrowing(clatch_dtype dtype)
{
    if (!case_begin(HALF_PATTERNS, "copy to every %s and tie", clatch_dtype_name(dtype)))
        return;
    struct test_tensor *x = case_output("x", FORM(F32(DENSE)), SHAPE(HALF_PATTERNS, 4));
    for (int64_t i = 0; i < HALF_PATTERNS; i++) {
        const double value = half_value(dtype, i), next = half_value(dtype, i + 1);
        const double gap = isinf(next) ? value - half_value(dtype, i - 1) : next - value;
        const float tie = (float)(value + gap / 2);
        tensor_set(x, 4 * i, value);
        tensor_set(x, 4 * i + 1, nextafterf(tie, -INFINITY));
        tensor_set(x, 4 * i + 2, tie);
        tensor_set(x, 4 * i + 3, nextafterf(tie, INFINITY));
    }
    run_copy(case_output("out", (struct form){dtype, DENSE}, x->shape), x);
}

START_TEST(casts_round_to_nearest_even)
{
    check_widening(CLATCH_F16);
    check_widening(CLATCH_BF16);
    check_narrowing(CLATCH_F16);
    check_narrowing(CLATCH_BF16);
}
END_TEST

enum {
    CAST_VALUES = 2048,
    NEIGHBOURS = 3,
};

/* A value at which the cast decides something: the end of an integer's range, or a tie. */
static long double turning_point(clatch_dtype to, clatch_dtype from, int64_t number)
{
    if (!format_is_float(to))
        return (number % 2 ? format_most(to) : format_least(to)) +
               (long double)(number / 2 % 5 - 2) / 2;
    const long double near = number < 2 ? format_most(to) * number
                                        : format_round(to, random_wide_value(from, case_random()));
    return near + copysignl(format_ulp(to, near), near) / 2;
}

/* That point as nearly as the source holds it, or the value on either side. One that is a hair
 * from a tie goes wrong if it is rounded twice. */
static long double beside(clatch_dtype from, long double point, int side)
{
    if (format_is_float(from))
        return isfinite(point) ? format_round(from, point) + side * format_ulp(from, point) : point;
    return fmaxl(format_least(from), fminl(point + side, format_most(from)));
}

static void check_cast(clatch_dtype to, clatch_dtype from)
{
    if (!case_begin(CAST_VALUES, "cast of %s to %s", clatch_dtype_name(from),
                    clatch_dtype_name(to)))
        return;
    struct test_tensor *x = case_output("x", (struct form){from, DENSE}, SHAPE(CAST_VALUES));
    int64_t flat = 0;
    /* Within one type bits are copied, so a bool has to be 0 or 1 already. */
    for (; flat < special_value_count(from) && (to != CLATCH_BOOL || from != to); flat++)
        tensor_set(x, flat, special_value(from, (int)flat));
    for (int64_t number = 0; flat < CAST_VALUES / 2; number++) {
        const long double point = turning_point(to, from, number);
        for (int side = 0; side < NEIGHBOURS; side++)
            tensor_set(x, flat++, beside(from, point, side - 1));
    }
    for (; flat < CAST_VALUES; flat++)
        tensor_set(x, flat, random_wide_value(from, case_random()));
    run_copy(case_output("out", (struct form){to, DENSE}, x->shape), x);
}

START_TEST(casts_round_once_and_saturate)
{
    static const clatch_dtype chosen[][2] = {
        {CLATCH_F16, CLATCH_F64},  {CLATCH_BF16, CLATCH_F64}, {CLATCH_BF16, CLATCH_I32},
        {CLATCH_F32, CLATCH_U64},  {CLATCH_BF16, CLATCH_I64}, {CLATCH_I32, CLATCH_F32},
        {CLATCH_U64, CLATCH_F64},  {CLATCH_I8, CLATCH_F16},   {CLATCH_U16, CLATCH_I8},
        {CLATCH_BOOL, CLATCH_F32}, {CLATCH_F32, CLATCH_BOOL},
    };
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        check_cast(chosen[i][0], chosen[i][1]);
    for (int i = 0; cases_sweep() && i < PLAIN_TYPE_COUNT * PLAIN_TYPE_COUNT; i++)
        check_cast(plain_types[i / PLAIN_TYPE_COUNT], plain_types[i % PLAIN_TYPE_COUNT]);
}
END_TEST

void add_cast_tests(Suite *suite)
{
    ADD_TEST(suite, casts_round_to_nearest_even);
    ADD_TEST(suite, casts_round_once_and_saturate);
}
