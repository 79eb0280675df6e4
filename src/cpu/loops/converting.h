/* The op list's formulas on 16-bit floats. Converting in the same loop lets loads, arithmetic and
 * stores overlap, which separate passes over a tile do not. */
#pragma once

#include "cpu/loops/elementwise.h"

#ifdef WIDEN_F16
/* The next float depends on the step's type, and tests give no floats. */
#define CAN_CONVERT(op, kind)                                                                  \
    ((kind) < CLATCH_KIND_BITS && (kind) != CLATCH_KIND_TEST && (op) != CLATCH_OP_NEXTAFTER && \
     !has_hard_elements(op))

#define IS_SHORT(op, kind) \
    (((kind) != CLATCH_KIND_REAL && (op) != CLATCH_OP_POW) || (op) == CLATCH_OP_DIVIDE)

/* clang-format off */
#define CONVERTING_LOOP(arity, formula, TYPED)                                           \
    for (int64_t start = 0; start < count; start += BUNCH) {                             \
        const struct bunch x = load_bunch(TYPED(first), start);                          \
        const struct bunch y = (arity) > 1 ? load_bunch(TYPED(second), start) : x;       \
        const struct bunch z = (arity) > 2 ? load_bunch(TYPED(third), start) : x;        \
        float lanes[4][BUNCH];                                                           \
        spread_bunch(lanes[0], x);                                                       \
        spread_bunch(lanes[1], y);                                                       \
        spread_bunch(lanes[2], z);                                                       \
        SIMD_INTERLEAVED                                                                 \
        for (int i = 0; i < BUNCH; i++) {                                                \
            const T a = lanes[0][i], b = lanes[1][i], c = lanes[2][i];                   \
            (void)a, (void)b, (void)c;                                                   \
            lanes[3][i] = (T)(formula);                                                  \
        }                                                                                \
        store_bunch(TYPED(out), start, load_bunch(f32_array(lanes[3]), 0));              \
    }

#define AS_GIVEN(given) (given)
#define AS_F16(given) ((struct array){(given).data, CLATCH_F16})
#define AS_BF16(given) ((struct array){(given).data, CLATCH_BF16})

/* Beside a short formula the tests of types count, so it has a loop without them for each type. */
#define CONVERTING_CASE(enumerator, number, name, arity, kind, formula, integer_formula) \
    case enumerator:                                                                     \
        if (!CAN_CONVERT(enumerator, CLATCH_KIND_##kind))                                \
            return false;                                                                \
        if (IS_SHORT(enumerator, CLATCH_KIND_##kind) && are_alike && out.dtype == CLATCH_F16) \
            CONVERTING_LOOP(arity, formula, AS_F16)                                      \
        else if (IS_SHORT(enumerator, CLATCH_KIND_##kind) && are_alike && out.dtype == CLATCH_BF16) \
            CONVERTING_LOOP(arity, formula, AS_BF16)                                     \
        else                                                                             \
            CONVERTING_LOOP(arity, formula, AS_GIVEN)                                    \
        return true;
/* clang-format on */

/* NOLINTBEGIN: the formulas are written for all types at once. */
static bool apply_converting(clatch_op op, struct array out, const struct array *inputs,
                             int64_t count)
{
    typedef float T;
    const clatch_dtype dtype = CLATCH_F32;
    const struct array first = inputs[0], second = inputs[1], third = inputs[2];
    const bool are_alike =
        first.dtype == out.dtype && second.dtype == out.dtype && third.dtype == out.dtype;
    switch (count % BUNCH ? CLATCH_OP_NONE : op) {
        CLATCH_OP_LIST(CONVERTING_CASE)
    default:
        return false;
    }
}
/* NOLINTEND */
#else
/* Converting f16 without instructions for it is too long to repeat for each op. */
static bool apply_converting(clatch_op op, struct array out, const struct array *inputs,
                             int64_t count)
{
    (void)op, (void)out, (void)inputs, (void)count;
    return false;
}
#endif
