/* The op list's formulas, as loops on each type. They take whole groups, so they have no scalar
 * tails to compile. */
#pragma once

#include "base/formulas.h"
#include "cpu/loops/angles.h"
#include "cpu/loops/casts.h"
#include "cpu/loops/generic_math.h"

/* The next value of a 16-bit float, from the bits of `a`. */
static inline uint16_t next_half(uint16_t bits, float a, float b)
{
    if (a == 0)
        return b > 0 ? 1 : 0x8001;
    return (a < b) == (a > 0) ? bits + 1 : bits - 1;
}

static float next_after(clatch_dtype dtype, float a, float b)
{
    if (dtype == CLATCH_F32 || isunordered(a, b) || a == b)
        return nextafterf(a, b);
    return dtype == CLATCH_F16 ? f16_to_f32(next_half(f32_to_f16(a), a, b))
                               : bf16_to_f32(next_half(f32_to_bf16(a), a, b));
}

#define K(literal) ((T)(literal))
#define rsqrt(a) (1 / sqrt(a))
#define NEXT_AFTER(a, b) \
    (dtype == CLATCH_F64 ? nextafter(a, b) : next_after(dtype, (float)(a), (float)(b)))

/* A bool is read from any byte, and written as 0 or 1. */
#define AS_HELD(value) (is_bool ? (Held)((value) != 0) : (Held)(value))

/* clang-format off */
#define OP_ON_ELEMENT(is_test, formula)                                                  \
    do {                                                                                 \
        const T a = AS_HELD(first[i]), b = AS_HELD(second[i]), c = AS_HELD(third[i]);    \
        (void)a, (void)b, (void)c;                                                       \
        if (is_test)                                                                     \
            ((uint8_t *)out)[i] = (uint8_t)(formula);                                    \
        else                                                                             \
            ((Held *)out)[i] = AS_HELD((T)(formula));                                    \
    } while (0)

#define SHORT_LOOP(is_test, formula)                                                     \
    SIMD                                                                                 \
    for (int64_t i = 0; i < groups * GROUP; i++)                                         \
        OP_ON_ELEMENT(is_test, formula)

/* A long formula leaves the processor no room to run ahead to the next loads by itself. */
#define LONG_LOOP(arity, formula)                                                        \
    for (int64_t start = 0; start < groups * GROUP; start += GROUP) {                    \
        FETCH_GROUP(first + start);                                                      \
        if ((arity) > 1)                                                                 \
            FETCH_GROUP(second + start);                                                 \
        FETCH_GROUP((Held *)out + start);                                                \
        SIMD_INTERLEAVED                                                                 \
        for (int64_t i = start; i < start + GROUP; i++)                                  \
            OP_ON_ELEMENT(false, formula);                                               \
    }

