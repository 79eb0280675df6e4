/* References for the ops that treat each element alone, or only move it. */
#include "ops/reference.h"

#include <math.h>

/* No activation is steeper. */
#define STEEPEST_SLOPE 1.13

static struct bounded activated(clatch_op op, struct bounded x)
{
    const struct estimate y = function_of_floats(op, CLATCH_F32, (long double[3]){x.value});
    if (!isfinite(y.value))
        return bounded_exact((double)y.value);
    return bounded_rounded(
        (struct bounded){(double)y.value, (double)y.error + STEEPEST_SLOPE * x.error}, 0);
}

struct bounded reference_op(clatch_op op, struct bounded a, struct bounded b)
{
    switch (op) {
    case CLATCH_OP_NONE:
        return a;
    case CLATCH_OP_ADD:
        return bounded_add(a, b);
    case CLATCH_OP_SUBTRACT:
        return bounded_add(a, (struct bounded){-b.value, b.error});
    case CLATCH_OP_MULTIPLY:
        return bounded_multiply(a, b);
    case CLATCH_OP_SWIGLU:
        return bounded_multiply(activated(CLATCH_OP_SILU, a), b);
    default:
        return activated(op, a);
    }
}

void reference_elementwise(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
                           const struct test_tensor *b)
{
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i,
                      reference_op(op, *tensor_part(a, 0, &out->shape, i),
                                   *tensor_part(b ? b : a, 0, &out->shape, i)));
}

/* Promotes `dtype`, unless it is 0, with the types of the op's tensors or of its scalars. */
static clatch_dtype promote_all(clatch_dtype dtype, clatch_op op, const struct argument *arguments,
                                bool scalars)
{
    for (int i = op == CLATCH_OP_WHERE; i < clatch_op_arity(op); i++)
        if (arguments[i].is_scalar == scalars)
            dtype = promoted_type(dtype ? dtype : CLATCH_BOOL, arguments[i].tensor->form.dtype);
    return dtype;
}

/* The type of the op's inputs, once they are promoted. */
static clatch_dtype input_type(clatch_op op, const struct argument *arguments)
{
    const clatch_dtype scalars = promote_all(0, op, arguments, true);
    const clatch_dtype tensors = promote_all(0, op, arguments, false);
    const bool scalars_lead =
        !tensors || (scalars && format_class_of(scalars) > format_class_of(tensors));
    const clatch_dtype dtype = scalars_lead ? scalars : tensors;
    if (clatch_op_get_kind(op) != CLATCH_KIND_REAL || format_is_float(dtype))
        return dtype;
    /* As in NumPy, it is the least float that holds each input, so i8 with u8 gives f16. */
    return op == CLATCH_OP_DIVIDE || scalars_lead ? CLATCH_F64
                                                  : promote_all(CLATCH_F16, op, arguments, false);
}

clatch_dtype reference_result_type(clatch_op op, const struct argument *arguments)
{
    return clatch_op_get_kind(op) == CLATCH_KIND_TEST ? CLATCH_BOOL : input_type(op, arguments);
}

/* They are compared exactly, even u64 with a signed type. */
static bool compares_integers(clatch_op op, const struct argument *arguments)
{
    return clatch_op_get_kind(op) == CLATCH_KIND_TEST &&
           !format_is_float(arguments[0].tensor->form.dtype) &&
           !format_is_float(arguments[clatch_op_arity(op) - 1].tensor->form.dtype);
}

static struct interval mapped(clatch_op op, clatch_dtype dtype, clatch_dtype out,
                              const long double *inputs)
{
    if (format_is_float(dtype))
        return interval_of(function_of_floats(op, dtype, inputs), working_type(dtype));
    const long double value = cast_value(out, dtype, function_of_integers(op, dtype, inputs));
    return (struct interval){value, value};
}

void reference_map(clatch_op op, struct test_tensor *out, const struct argument *arguments)
{
    const clatch_dtype dtype =
        compares_integers(op, arguments) ? CLATCH_I64 : input_type(op, arguments);
    const int count = clatch_op_arity(op);
    for (int64_t flat = 0; flat < out->count; flat++) {
        long double inputs[3] = {0};
        for (int i = 0; i < count; i++) {
            const struct test_tensor *input = arguments[i].tensor;
            inputs[i] =
                format_round(dtype, tensor_get(input, tensor_place(input, 0, &out->shape, flat)));
        }
        tensor_expect_within(out, flat, mapped(op, dtype, out->form.dtype, inputs));
    }
}

