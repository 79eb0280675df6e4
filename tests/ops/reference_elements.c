/* References for the ops that treat each element alone, or only move it. */
#include "ops/reference.h"

#include <float.h>
#include <math.h>

/* OpenCL allows exp 3 units in the last place and division 2.5; one addition lies between. */
#define SIGMOID_ROUNDINGS 12
/* Neither SiLU nor GELU is steeper. */
#define STEEPEST_SLOPE 1.13

/* x * sigmoid(z), where z took that many roundings to work out. */
static struct bounded gated(struct bounded x, double z, double z_roundings)
{
    const double value = x.value / (1 + exp(-z));
    if (!isfinite(x.value))
        return bounded_exact(value);
    const double from_z = fabs(value * z) * z_roundings * F32_ROUNDING / (1 + exp(z));
    /* Where exp(-z) overflows f32, the sigmoid is below the normal range and may become 0. */
    const double error = STEEPEST_SLOPE * x.error + from_z + fabs(x.value) * FLT_MIN;
    return bounded_rounded((struct bounded){value, error}, SIGMOID_ROUNDINGS);
}

struct bounded reference_op(clatch_op op, struct bounded a, struct bounded b)
{
    const double x = a.value;
    switch (op) {
    default:
        break;
    case CLATCH_OP_ADD:
        return bounded_add(a, b);
    case CLATCH_OP_SUBTRACT:
        return bounded_add(a, (struct bounded){-b.value, b.error});
    case CLATCH_OP_MULTIPLY:
        return bounded_multiply(a, b);
    case CLATCH_OP_SWIGLU:
        return bounded_multiply(gated(a, x, 1), b);
    case CLATCH_OP_SILU:
        return gated(a, x, 1);
    case CLATCH_OP_RELU:
        return (struct bounded){x <= 0 ? 0 : x, a.error};
    case CLATCH_OP_GELU_TANH:
        /* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u. */
        return gated(a, 2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x), 6);
    }
    return a;
}

void reference_elementwise(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
                           const struct test_tensor *b)
{
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i,
                      reference_op(op, *tensor_part(a, 0, &out->shape, i),
                                   *tensor_part(b ? b : a, 0, &out->shape, i)));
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
static struct bounded moved(const struct test_tensor *source, struct bounded value)
{
    return clatch_dtype_block_length(source->form.dtype) > 1 ? bounded_rounded(value, 1) : value;
}

void reference_copy(struct test_tensor *out, const struct test_tensor *x)
{
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, moved(x, *tensor_part(x, 0, &out->shape, i)));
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
        const struct bounded *source = tensor_part(table, 2, &batch, row / tensor_length(out, 1));
        for (int64_t i = 0; i < columns; i++)
            tensor_expect(out, row * columns + i,
                          index < 0 ? bounded_exact(0) : moved(table, source[index * columns + i]));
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
            tensor_expect(table, target * columns + i, rows->values[row * columns + i]);
    }
}
