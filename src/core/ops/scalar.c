#include "core/ops/scalar.h"

#include "base/half.h"
#include "core/api/edge.h"
#include "core/ops/promotion.h"

#include <inttypes.h>
#include <math.h>

/* Rounds to the neighbour with an odd last bit, so that a second rounding to 16 bits gives what
 * one rounding of `value` would. */
static float round_to_odd(double value)
{
    const float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    return f32_from_bits((f32_bits(nearest) - (fabsf(nearest) > fabs(value))) | 1);
}

static float round_to(clatch_dtype dtype, double value)
{
    if (dtype == CLATCH_F16)
        return f16_to_f32(f32_to_f16(round_to_odd(value)));
    return dtype == CLATCH_BF16 ? bf16_to_f32(f32_to_bf16(round_to_odd(value))) : (float)value;
}

static uint64_t all_bits(clatch_dtype dtype)
{
    return UINT64_MAX >> (64 - 8 * dtype_traits(dtype)->block_bytes);
}

static bool holds(clatch_dtype dtype, bool is_negative, uint64_t bits)
{
    if (dtype_is_signed_integer(dtype))
        return (is_negative ? ~bits : bits) <= all_bits(dtype) / 2;
    return !is_negative && bits <= (dtype == CLATCH_BOOL ? 1 : all_bits(dtype));
}

static double as_double(const clatch_input *scalar)
{
    if (scalar->type == CLATCH_BOOL)
        return scalar->value.i64 != 0;
    if (scalar->type == CLATCH_F64)
        return scalar->value.f64;
    return scalar->type == CLATCH_U64 ? (double)scalar->value.u64 : (double)scalar->value.i64;
}

clatch_status scalar_to_constant(const clatch_input *scalar, const char *name, clatch_dtype dtype,
                                 clatch_map_constant *constant)
{
    const uint64_t bits = scalar->value.u64;
    const bool is_negative = scalar->type == CLATCH_I64 && scalar->value.i64 < 0;
    constant->integer = 0;
    if (dtype == CLATCH_F64)
        constant->f64 = as_double(scalar);
    else if (dtype_is_float(dtype))
        constant->f32 = round_to(dtype, as_double(scalar));
    else if (dtype == CLATCH_BOOL || scalar->type == CLATCH_BOOL)
        constant->integer = as_double(scalar) != 0;
    else if (holds(dtype, is_negative, bits))
        constant->integer = bits;
    else
        return REFUSE("%s is %s%" PRIu64 ", which is outside the range of %s", name,
                      is_negative ? "-" : "", is_negative ? 0 - bits : bits,
                      clatch_dtype_name(dtype));
    return CLATCH_OK;
}

static bool whole_number_bits(double value, clatch_dtype dtype, uint64_t *bits)
{
    if (!(value >= -0x1p63 && value < 0x1p64 && value == floor(value)))
        return false;
    const uint64_t extended = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    *bits = extended & all_bits(dtype);
    return holds(dtype, value < 0, extended);
}

clatch_status scalar_to_element(double value, clatch_dtype dtype, uint64_t *bits)
{
    dtype = dtype_of_parts(dtype);
    if (dtype == CLATCH_F64)
        memcpy(bits, &value, sizeof value);
    else if (dtype == CLATCH_F32)
        *bits = f32_bits((float)value);
    else if (dtype == CLATCH_F16)
        *bits = f32_to_f16(round_to_odd(value));
    else if (dtype == CLATCH_BF16)
        *bits = f32_to_bf16(round_to_odd(value));
    else if (!whole_number_bits(value, dtype, bits))
        return REFUSE("value is %.17g, which is not a whole number in the range of %s", value,
                      clatch_dtype_name(dtype));
    return CLATCH_OK;
}