void reference_axpy(struct test_tensor *out, double alpha, const struct test_tensor *x,
                    const struct test_tensor *y, double bias)
{
    const bool wide = x->form.dtype == CLATCH_F64 || (y && y->form.dtype == CLATCH_F64);
    const clatch_dtype working = wide ? CLATCH_F64 : CLATCH_F32;
    for (int64_t i = 0; i < out->count; i++) {
        const long double product = alpha * tensor_get(x, tensor_place(x, 0, &out->shape, i));
        const long double addend = y ? tensor_get(y, i) : bias;
        /* Either factor may be rounded, and then the product and the sum. */
        const long double error = 2 * format_ulp(working, product) + format_ulp(working, addend) +
                                  format_ulp(working, product + addend);
        tensor_expect_within(out, i,
                             interval_of((struct estimate){product + addend, error}, working));
    }
}

void reference_scale(struct test_tensor *out, const struct test_tensor *x, double scale,
                     double bias)
{
    const struct bounded factor = bounded_rounded(bounded_exact(scale), 1);
    const struct bounded term = bounded_rounded(bounded_exact(bias), 1);
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(
            out, i,
            bounded_add(bounded_multiply(*tensor_part(x, 0, &out->shape, i), factor), term));
}

/* A quantised element is worked out in f32 before its cast. */
static struct interval moved(const struct test_tensor *out, const struct test_tensor *source,
                             int64_t flat)
{
    if (format_class_of(out->form.dtype) == FORMAT_QUANTISED) {
        const int index = (int)(flat % clatch_dtype_block_length(out->form.dtype));
        const struct bounded value =
            format_quantise(out->form.dtype, source->values + flat - index, index);
        return (struct interval){value.value - value.error,
                                 value.error ? value.value + value.error : value.value};
    }
    if (format_class_of(source->form.dtype) == FORMAT_QUANTISED || !source->memory) {
        const struct bounded value = bounded_rounded(source->values[flat], source->memory != NULL);
        return (struct interval){value.value - value.error, value.value + value.error};
    }
    const long double value =
        cast_value(out->form.dtype, source->form.dtype, tensor_get(source, flat));
    return (struct interval){value, value};
}

void reference_copy(struct test_tensor *out, const struct test_tensor *x)
{
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect_within(out, i, moved(out, x, tensor_place(x, 0, &out->shape, i)));
}

void reference_concat(struct test_tensor *out, struct test_tensor *const *parts, int count,
                      int axis)
{
    const struct shape outer = shape_without(out->shape, out->shape.rank - axis);
    for (int64_t flat = 0, slab = 0; flat < out->count; slab++)
        for (int part = 0; part < count; part++) {
            const int64_t length = parts[part]->count / shape_count(&outer);
            for (int64_t i = 0; i < length; i++)
                tensor_expect_within(out, flat++, moved(out, parts[part], slab * length + i));
        }
}

/* The index for one row of `rows`, or -1 if it is outside the table. */
static int64_t index_for(const struct test_tensor *indices, const struct test_tensor *rows,
                         int64_t row, const struct test_tensor *table)
{
    const struct shape outer = shape_without(rows->shape, 1);
    const double index = tensor_part(indices, 0, &outer, row)->value;
    return index >= 0 && index < (double)tensor_length(table, 1) ? (int64_t)index : -1;
}

void reference_gather(struct test_tensor *out, const struct test_tensor *table,
                      const struct test_tensor *indices)
{
    const struct shape batch = shape_without(out->shape, 2);
    const int64_t columns = tensor_length(out, 0);
    for (int64_t row = 0; row * columns < out->count; row++) {
        const int64_t index = index_for(indices, out, row, table);
        const int64_t first = tensor_place(table, 2, &batch, row / tensor_length(out, 1));
        for (int64_t i = 0; i < columns; i++)
            tensor_expect_within(out, row * columns + i,
                                 index < 0 ? (struct interval){0, 0}
                                           : moved(out, table, first + index * columns + i));
    }
}

void reference_scatter(struct test_tensor *table, const struct test_tensor *rows,
                       const struct test_tensor *indices)
{
    const int64_t columns = tensor_length(rows, 0);
    for (int64_t row = 0; row * columns < rows->count; row++) {
        const int64_t index = index_for(indices, rows, row, table);
        const int64_t target = row / tensor_length(rows, 1) * tensor_length(table, 1) + index;
        for (int64_t i = 0; index >= 0 && i < columns; i++)
            tensor_expect_within(table, target * columns + i,
                                 moved(table, rows, row * columns + i));
    }
}
