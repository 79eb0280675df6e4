#include "core/ops/promotion.h"

#include "backend/complex_ops.h"
#include "base/numbers.h"
#include "core/api/edge.h"
#include "core/tensor/tensor.h"

#define OP_TRAITS(enumerator, number, name, arity, kind, ...) \
    [enumerator] = {name, arity, CLATCH_KIND_##kind},

const struct op_traits *op_traits(clatch_op op)
{
    static const struct op_traits table[] = {CLATCH_OP_LIST(OP_TRAITS)};
    return &table[(size_t)op < COUNT_OF(table) ? op : CLATCH_OP_NONE];
}

const char *clatch_op_name(clatch_op op)
{
    return op_traits(op)->name;
}

int clatch_op_arity(clatch_op op)
{
    return op_traits(op)->arity;
}

clatch_op_kind clatch_op_get_kind(clatch_op op)
{
    return op_traits(op)->kind;
}

static int width(clatch_dtype dtype)
{
    return dtype_traits(dtype)->block_bytes;
}

/* The narrowest float that NumPy trusts with the type's values. */
static clatch_dtype as_float(clatch_dtype dtype)
{
    if (value_class(dtype) == FLOAT_CLASS)
        return dtype;
    return width(dtype) == 1 ? CLATCH_F16 : width(dtype) == 2 ? CLATCH_F32 : CLATCH_F64;
}

static clatch_dtype as_signed(clatch_dtype dtype)
{
    if (dtype_is_signed_integer(dtype))
        return dtype;
    static const clatch_dtype by_width[] = {
        [1] = CLATCH_I16, [2] = CLATCH_I32, [4] = CLATCH_I64, [8] = CLATCH_F64};
    return by_width[width(dtype)];
}

static clatch_dtype wider(clatch_dtype a, clatch_dtype b)
{
    return width(a) > width(b) || a == CLATCH_F64 ? a : b;
}

static clatch_dtype promote_reals(clatch_dtype a, clatch_dtype b)
{
    if (a == b || b == CLATCH_BOOL)
        return a;
    if (a == CLATCH_BOOL)
        return b;
    if (value_class(a) == FLOAT_CLASS && value_class(b) == FLOAT_CLASS)
        return float_arithmetic(a, b);
    if (value_class(a) == FLOAT_CLASS)
        return wider(as_float(b), a);
    if (value_class(b) == FLOAT_CLASS)
        return wider(as_float(a), b);
    if (dtype_is_signed_integer(a) == dtype_is_signed_integer(b))
        return wider(a, b);
    return wider(as_signed(a), as_signed(b));
}

static clatch_dtype promote(clatch_dtype a, clatch_dtype b)
{
    const clatch_dtype parts = promote_reals(dtype_of_parts(a), dtype_of_parts(b));
    if (dtype_is_complex(a) || dtype_is_complex(b))
        return parts == CLATCH_F64 ? CLATCH_C128 : CLATCH_C64;
    return parts;
}

clatch_dtype clatch_promote_types(clatch_dtype a, clatch_dtype b)
{
    if (!dtype_traits(a) || !dtype_traits(b) || dtype_is_quantised(a) || dtype_is_quantised(b))
        return (clatch_dtype)0;
    return promote(a, b);
}

/* Two tensors of 8-bit integers become f16 one by one, even if they promote to 16 bits together. */
static clatch_dtype real_type(clatch_op op, const clatch_input *inputs, clatch_dtype promoted)
{
    if (value_class(promoted) >= FLOAT_CLASS)
        return promoted;
    if (op == CLATCH_OP_DIVIDE)
        return CLATCH_F64;
    if (op_traits(op)->arity == 2 && inputs[0].tensor && inputs[1].tensor)
        return wider(as_float(inputs[0].tensor->view.dtype),
                     as_float(inputs[1].tensor->view.dtype));
    return as_float(promoted);
}

static clatch_dtype promote_inputs(const clatch_input *inputs, int count, clatch_dtype alone)
{
    clatch_dtype tensors = (clatch_dtype)0, scalars = CLATCH_BOOL;
    enum value_class highest = BOOL_CLASS;
    for (const clatch_input *input = inputs; input < inputs + count; input++) {
        if (input->tensor) {
            tensors = promote(tensors ? tensors : CLATCH_BOOL, input->tensor->view.dtype);
        } else {
            scalars = promote(scalars, input->type);
            highest = value_class(input->type) > highest ? value_class(input->type) : highest;
        }
    }
    const clatch_dtype beside = tensors ? tensors : alone;
    return beside && value_class(beside) >= highest ? beside : scalars;
}

static clatch_status refuse_type(clatch_dtype promoted, const char *wanted)
{
    return REFUSE("the inputs promote to %s, but the op takes %s", clatch_dtype_name(promoted),
                  wanted);
}

#define COMPLEX_OP(op, formula) [op] = true,

static bool takes_complex(clatch_op op)
{
    static const bool table[] = {COMPLEX_OPS(COMPLEX_OP)};
    return (size_t)op < COUNT_OF(table) && table[op];
}

clatch_status find_op_type(clatch_op op, const clatch_input *inputs, clatch_dtype alone,
                           clatch_dtype *op_type)
{
    const struct op_traits *traits = op_traits(op);
    const int conditions = op == CLATCH_OP_WHERE;
    alone = takes_complex(op) ? alone : dtype_of_parts(alone);
    const clatch_dtype promoted =
        promote_inputs(inputs + conditions, traits->arity - conditions,
                       traits->kind == CLATCH_KIND_TEST ? (clatch_dtype)0 : alone);
    if (dtype_is_complex(promoted) && !takes_complex(op))
        return refuse_type(promoted, "real numbers");
    if (traits->kind == CLATCH_KIND_NUMBER && promoted == CLATCH_BOOL)
        return refuse_type(promoted, "integers or floats");
    if (traits->kind == CLATCH_KIND_BITS && value_class(promoted) == FLOAT_CLASS)
        return refuse_type(promoted, "bool or integers");
    if (traits->kind == CLATCH_KIND_INTEGER && value_class(promoted) != INTEGER_CLASS)
        return refuse_type(promoted, "integers");
    *op_type = traits->kind == CLATCH_KIND_REAL ? real_type(op, inputs, promoted) : promoted;
    return CLATCH_OK;
}
