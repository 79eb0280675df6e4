#include "support/formats.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the references keep 64-bit integers in long doubles");

/* For a float, the bits after the point and the exponent's bias. */
static const struct format {
    enum format_class class;
    int bits;
    bool is_signed;
    int fraction_bits, bias;
} formats[] = {
    [CLATCH_BOOL] = {FORMAT_BOOL, 8, false, 0, 0},
    [CLATCH_I8] = {FORMAT_INTEGER, 8, true, 0, 0},
    [CLATCH_I16] = {FORMAT_INTEGER, 16, true, 0, 0},
    [CLATCH_I32] = {FORMAT_INTEGER, 32, true, 0, 0},
    [CLATCH_I64] = {FORMAT_INTEGER, 64, true, 0, 0},
    [CLATCH_U8] = {FORMAT_INTEGER, 8, false, 0, 0},
    [CLATCH_U16] = {FORMAT_INTEGER, 16, false, 0, 0},
    [CLATCH_U32] = {FORMAT_INTEGER, 32, false, 0, 0},
    [CLATCH_U64] = {FORMAT_INTEGER, 64, false, 0, 0},
    [CLATCH_F16] = {FORMAT_FLOAT, 16, true, 10, 15},
    [CLATCH_BF16] = {FORMAT_FLOAT, 16, true, 7, 127},
    [CLATCH_F32] = {FORMAT_FLOAT, 32, true, 23, 127},
    [CLATCH_F64] = {FORMAT_FLOAT, 64, true, 52, 1023},
};

enum format_class format_class_of(clatch_dtype dtype)
{
    return dtype >= CLATCH_Q4_0 ? FORMAT_QUANTISED : formats[dtype].class;
}

bool format_is_float(clatch_dtype dtype)
{
    return format_class_of(dtype) == FORMAT_FLOAT;
}

int format_bits(clatch_dtype dtype)
{
    return formats[dtype].bits;
}

long double format_most(clatch_dtype dtype)
{
    const struct format *format = &formats[dtype];
    if (format->class == FORMAT_FLOAT)
        return ldexpl(2 - ldexpl(1, -format->fraction_bits), format->bias);
    return dtype == CLATCH_BOOL ? 1 : UINT64_MAX >> (64 - format->bits + format->is_signed);
}

long double format_least(clatch_dtype dtype)
{
    return formats[dtype].is_signed ? -format_most(dtype) - !format_is_float(dtype) : 0;
}

