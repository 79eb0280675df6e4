#include "support/formats.h"

#include "backend/grids.h"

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
    return format_class_of(dtype) == FORMAT_QUANTISED ? 0 : formats[dtype].bits;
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
    const int bytes = block[byte + bit / 8] + 256 * block[byte + (bit + width - 1) / 8];
    return bytes >> bit % 8 & ((1 << width) - 1);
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

static const int iq4_values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                   1,    13,   25,  38,  53,  69,  89,  113};

/* A float of a sign, an exponent and a fraction, with no infinity. */
static double small_float(int bits, int exponent_bits, int fraction_bits)
{
    const int unit = 1 << fraction_bits, bias = (1 << (exponent_bits - 1)) - 1;
    const int exponent = bits / unit % (1 << exponent_bits), fraction = bits % unit;
    const double size = (exponent ? unit + fraction : fraction) *
                        power_of_two((exponent ? exponent : 1) - bias - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

/* The formats with 4-bit floats have one zero. */
static double e2m1(int bits)
{
    return bits == 8 ? 0 : small_float(bits, 2, 1);
}

/* Only the lists of points are the library's. These give the rank of a weight's size. */
static int rank_of_8(const struct grid *grid, int point, int i)
{
    return grid->points[point] >> (i % 4 * 4 + i % 8 / 4 * 2) & 3;
}

static int rank_of_4(const struct grid *grid, int point, int i)
{
    return grid->points[point] >> i % 4 * 4 & 7;
}

/* Sign i of 8, where only 7 are stored and the count of minus signs is even. */
static int sign_of_7(int bits, int i)
{
    return 1 - 2 * ((i % 8 < 7 ? bits >> i % 8 : __builtin_popcount(bits)) & 1);
}

static double grid_value(clatch_dtype dtype, const uint8_t *block, int i)
{
    static const double iq2[] = {1, 25.0 / 8, 43.0 / 8}, iq3[] = {1, 3, 5, 7, 9, 11, 13, 15.5};
    const int piece = i / 8, part = i / 32, in_part = piece % 4;
    switch (dtype) {
    case CLATCH_IQ2_XXS:
        return (2 * field(block, 9 + 8 * part, 4, 4) + 1) *
               iq2[rank_of_8(&iq2_xxs_grid, block[2 + 8 * part + in_part], i)] *
               sign_of_7(field(block, 6 + 8 * part, 7 * in_part, 7), i);
    case CLATCH_IQ2_XS:
        return (2 * field(block, 66, i / 16 * 4, 4) + 1) *
               iq2[rank_of_8(&iq2_xs_grid, field(block, 2 + 2 * piece, 0, 9), i)] *
               sign_of_7(field(block, 2 + 2 * piece, 9, 7), i);
    case CLATCH_IQ2_S:
        return (2 * field(block, 74, i / 16 * 4, 4) + 1) * (1 - 2 * field(block, 34, i, 1)) *
               iq2[rank_of_8(&iq2_s_grid, block[2 + piece] + 256 * field(block, 66, 2 * piece, 2),
                             i)];
    case CLATCH_IQ3_XXS:
        return (2 * field(block, 69 + 4 * part, 4, 4) + 1) *
               iq3[rank_of_4(&iq3_xxs_grid, block[2 + i / 4], i)] *
               sign_of_7(field(block, 66 + 4 * part, 7 * in_part, 7), i);
    case CLATCH_IQ3_S:
        return (2 * field(block, 106, 4 * part, 4) + 1) * (1 - 2 * field(block, 74, i, 1)) *
               (2 * rank_of_4(&iq3_s_grid, block[2 + i / 4] + 256 * field(block, 66, i / 4, 1), i) +
                1);
    case CLATCH_IQ1_S:
        return (2 * field(block, 34 + 2 * part, 12, 3) + 1) *
               (rank_of_8(&iq1_s_grid,
                          block[2 + piece] + 256 * field(block, 34 + 2 * part, 3 * in_part, 3), i) -
                (field(block, 34 + 2 * part, 15, 1) ? 1.125 : 0.875));
    default:
        return (2 * field(block, 48 + i / 64 * 2, i % 64 / 16 * 3, 3) + 1) *
               (rank_of_8(&iq1_s_grid, block[piece] + 256 * field(block, 32, 4 * piece, 3), i) -
                (field(block, 32, 4 * piece + 3, 1) ? 1.125 : 0.875));
    }
}

/* Digit `place` after the point, in base 3, of a byte that is a fraction of 256. */
static int ternary_digit(int byte, int place)
{
    return (int)(byte * pow(3, place + 1) / 256) % 3;
}

/* Where a block's f16 scale is, and the most that an element is of it. With minimums, another f16
 * follows, of which they are at most that many times. */
static const struct {
    int offset;
    double largest_level, largest_minimum;
} units[] = {
    [CLATCH_Q4_0] = {0, 8},
    [CLATCH_Q4_1] = {0, 2 * 15, 2},
    [CLATCH_Q5_0] = {0, 16},
    [CLATCH_Q5_1] = {0, 2 * 31, 2},
    [CLATCH_Q8_0] = {0, 128},
    [CLATCH_Q2_K] = {80, 3 * 15, 2 * 15},
    [CLATCH_Q3_K] = {108, 4 * 32},
    [CLATCH_Q4_K] = {0, 15 * 63, 2 * 63},
    [CLATCH_Q5_K] = {0, 31 * 63, 2 * 63},
    [CLATCH_Q6_K] = {208, 32 * 128},
    [CLATCH_IQ4_NL] = {0, 127},
    [CLATCH_IQ4_XS] = {0, 127 * 32},
    [CLATCH_IQ2_XXS] = {0, 31 * 6},
    [CLATCH_IQ2_XS] = {0, 31 * 6},
    [CLATCH_IQ2_S] = {0, 31 * 6},
    [CLATCH_IQ3_XXS] = {0, 31 * 16},
    [CLATCH_IQ3_S] = {0, 31 * 15},
    [CLATCH_IQ1_S] = {0, 17},
    [CLATCH_Q1_0] = {0, 1},
    [CLATCH_Q2_0] = {0, 2},
    [CLATCH_TQ1_0] = {52, 1},
    [CLATCH_TQ2_0] = {64, 2},
    [CLATCH_Q8_W] = {0},
};

static double quantised_value(clatch_dtype dtype, const uint8_t *block, int i)
{
    const double unit = float_value(CLATCH_F16, block + units[dtype].offset);
    /* In the formats that have 2-bit fields, four stretches of 32 weights share 32 bytes. */
    const int pair_byte = i / 128 * 32 + i % 32, pair_bit = i % 128 / 32 * 2;
    switch (dtype) {
    case CLATCH_Q4_0:
        return unit * (field(block, 2 + i % 16, i / 16 * 4, 4) - 8);
    case CLATCH_Q4_1:
        return unit * field(block, 4 + i % 16, i / 16 * 4, 4) + float_value(CLATCH_F16, block + 2);
    case CLATCH_Q5_0:
        return unit * (field(block, 6 + i % 16, i / 16 * 4, 4) + 16 * field(block, 2, i, 1) - 16);
    case CLATCH_Q5_1:
        return unit * (field(block, 8 + i % 16, i / 16 * 4, 4) + 16 * field(block, 4, i, 1)) +
               float_value(CLATCH_F16, block + 2);
    case CLATCH_Q8_0:
        return unit * signed_byte(block, 2 + i);
    case CLATCH_Q1_0:
        return field(block, 2, i, 1) ? unit : -unit;
    case CLATCH_Q2_0:
        return unit * (field(block, 2, 2 * i, 2) - 1);
    case CLATCH_TQ1_0:
        return unit * ((i < 160   ? ternary_digit(block[i % 32], i / 32)
                        : i < 240 ? ternary_digit(block[32 + i % 16], (i - 160) / 16)
                                  : ternary_digit(block[48 + i % 4], (i - 240) / 4)) -
                       1);
    case CLATCH_TQ2_0:
        return unit * (field(block, pair_byte, pair_bit, 2) - 1);
    case CLATCH_Q2_K:
        return unit * field(block, i / 16, 0, 4) * field(block, 16 + pair_byte, pair_bit, 2) -
               float_value(CLATCH_F16, block + 82) * field(block, i / 16, 4, 4);
    case CLATCH_Q3_K:
        return unit *
               (field(block, 96 + i / 16 % 8, i / 128 * 4, 4) +
                16 * field(block, 104 + i / 16 % 4, i / 64 * 2, 2) - 32) *
               (field(block, 32 + pair_byte, pair_bit, 2) + 4 * field(block, i % 32, i / 32, 1) -
                4);
    case CLATCH_Q4_K:
        return grouped_value(block, i, field(block, 16 + i / 64 * 32 + i % 32, i % 64 / 32 * 4, 4));
    case CLATCH_Q5_K:
        return grouped_value(block, i,
                             field(block, 48 + i / 64 * 32 + i % 32, i % 64 / 32 * 4, 4) +
                                 16 * field(block, 16 + i % 32, i / 32, 1));
    case CLATCH_Q6_K:
        return unit * signed_byte(block, 192 + i / 16) *
               (field(block, i / 128 * 64 + i % 64, i % 128 / 64 * 4, 4) +
                16 * field(block, 128 + pair_byte, pair_bit, 2) - 32);
    case CLATCH_IQ4_NL:
        return unit * iq4_values[field(block, 2 + i % 16, i / 16 * 4, 4)];
    case CLATCH_IQ4_XS:
        return unit * (field(block, 4, i / 32 * 4, 4) + 16 * field(block, 2, i / 32 * 2, 2) - 32) *
               iq4_values[field(block, 8 + i / 32 * 16 + i % 16, i % 32 / 16 * 4, 4)];
    case CLATCH_MXFP4:
        return power_of_two(block[0] - 127) * e2m1(field(block, 1 + i % 16, i / 16 * 4, 4));
    case CLATCH_NVFP4:
        return (block[i / 16] == 127 ? 0 : small_float(block[i / 16] % 128, 4, 3)) *
               e2m1(field(block, 4 + i / 16 * 8 + i % 8, i % 16 / 8 * 4, 4));
    case CLATCH_F8_E4M3:
        return block[i] % 128 == 127 ? NAN : small_float(block[i], 4, 3);
    case CLATCH_Q4_W:
    case CLATCH_Q8_W:
        return float_value(CLATCH_F32, block) *
                   (dtype == CLATCH_Q8_W ? block[8 + i] : field(block, 8 + i % 16, i / 16 * 4, 4)) -
               float_value(CLATCH_F32, block + 4);
    case CLATCH_IQ1_M: {
        const uint8_t bytes[] = {block[49] / 16 + (block[51] & 0xf0),
                                 block[53] / 16 + (block[55] & 0xf0)};
        return float_value(CLATCH_F16, bytes) * grid_value(dtype, block, i);
    }
    default:
        return unit * grid_value(dtype, block, i);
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
    for (size_t i = 0; i < clatch_dtype_block_bytes(dtype); i++)
        block[i] = (uint8_t)random_bits(random);
    if (units[dtype].largest_level)
        random_unit(random, units[dtype].largest_level, block + units[dtype].offset);
    if (units[dtype].largest_minimum)
        random_unit(random, units[dtype].largest_minimum, block + units[dtype].offset + 2);
    if (dtype == CLATCH_Q4_W || dtype == CLATCH_Q8_W) {
        /* On this grid they have more digits than f16, and every weight is exact in f32. */
        const double step = 0x1p-23, levels = dtype == CLATCH_Q4_W ? 15 : 255;
        format_encode(CLATCH_F32, floor(random_between(random, 0.5, 1) / levels / step) * step,
                      block);
        format_encode(CLATCH_F32, floor(random_between(random, 0, 1) / step) * step, block + 4);
    }
    if (dtype == CLATCH_MXFP4)
        block[0] = 122 + block[0] % 3;
    for (int i = 0; dtype == CLATCH_NVFP4 && i < 4; i++)
        block[i] %= 35;
    for (int i = 0; dtype == CLATCH_F8_E4M3 && i < 8; i++)
        block[i] = (block[i] & 128) + block[i] % 128 % 57;
    /* The top nibbles of these two bytes are the top byte of the unit. */
    if (dtype == CLATCH_IQ1_M) {
        block[53] = (block[53] & 0x3f) | 0x80;
        block[55] = (block[55] & 0x8f) | 0x20;
    }
}

/* The nearest finite e4m3, or of two the one with even bits. */
static double nearest_e4m3(double value)
{
    const double size = fmin(fabs(value), 448);
    int best = 0;
    for (int bits = 1; bits < 127; bits++) {
        const double gain =
            fabs(small_float(best, 4, 3) - size) - fabs(small_float(bits, 4, 3) - size);
        best = gain > 0 || (gain == 0 && bits % 2 == 0) ? bits : best;
    }
    return isnan(value) ? value : copysign(small_float(best, 4, 3), value);
}

static double nearest_level(clatch_dtype dtype, double steps, int lowest, int highest)
{
    if (dtype != CLATCH_IQ4_NL)
        return fmin(fmax(round(steps), lowest), highest);
    double best = iq4_values[0];
    for (int i = 1; i < 16; i++)
        best = fabs(iq4_values[i] - steps) < fabs(best - steps) ? iq4_values[i] : best;
    return best;
}

struct bounded format_quantise(clatch_dtype dtype, const struct bounded *block, int index)
{
    if (dtype == CLATCH_F8_E4M3)
        return bounded_exact(nearest_e4m3(block[index].value));
    double least = INFINITY, most = -INFINITY, peak = 0;
    for (int i = 0; i < 32; i++) {
        if (!isfinite(block[i].value))
            return bounded_exact(NAN);
        least = fmin(least, block[i].value);
        most = fmax(most, block[i].value);
        peak = fabs(block[i].value) > fabs(peak) ? block[i].value : peak;
    }
    const bool has_minimum = dtype == CLATCH_Q4_1 || dtype == CLATCH_Q5_1;
    const int lowest = has_minimum            ? 0
                       : dtype == CLATCH_Q4_0 ? -8
                       : dtype == CLATCH_Q5_0 ? -16
                                              : -127;
    const int highest = dtype == CLATCH_Q4_1   ? 15
                        : dtype == CLATCH_Q5_1 ? 31
                        : lowest == -127       ? 127
                                               : -lowest - 1;
    const double origin = has_minimum ? least : 0;
    double scale = has_minimum ? (most - least) / highest : peak / lowest;
    if (scale == 0)
        return (struct bounded){origin, format_rounding_error(CLATCH_F16, origin)};
    /* In f32, a value beside the midpoint of two levels may go to either. */
    const double steps = (block[index].value - origin) / scale,
                 doubt = 0x1p-22 * (highest - lowest);
    const double low = nearest_level(dtype, steps - doubt, lowest, highest);
    const double high = nearest_level(dtype, steps + doubt, lowest, highest);
    double products = 0, squares = 0;
    for (int i = 0; dtype == CLATCH_IQ4_NL && i < 32; i++) {
        const double value = block[i].value, level = nearest_level(dtype, value / scale, 0, 0);
        products += value * value * level * value;
        squares += value * value * level * level;
    }
    scale = dtype == CLATCH_IQ4_NL ? products / squares : scale;
    /* The scale is worked out in f32, and it and the origin are stored in f16. */
    const double scale_error = format_rounding_error(CLATCH_F16, scale) + 0x1p-18 * fabs(scale);
    return (struct bounded){origin + scale * (low + high) / 2,
                            fabs(scale) * (high - low) / 2 +
                                scale_error * fmax(1, fmax(-low, high)) +
                                (has_minimum ? format_rounding_error(CLATCH_F16, origin) : 0)};
}
