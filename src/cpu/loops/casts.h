/* Casts. A source first widens, exactly, to its carrier, and each carrier reaches every type. */
#pragma once

#include "cpu/loops/halves.h"

/* After the definition of SIMD. */
#include "backend/formats.h"

enum {
    /* A whole number of any type's blocks. */
    CAST_STRETCH = 256
};

/* Sets `count` elements of `out` from an expression of `v`, the element of `x`. */
/* clang-format off */
#define CONVERT(To, From, value)                      \
    do {                                              \
        SIMD                                          \
        for (int64_t i = 0; i < count; i++) {         \
            const From v = ((const From *)x)[i];      \
            ((To *)out)[i] = (To)(value);             \
        }                                             \
    } while (0)
/* clang-format on */

/* A float that `most` rounds up to is already too large. */
#define SATURATE(To, From, least, most)    \
    CONVERT(To, From,                      \
            v >= (From)(most)    ? (most)  \
            : v <= (From)(least) ? (least) \
            : isnan(v)           ? 0       \
                                 : (To)v)

#define WRAP(To, From, least, most) CONVERT(To, From, v)

#define FROM_CARRIER(From, TO_INTEGER)                   \
    switch (to) {                                        \
    case CLATCH_BOOL:                                    \
        CONVERT(uint8_t, From, v != 0);                  \
        break;                                           \
    case CLATCH_I8:                                      \
        TO_INTEGER(int8_t, From, INT8_MIN, INT8_MAX);    \
        break;                                           \
    case CLATCH_I16:                                     \
        TO_INTEGER(int16_t, From, INT16_MIN, INT16_MAX); \
        break;                                           \
    case CLATCH_I32:                                     \
        TO_INTEGER(int32_t, From, INT32_MIN, INT32_MAX); \
        break;                                           \
    case CLATCH_I64:                                     \
        TO_INTEGER(int64_t, From, INT64_MIN, INT64_MAX); \
        break;                                           \
    case CLATCH_U8:                                      \
        TO_INTEGER(uint8_t, From, 0, UINT8_MAX);         \
        break;                                           \
    case CLATCH_U16:                                     \
        TO_INTEGER(uint16_t, From, 0, UINT16_MAX);       \
        break;                                           \
    case CLATCH_U32:                                     \
        TO_INTEGER(uint32_t, From, 0, UINT32_MAX);       \
        break;                                           \
    case CLATCH_U64:                                     \
        TO_INTEGER(uint64_t, From, 0, UINT64_MAX);       \
        break;                                           \
    case CLATCH_F32:                                     \
        CONVERT(float, From, v);                         \
        break;                                           \
    default:                                             \
        CONVERT(double, From, v);                        \
    }

/* To any type but the 16-bit floats. */
static void from_carrier(clatch_dtype to, void *out, clatch_dtype from, const void *x,
                         int64_t count)
{
    if (from == CLATCH_F32) {
        FROM_CARRIER(float, SATURATE)
    } else if (from == CLATCH_F64) {
        FROM_CARRIER(double, SATURATE)
    } else if (from == CLATCH_I32) {
        FROM_CARRIER(int32_t, WRAP)
    } else if (from == CLATCH_U32) {
        FROM_CARRIER(uint32_t, WRAP)
    } else if (from == CLATCH_I64) {
        FROM_CARRIER(int64_t, WRAP)
    } else {
        FROM_CARRIER(uint64_t, WRAP)
    }
}

/* Each decoder is compiled for its own row of the table. */
#define WIDEN_FORMAT(type, name, length, bytes, decoder, ...)                             \
    if (dtype == (type)) {                                                                \
        static const struct weight_format row = {name, length, bytes, NULL, __VA_ARGS__}; \
        for (int64_t i = 0; i < count; i += (length), x += (bytes))                       \
            decoder(&row, out + i, x);                                                    \
    }

static void widen_blocks(clatch_dtype dtype, float *restrict out, const uint8_t *restrict x,
                         int64_t count)
{
    WEIGHT_FORMATS(WIDEN_FORMAT)
}