#define FLOAT_CASE(enumerator, number, name, arity, kind, formula, integer_formula)      \
    case enumerator:                                                                     \
        if (CLATCH_KIND_##kind == CLATCH_KIND_REAL || (enumerator) == CLATCH_OP_POW) {   \
            LONG_LOOP(arity, formula)                                                    \
        } else if (CLATCH_KIND_##kind < CLATCH_KIND_BITS) {                              \
            SHORT_LOOP(CLATCH_KIND_##kind == CLATCH_KIND_TEST, formula);                 \
        }                                                                                \
        break;
#define INTEGER_CASE(enumerator, number, name, arity, kind, formula, integer_formula)    \
    case enumerator:                                                                     \
        if (CLATCH_KIND_##kind != CLATCH_KIND_REAL) {                                    \
            SHORT_LOOP(CLATCH_KIND_##kind == CLATCH_KIND_TEST, integer_formula);         \
        }                                                                                \
        break;

#define DEFINE_FORMULAS(function, HeldType, Type, Unsigned, CASE)                                \
    static void function(clatch_op op, clatch_dtype dtype, void *out, const void *const *inputs, \
                         int64_t groups)                                                         \
    {                                                                                            \
        typedef __typeof__(_Generic((HeldType)0, bool: (uint8_t)0, default: (HeldType)0)) Held;  \
        typedef Type T;                                                                          \
        typedef Unsigned U;                                                                      \
        const bool is_bool = _Generic((HeldType)0, bool: true, default: false);                  \
        const Held *first = inputs[0], *second = inputs[1], *third = inputs[2];                  \
        (void)dtype, (void)(U)0;                                                                 \
        switch (op) {                                                                            \
        case CLATCH_OP_NONE:                                                                     \
            SHORT_LOOP(false, a);                                                                \
            break;                                                                               \
        CLATCH_OP_LIST(CASE)                                                                     \
        }                                                                                        \
    }
/* clang-format on */

/* NOLINTBEGIN: the formulas are written for all types at once. */
DEFINE_FORMULAS(formulas_f32, float, float, uint32_t, FLOAT_CASE)
DEFINE_FORMULAS(formulas_f64, double, double, uint64_t, FLOAT_CASE)
DEFINE_FORMULAS(formulas_bool, bool, uint32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_i8, int8_t, int32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_u8, uint8_t, uint32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_i16, int16_t, int32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_u16, uint16_t, uint32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_i32, int32_t, int32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_u32, uint32_t, uint32_t, uint32_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_i64, int64_t, int64_t, uint64_t, INTEGER_CASE)
DEFINE_FORMULAS(formulas_u64, uint64_t, uint64_t, uint64_t, INTEGER_CASE)
/* NOLINTEND */

INLINE bool takes_angle(clatch_op op)
{
    return op == CLATCH_OP_SIN || op == CLATCH_OP_COS || op == CLATCH_OP_TAN;
}

INLINE bool has_hard_elements(clatch_op op)
{
    return takes_angle(op) || op == CLATCH_OP_REMAINDER || op == CLATCH_OP_FLOOR_DIVIDE;
}

/* Marks the elements of a group that the f32 functions cannot do, and returns whether any is. */
static bool mark_hard(clatch_op op, const float *a, const float *b, int32_t *hard)
{
    int32_t any = 0;
    if (takes_angle(op))
#pragma omp simd reduction(| : any)
        for (int i = 0; i < GROUP; i++)
            any |= hard[i] = !is_small_angle(a[i]);
    else
#pragma omp simd reduction(| : any)
        for (int i = 0; i < GROUP; i++)
            any |= hard[i] = !has_small_quotient(a[i], b[i]);
    return any;
}

/* Hard elements are done in f64. The rest keep the bits that they have among easy neighbours. */
static void mixed_group(clatch_op op, float *out, const float *a, const float *b,
                        const int32_t *hard)
{
    double wide[2][GROUP];
    cast(CLATCH_F64, wide[0], CLATCH_F32, a, GROUP);
    cast(CLATCH_F64, wide[1], CLATCH_F32, b, GROUP);
    formulas_f64(op, CLATCH_F64, wide[0], (const void *[]){wide[0], wide[1], wide[1]}, 1);
    formulas_f32(op, CLATCH_F32, out, (const void *[]){a, b, b}, 1);
    for (int i = 0; i < GROUP; i++)
        out[i] = hard[i] ? (float)wide[0][i] : out[i];
}

static void guarded_f32(clatch_op op, clatch_dtype dtype, void *out, const void *const *inputs,
                        int64_t groups)
{
    if (!has_hard_elements(op)) {
        formulas_f32(op, dtype, out, inputs, groups);
        return;
    }
    int32_t hard[GROUP];
    for (int64_t first = 0; first < groups * GROUP; first += GROUP) {
        const float *a = (const float *)inputs[0] + first, *b = (const float *)inputs[1] + first;
        if (mark_hard(op, a, b, hard))
            mixed_group(op, (float *)out + first, a, b, hard);
        else
            formulas_f32(op, dtype, (float *)out + first, (const void *[]){a, b, b}, 1);
    }
}

static void apply(clatch_op op, clatch_dtype dtype, void *out, const void *const *inputs,
                  int64_t count)
{
    static void (*const by_type[])(clatch_op, clatch_dtype, void *, const void *const *,
                                   int64_t) = {
        [CLATCH_F32] = guarded_f32,  [CLATCH_F64] = formulas_f64, [CLATCH_BOOL] = formulas_bool,
        [CLATCH_I8] = formulas_i8,   [CLATCH_U8] = formulas_u8,   [CLATCH_I16] = formulas_i16,
        [CLATCH_U16] = formulas_u16, [CLATCH_I32] = formulas_i32, [CLATCH_U32] = formulas_u32,
        [CLATCH_I64] = formulas_i64, [CLATCH_U64] = formulas_u64,
    };
    const clatch_dtype held = held_as(dtype);
    const int64_t rest = count % GROUP, whole = count - rest;
    by_type[held](op, dtype, out, inputs, whole / GROUP);
    if (rest == 0)
        return;

    const int64_t size = dtype_bytes(held, 1), out_size = op_is_test(op) ? 1 : size;
    _Alignas(vector) uint64_t padded[3][GROUP], results[GROUP];
    for (int input = 0; input < 3; input++) {
        memset(padded[input], 0, GROUP * size);
        memcpy(padded[input], (const char *)inputs[input] + whole * size, rest * size);
    }
    by_type[held](op, dtype, results, (const void *[]){padded[0], padded[1], padded[2]}, 1);
    memcpy((char *)out + whole * out_size, results, rest * out_size);
}
