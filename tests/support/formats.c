#include "support/formats.h"

#include <math.h>
#include <string.h>

struct float_format {
    int bits, fraction_bits, bias;
};

static struct float_format float_format(clatch_dtype dtype)
{
    if (dtype == CLATCH_F16)
        return (struct float_format){16, 10, 15};
    return dtype == CLATCH_BF16 ? (struct float_format){16, 7, 127}
                                : (struct float_format){32, 23, 127};
}

bool format_is_float(clatch_dtype dtype)
{
    return dtype == CLATCH_F32 || dtype == CLATCH_F16 || dtype == CLATCH_BF16;
}

/* Subnormal values and zero share the exponent of the smallest normal one. */
static int exponent_of(struct float_format format, double value)
{
    return value == 0 || ilogb(value) < 1 - format.bias ? 1 - format.bias : ilogb(value);
}

double format_round(clatch_dtype dtype, double value)
{
    if (!format_is_float(dtype) || !isfinite(value))
        return value;
    const struct float_format format = float_format(dtype);
    const int last_place = exponent_of(format, value) - format.fraction_bits;
    const double rounded = ldexp(rint(ldexp(value, -last_place)), last_place);
    return exponent_of(format, rounded) > format.bias ? copysign(INFINITY, value) : rounded;
}

double format_rounding_error(clatch_dtype dtype, double value)
{
    const struct float_format format = float_format(dtype);
    return ldexp(fmax(fabs(value), ldexp(1, 1 - format.bias)), -format.fraction_bits - 1);
}

static uint64_t float_bits(clatch_dtype dtype, double value)
{
    const struct float_format format = float_format(dtype);
    const uint64_t sign = (uint64_t)(signbit(value) != 0) << (format.bits - 1);
    const uint64_t infinity = (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
    const double size = fabs(format_round(dtype, value));
    if (!isfinite(size))
        return sign | infinity | (uint64_t)(isnan(size) != 0) << (format.fraction_bits - 1);
    /* A normal value's leading one carries into the exponent field. */
    const int exponent = exponent_of(format, size);
    return sign + ((uint64_t)(exponent + format.bias - 1) << format.fraction_bits) +
           (uint64_t)ldexp(size, format.fraction_bits - exponent);
}

static double float_value(clatch_dtype dtype, const uint8_t *element)
{
    const struct float_format format = float_format(dtype);
    uint32_t bits = 0;
    memcpy(&bits, element, format.bits / 8);
    const int unit = 1 << format.fraction_bits, top = 2 * format.bias + 1;
    const int fraction = (int)(bits % unit), field = (int)(bits / unit) & top;
    const double sign = bits >> (format.bits - 1) ? -1 : 1;
    if (field == top)
        return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(field ? unit + fraction : fraction,
                        (field ? field : 1) - format.bias - format.fraction_bits);
}

void format_encode(clatch_dtype dtype, double value, uint8_t *element)
{
    const uint64_t bits =
        format_is_float(dtype) ? float_bits(dtype, value) : (uint64_t)(int64_t)value;
    memcpy(element, &bits, clatch_dtype_block_bytes(dtype));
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
    if (clatch_dtype_block_length(dtype) > 1)
        return quantised_value(dtype, block, index);
    int64_t whole = 0;
    memcpy(&whole, block, clatch_dtype_block_bytes(dtype));
    return dtype == CLATCH_I32 ? (int32_t)whole : (double)whole;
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
    };
    for (size_t i = 0; i < clatch_dtype_block_bytes(dtype); i++)
        block[i] = (uint8_t)random_bits(random);
    random_unit(random, largest_levels[dtype], block + (dtype == CLATCH_Q6_K ? 208 : 0));
    if (dtype == CLATCH_Q4_K || dtype == CLATCH_Q5_K)
        random_unit(random, 2 * 63, block + 2);
}
