#include "ops/types.h"

#include "base/numbers.h"

#include <math.h>

const clatch_dtype plain_types[] = {CLATCH_BOOL, CLATCH_I8,  CLATCH_U8,  CLATCH_I16, CLATCH_U16,
                                    CLATCH_I32,  CLATCH_U32, CLATCH_I64, CLATCH_U64, CLATCH_F16,
                                    CLATCH_BF16, CLATCH_F32, CLATCH_F64};

clatch_dtype random_type(struct random *random, enum format_class lowest, enum format_class highest)
{
    for (;;) {
        const clatch_dtype dtype = plain_types[random_below(random, PLAIN_TYPE_COUNT)];
        if (format_class_of(dtype) >= lowest && format_class_of(dtype) <= highest)
            return dtype;
    }
}

static bool holds(clatch_dtype wide, clatch_dtype narrow)
{
    if (format_class_of(wide) < format_class_of(narrow) ||
        format_least(wide) > format_least(narrow) || format_most(wide) < format_most(narrow))
        return false;
    if (!format_is_float(wide))
        return true;
    return format_is_float(narrow) ? format_ulp(wide, 1) <= format_ulp(narrow, 1)
                                   : format_ulp(wide, format_most(narrow)) <= 1;
}

clatch_dtype promoted_type(clatch_dtype a, clatch_dtype b)
{
    for (int i = 0; i < PLAIN_TYPE_COUNT; i++) {
        const clatch_dtype dtype = plain_types[i];
        const bool passed_over = dtype == CLATCH_F16 && (a == CLATCH_BF16 || b == CLATCH_BF16);
        if (holds(dtype, a) && holds(dtype, b) && !passed_over)
            return dtype;
    }
    return CLATCH_F64;
}

clatch_dtype working_type(clatch_dtype dtype)
{
    return dtype == CLATCH_F16 || dtype == CLATCH_BF16 ? CLATCH_F32 : dtype;
}

long double cast_value(clatch_dtype to, clatch_dtype from, long double value)
{
    if (format_is_float(to))
        return format_round(to, value);
    if (to == CLATCH_BOOL)
        return value != 0;
    if (format_is_float(from))
        value = isnan(value) ? 0 : fmaxl(format_least(to), fminl(value, format_most(to)));
    return format_wrap(to, bits_of_whole(value));
}

/* Each comes with both signs. Among them are ties for round, and the places where exp overflows. */
static const double float_sizes[] = {0,     1,   INFINITY, NAN,   2,    0.5,  3,     1.5,
                                     2.5,   0.1, 14,       87,    88.5, 89.3, 104,   709,
                                     710.2, 746, 1e-4,     1e-20, 1e4,  1e18, M_PI_2};

enum {
    FLOAT_EDGES = 6,
    INTEGER_SPECIALS = 22,
};

int special_value_count(clatch_dtype dtype)
{
    if (format_is_float(dtype))
        return 2 * (COUNT_OF(float_sizes) + FLOAT_EDGES);
    return dtype == CLATCH_BOOL ? 4 : INTEGER_SPECIALS;
}

static long double special_float(clatch_dtype dtype, size_t index)
{
    if (index < COUNT_OF(float_sizes))
        return float_sizes[index];
    const long double step = format_ulp(dtype, 1);
    const long double edges[FLOAT_EDGES] = {format_most(dtype),   format_least_normal(dtype),
                                            format_ulp(dtype, 0), 1 - step / 2,
                                            0.5 - step / 4,       1 / step + 1};
    return edges[index - COUNT_OF(float_sizes)];
}

long double special_value(clatch_dtype dtype, int index)
{
    if (format_is_float(dtype))
        return copysignl(special_float(dtype, index / 2), index % 2 ? -1 : 1);
    /* Any byte but 0 is true. */
    if (dtype == CLATCH_BOOL)
        return (const int[]){0, 1, 2, 0x80}[index];
    const uint64_t bits = format_bits(dtype), top = 1ULL << (bits - 1);
    const uint64_t values[INTEGER_SPECIALS] = {
        0,       1,        -1,   top,      top - 1, 2,  -2, 3,  -7,      7,       top + 1,
        top - 2, bits - 1, bits, bits + 1, 31,      32, 63, 64, 256 + 1, top / 2, (1ULL << 32) + 1};
    return format_wrap(dtype, values[index]);
}

long double random_wide_value(clatch_dtype dtype, struct random *random)
{
    if (dtype == CLATCH_BOOL)
        return random_below(random, 2);
    if (!format_is_float(dtype))
        return format_wrap(dtype, (int64_t)random_bits(random) >> random_below(random, 64));
    static const int spreads[] = {1, 6, 30, INT16_MAX};
    const int64_t spread =
        min_i64(spreads[random_below(random, COUNT_OF(spreads))], ilogbl(format_most(dtype)));
    return ldexp(random_between(random, -1, 1),
                 (int)(random_below(random, 2 * spread + 1) - spread));
}
