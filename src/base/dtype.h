/* Facts about element types. */
#pragma once

#include <clatch/tensor.h>

#include <stdbool.h>

struct dtype_traits {
    const char *name;
    int block_length;
    int block_bytes;
};

/* By type, for code that is too hot for a call. */
extern const struct dtype_traits dtype_table[];

/* NULL for a number that is no type. */
const struct dtype_traits *dtype_traits(clatch_dtype dtype);

static inline bool dtype_is_signed_integer(clatch_dtype dtype)
{
    return dtype == CLATCH_I8 || dtype == CLATCH_I16 || dtype == CLATCH_I32 || dtype == CLATCH_I64;
}

static inline bool dtype_is_unsigned_integer(clatch_dtype dtype)
{
    return dtype == CLATCH_U8 || dtype == CLATCH_U16 || dtype == CLATCH_U32 || dtype == CLATCH_U64;
}

/* The types that are computed in f32, so not f64. */
static inline bool dtype_is_float(clatch_dtype dtype)
{
    return dtype == CLATCH_F32 || dtype == CLATCH_F16 || dtype == CLATCH_BF16;
}

static inline bool dtype_is_complex(clatch_dtype dtype)
{
    return dtype == CLATCH_C64 || dtype == CLATCH_C128;
}

/* A real type is its own. */
static inline clatch_dtype dtype_of_parts(clatch_dtype dtype)
{
    return dtype == CLATCH_C64 ? CLATCH_F32 : dtype == CLATCH_C128 ? CLATCH_F64 : dtype;
}

static inline bool dtype_is_quantised(clatch_dtype dtype)
{
    return dtype_table[dtype].block_length > 1;
}

/* The quantised types that ops can make from floats. They are those of llama.cpp's caches. */
static inline bool dtype_has_quantiser(clatch_dtype dtype)
{
    return dtype == CLATCH_Q8_0 || dtype == CLATCH_Q4_0 || dtype == CLATCH_Q4_1 ||
           dtype == CLATCH_Q5_0 || dtype == CLATCH_Q5_1 || dtype == CLATCH_IQ4_NL ||
           dtype == CLATCH_F8_E4M3;
}

/* What the address of an element or block must be a multiple of. Blocks hold 16-bit fields, unless
 * their size is odd or they are only their elements. */
static inline int dtype_alignment(clatch_dtype dtype)
{
    const struct dtype_traits *traits = &dtype_table[dtype_of_parts(dtype)];
    if (!dtype_is_quantised(dtype))
        return traits->block_bytes;
    return traits->block_bytes % 2 || traits->block_bytes == traits->block_length ? 1 : 2;
}

/* `elements` is a whole number of blocks, and may be negative. */
static inline int64_t dtype_bytes(clatch_dtype dtype, int64_t elements)
{
    const struct dtype_traits *traits = &dtype_table[dtype];
    return (dtype_is_quantised(dtype) ? elements / traits->block_length : elements) *
           traits->block_bytes;
}