static void to_carrier(void *out, clatch_dtype from, const void *x, int64_t count)
{
    if (from == CLATCH_F16)
        widen_f16(out, x, count);
    else if (from == CLATCH_BF16)
        widen_bf16(out, x, count);
    else if (from == CLATCH_BOOL)
        CONVERT(uint32_t, uint8_t, v != 0);
    else if (from == CLATCH_U8)
        CONVERT(uint32_t, uint8_t, v);
    else if (from == CLATCH_U16)
        CONVERT(uint32_t, uint16_t, v);
    else if (from == CLATCH_I8)
        CONVERT(int32_t, int8_t, v);
    else if (from == CLATCH_I16)
        CONVERT(int32_t, int16_t, v);
    else
        widen_blocks(from, out, x, count);
}

/* Cuts toward zero, and sets the last bit if anything was lost. Rounding the result to fewer bits
 * is then the same as rounding the value once. */
INLINE float round_to_odd(double value)
{
    const float nearest = (float)value;
    const uint32_t cut = f32_bits(nearest) - (fabs((double)nearest) > fabs(value));
    return f32_from_bits(cut | (nearest != value));
}

/* The same for an integer of either sign, down to the 53 bits of an f64. */
INLINE uint64_t round_integer_to_odd(uint64_t bits)
{
    const uint64_t lost = 0x7ff;
    return (bits | ((bits & lost) + lost)) & ~lost;
}

static void to_odd_f32(float *out, clatch_dtype from, const void *x, int64_t count)
{
    const int64_t exact = INT64_C(1) << 53;
    if (from == CLATCH_F64)
        CONVERT(float, double, round_to_odd(v));
    else if (from == CLATCH_I32)
        CONVERT(float, int32_t, round_to_odd(v));
    else if (from == CLATCH_U32)
        CONVERT(float, uint32_t, round_to_odd(v));
    else if (from == CLATCH_I64)
        CONVERT(
            float, int64_t,
            round_to_odd((double)(v < exact && v > -exact ? v : (int64_t)round_integer_to_odd(v))));
    else
        CONVERT(float, uint64_t,
                round_to_odd((double)(v < (uint64_t)exact ? v : round_integer_to_odd(v))));
}

static void cast(clatch_dtype to, void *out, clatch_dtype from, const void *x, int64_t count);

/* Through f32 from a carrier, and otherwise through the source's carrier. */
static void cast_in_two(clatch_dtype to, char *out, clatch_dtype from, const char *x, int64_t count)
{
    const bool widens = carrier_of(from) != from;
    const int64_t out_step = dtype_bytes(to, CAST_STRETCH), step = dtype_bytes(from, CAST_STRETCH);
    _Alignas(vector) float between[CAST_STRETCH];
    for (int64_t done = 0; done < count; done += CAST_STRETCH, out += out_step, x += step) {
        const int64_t length = min_i64(CAST_STRETCH, count - done);
        if (widens)
            to_carrier(between, from, x, length);
        else
            to_odd_f32(between, from, x, length);
        cast(to, out, widens ? carrier_of(from) : CLATCH_F32, between, length);
    }
}

static void cast(clatch_dtype to, void *out, clatch_dtype from, const void *x, int64_t count)
{
    if (to == from) {
        if (out != x)
            memcpy(out, x, dtype_bytes(to, count));
    } else if (to == carrier_of(from)) {
        to_carrier(out, from, x, count);
    } else if (from == CLATCH_F32 && to == CLATCH_F16) {
        narrow_f16(out, x, count);
    } else if (from == CLATCH_F32 && to == CLATCH_BF16) {
        narrow_bf16(out, x, count);
    } else if (from == CLATCH_F32 && dtype_is_quantised(to)) {
        encode_weights(to, out, x, count);
    } else if (from == carrier_of(from) && to != CLATCH_F16 && to != CLATCH_BF16) {
        from_carrier(to, out, from, x, count);
    } else {
        cast_in_two(to, out, from, x, count);
    }
}