/* These two are ldexp and ilogb, without their cost for each of many millions of elements. */
static double power_of_two(int exponent)
{
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Subnormal values and zero share the exponent of the smallest normal one. */
static int exponent_of(const struct format *format, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    return exponent < 1 - format->bias ? 1 - format->bias : exponent;
}

static double round_to_16_bits(const struct format *format, long double value)
{
    const double near = (double)value;
    if (exponent_of(format, near) > format->bias)
        return isnan(near) ? near : copysign(INFINITY, near);
    const int last_place = exponent_of(format, near) - format->fraction_bits;
    const double steps = near * power_of_two(-last_place);
    double whole = rint(steps);
    /* It may be only the rounding to a double that made this a tie. */
    if (fabs(steps - whole) == 0.5 && near != value)
        whole = value > near ? ceil(steps) : floor(steps);
    const double rounded = whole * power_of_two(last_place);
    return exponent_of(format, rounded) > format->bias ? copysign(INFINITY, near) : rounded;
}

long double format_round(clatch_dtype dtype, long double value)
{
    if (dtype == CLATCH_F32)
        return (float)value;
    if (dtype == CLATCH_F64)
        return (double)value;
    return format_is_float(dtype) ? round_to_16_bits(&formats[dtype], value) : value;
}

double format_least_normal(clatch_dtype dtype)
{
    return power_of_two(1 - formats[dtype].bias);
}

long double format_ulp(clatch_dtype dtype, long double value)
{
    const struct format *format = &formats[dtype];
    const int exponent = exponent_of(format, (double)value);
    return (long double)power_of_two(exponent > format->bias ? format->bias : exponent) *
           power_of_two(-format->fraction_bits);
}

double format_rounding_error(clatch_dtype dtype, double value)
{
    return ldexp(fmax(fabs(value), format_least_normal(dtype)), -formats[dtype].fraction_bits - 1);
}

static uint16_t half_bits(const struct format *format, long double value)
{
    const double rounded = round_to_16_bits(format, value), size = fabs(rounded);
    const unsigned sign = signbit(rounded) ? 0x8000 : 0;
    const unsigned infinity = (2U * format->bias + 1) << format->fraction_bits;
    if (!isfinite(size))
        return sign | infinity | (isnan(size) ? 1U : 0) << (format->fraction_bits - 1);
    /* A normal value's leading one carries into the exponent field. */
    const int exponent = exponent_of(format, size);
    return sign + ((unsigned)(exponent + format->bias - 1) << format->fraction_bits) +
           (unsigned)(size * power_of_two(format->fraction_bits - exponent));
}

static double float_value(clatch_dtype dtype, const uint8_t *element)
{
    if (dtype == CLATCH_F64)
        return *(double *)memcpy(&(double){0}, element, sizeof(double));
    if (dtype == CLATCH_F32)
        return *(float *)memcpy(&(float){0}, element, sizeof(float));
    const struct format *format = &formats[dtype];
    const int bits = element[0] | element[1] << 8;
    const int unit = 1 << format->fraction_bits, top = 2 * format->bias + 1;
    const int fraction = bits & (unit - 1), field = bits >> format->fraction_bits & top;
    const double sign = 1 - 2 * (bits >> 15);
    if (field == top)
        return copysign(fraction ? NAN : INFINITY, sign);
    return sign * (field ? unit + fraction : fraction) *
           power_of_two((field ? field : 1) - format->bias - format->fraction_bits);
}

long double format_wrap(clatch_dtype dtype, uint64_t bits)
{
    const int spare = 64 - formats[dtype].bits;
    if (formats[dtype].is_signed)
        return (int64_t)(bits << spare) >> spare;
    return bits << spare >> spare;
}

uint64_t bits_of_whole(long double value)
{
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

void format_encode(clatch_dtype dtype, long double value, uint8_t *element)
{
    if (dtype == CLATCH_F64)
        memcpy(element, &(double){(double)value}, sizeof(double));
    else if (dtype == CLATCH_F32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else if (format_is_float(dtype))
        memcpy(element, &(uint16_t){half_bits(&formats[dtype], value)}, sizeof(uint16_t));
    else
        memcpy(element, &(uint64_t){bits_of_whole(value)}, formats[dtype].bits / 8);
}

long double format_decode_exactly(clatch_dtype dtype, const uint8_t *element)
{
    if (format_is_float(dtype))
        return float_value(dtype, element);
    uint64_t bits = 0;
    memcpy(&bits, element, formats[dtype].bits / 8);
    return format_wrap(dtype, bits);
}

/* `width` bits, starting `bit` bits into that byte of the block. */
static int field(const uint8_t *block, int byte, int bit, int width)
{
    return block[byte + bit / 8] >> bit % 8 & ((1 << width) - 1);
}

static int signed_byte(const uint8_t *block, int byte)
{
    return field(block, byte, 0, 7) - 128 * field(block, byte, 7, 1);
}

/* The level of element i, scaled and lowered as its group of 32 says. */
static double grouped_value(const uint8_t *block, int i, int level)
{
    const int group = i / 32;
    int scale = field(block, 4 + group, 0, 6), minimum = field(block, 8 + group, 0, 6);
    if (group >= 4) {
        scale = field(block, 8 + group, 0, 4) + 16 * field(block, group, 6, 2);
        minimum = field(block, 8 + group, 4, 4) + 16 * field(block, 4 + group, 6, 2);
    }
    return float_value(CLATCH_F16, block) * scale * level -
           float_value(CLATCH_F16, block + 2) * minimum;
}

static double quantised_value(clatch_dtype dtype, const uint8_t *block, int i)
{
    const double unit = float_value(CLATCH_F16, block + (dtype == CLATCH_Q6_K ? 208 : 0));
    switch (dtype) {
    case CLATCH_Q4_0:
        return unit * (field(block, 2 + i % 16, i / 16 * 4, 4) - 8);
    case CLATCH_Q4_1:
        return unit * field(block, 4 + i % 16, i / 16 * 4, 4) + float_value(CLATCH_F16, block + 2);
    case CLATCH_Q5_0:
        return unit * (field(block, 6 + i % 16, i / 16 * 4, 4) + 16 * field(block, 2, i, 1) - 16);
    case CLATCH_Q8_0:
        return unit * signed_byte(block, 2 + i);
    case CLATCH_Q4_K:
        return grouped_value(block, i, field(block, 16 + i / 64 * 32 + i % 32, i % 64 / 32 * 4, 4));
    case CLATCH_Q5_K:
        return grouped_value(block, i,
                             field(block, 48 + i / 64 * 32 + i % 32, i % 64 / 32 * 4, 4) +
                                 16 * field(block, 16 + i % 32, i / 32, 1));
    default:
        return unit * signed_byte(block, 192 + i / 16) *
               (field(block, i / 128 * 64 + i % 64, i % 128 / 64 * 4, 4) +
                16 * field(block, 128 + i / 128 * 32 + i % 32, i % 128 / 32 * 2, 2) - 32);
    }
}

double format_decode(clatch_dtype dtype, const uint8_t *block, int index)
{
    if (format_is_float(dtype))
        return float_value(dtype, block);
    if (format_class_of(dtype) == FORMAT_QUANTISED)
        return quantised_value(dtype, block, index);
    return (double)format_decode_exactly(dtype, block);
}

static void random_unit(struct random *random, double largest_level, uint8_t *element)
{
    const double sign = random_below(random, 2) ? 1 : -1;
    format_encode(CLATCH_F16, sign * random_between(random, 0.5, 1) / largest_level, element);
}

void format_random_block(clatch_dtype dtype, struct random *random, uint8_t *block)
{
    static const double largest_levels[] = {
        [CLATCH_Q4_0] = 8,       [CLATCH_Q5_0] = 16,      [CLATCH_Q8_0] = 128,
        [CLATCH_Q4_K] = 15 * 63, [CLATCH_Q5_K] = 31 * 63, [CLATCH_Q6_K] = 32 * 128,
        [CLATCH_Q4_1] = 2 * 15,
    };
    for (size_t i = 0; i < clatch_dtype_block_bytes(dtype); i++)
        block[i] = (uint8_t)random_bits(random);
    random_unit(random, largest_levels[dtype], block + (dtype == CLATCH_Q6_K ? 208 : 0));
    if (dtype == CLATCH_Q4_K || dtype == CLATCH_Q5_K)
        random_unit(random, 2 * 63, block + 2);
    if (dtype == CLATCH_Q4_1)
        random_unit(random, 2, block + 2);
}
