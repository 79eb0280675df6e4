/* Which type an elementwise op works in, and which it gives. */
#pragma once

#include "base/dtype.h"

#include <clatch/elementwise.h>

enum {
    MAX_ARITY = 3
};

/* A result may be cast to its own class or a higher one. */
enum value_class {
    BOOL_CLASS,
    INTEGER_CLASS,
    FLOAT_CLASS,
    COMPLEX_CLASS,
};

static inline enum value_class value_class(clatch_dtype dtype)
{
    if (dtype_is_float(dtype) || dtype == CLATCH_F64)
        return FLOAT_CLASS;
    if (dtype_is_complex(dtype))
        return COMPLEX_CLASS;
    return dtype == CLATCH_BOOL ? BOOL_CLASS : INTEGER_CLASS;
}

/* The type in which a map carries values of `dtype`. */
static inline clatch_dtype carried_type(clatch_dtype dtype)
{
    return dtype_is_float(dtype) ? CLATCH_F32 : dtype;
}

/* The type of floating-point arithmetic on two types. */
static inline clatch_dtype float_arithmetic(clatch_dtype a, clatch_dtype b)
{
    return a == CLATCH_F64 || b == CLATCH_F64 ? CLATCH_F64 : CLATCH_F32;
}

struct op_traits {
    const char *name;
    int arity;
    clatch_op_kind kind;
};

/* All zeros for a number that is no op. */
const struct op_traits *op_traits(clatch_op op);

/* Whether floats in give a float out. */
static inline bool op_gives_floats(const struct op_traits *traits)
{
    return traits->kind == CLATCH_KIND_ANY || traits->kind == CLATCH_KIND_NUMBER ||
           traits->kind == CLATCH_KIND_REAL;
}

static inline bool op_is_activation(clatch_op op)
{
    return op_traits(op)->arity == 1 && op_gives_floats(op_traits(op));
}

/* `op_type` is what an op casts its inputs to. */
static inline clatch_dtype op_result_type(clatch_op op, clatch_dtype op_type)
{
    if (op_traits(op)->kind == CLATCH_KIND_TEST)
        return CLATCH_BOOL;
    return op == CLATCH_OP_ABS ? dtype_of_parts(op_type) : op_type;
}

/* The inputs are valid and as many as the op takes. With no tensor beside them, scalars lean to the
 * type `alone`, unless that is 0. */
clatch_status find_op_type(clatch_op op, const clatch_input *inputs, clatch_dtype alone,
                           clatch_dtype *op_type);
