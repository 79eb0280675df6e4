#include "core/ops/complex.h"

#include "core/ops/promotion.h"
#include "core/ops/steps.h"

/* NULL for the imaginary part of a real tensor. */
static const clatch_tensor *part_of(struct composite *steps, const clatch_tensor *x,
                                    clatch_part part)
{
    if (!tensor_is_complex(x))
        return part == CLATCH_PART_REAL ? x : NULL;
    return step_part(steps, x, part);
}

/* Every op takes its outputs without const. */
static clatch_tensor *output_of(const struct call *call)
{
    return (clatch_tensor *)call->tensors[CLATCH_OPERAND_OUT];
}

/* The product along an axis, which keeps the length 1. Each round multiplies two halves. */
static const clatch_tensor *multiplied_along(struct composite *steps, const clatch_tensor *x,
                                             int axis, clatch_dtype dtype)
{
    struct dimensions shape = dimensions_from(&x->view);
    for (int64_t length = shape.lengths[axis]; length != 1; length = shape.lengths[axis]) {
        const int64_t half = length / 2, kept = length - half;
        shape.lengths[axis] = max_i64(kept, 1);
        clatch_tensor *next = step_new(steps, dtype, shape, NULL);
        clatch_tensor *products = step_slice(steps, next, axis, 0, half, 1),
                      *rest = step_slice(steps, next, axis, half, shape.lengths[axis] - half, 1);
        const clatch_tensor *first = step_slice(steps, x, axis, 0, half, 1),
                            *middle = step_slice(steps, x, axis, half, kept - half, 1),
                            *last = step_slice(steps, x, axis, kept, half, 1);
        STEP(steps, clatch_binary(steps->stream, CLATCH_OP_MULTIPLY, products, first, last));
        STEP(steps, length ? clatch_copy(steps->stream, rest, middle)
                           : clatch_fill(steps->stream, rest, 1));
        x = next;
    }
    return x;
}

static clatch_status multiply_over(struct composite *steps, clatch_tensor *out,
                                   const clatch_tensor *x, int count, const int *axes)
{
    const clatch_dtype dtype = clatch_promote_types(out->view.dtype, x->view.dtype);
    for (int at = 0; at < count && steps->status == CLATCH_OK; at++)
        x = multiplied_along(steps, x, axes[at], dtype);
    x = step_reshape(steps, x, dimensions_from(&out->view));
    STEP(steps, clatch_copy(steps->stream, out, x));
    return steps->status;
}

static clatch_status add_variances(struct composite *steps, clatch_tensor *out,
                                   const clatch_tensor *x, int count, const int *axes,
                                   double correction)
{
    const clatch_dtype dtype = float_arithmetic(dtype_of_parts(x->view.dtype), out->view.dtype);
    clatch_tensor *variances[2];
    for (clatch_part part = CLATCH_PART_REAL; part <= CLATCH_PART_IMAGINARY; part++) {
        const clatch_tensor *terms = part_of(steps, x, part);
        variances[part] = step_new(steps, dtype, dimensions_from(&out->view), NULL);
        STEP(steps,
             clatch_variance(steps->stream, variances[part], terms, count, axes, correction));
    }
    STEP(steps, clatch_binary(steps->stream, CLATCH_OP_ADD, out, variances[0], variances[1]));
    return steps->status;
}

clatch_status reduce_complex(struct call *call, clatch_reduction reduction, const bool *reduced,
                             double correction)
{
    clatch_tensor *out = output_of(call);
    const clatch_tensor *x = call->tensors[CLATCH_OPERAND_IN];
    int axes[CLATCH_MAX_RANK], count = 0;
    for (int axis = 0; axis < x->view.rank; axis++)
        if (reduced[axis])
            axes[count++] = axis;
    TRY(composite_check(call, &call->op.task.operands[CLATCH_OPERAND_OUT]));
    COMPOSITE(steps, call->stream);
    switch (reduction) {
    case CLATCH_REDUCE_PROD:
        TRY(check_output_class(call, x->view.dtype));
        return multiply_over(&steps, out, x, count, axes);
    case CLATCH_REDUCE_VAR:
        return add_variances(&steps, out, x, count, axes, correction);
    case CLATCH_REDUCE_ALL:
    case CLATCH_REDUCE_ANY:
        x = step_packed(&steps, x, CLATCH_BOOL);
        break;
    case CLATCH_REDUCE_NRM2:
    case CLATCH_REDUCE_ASUM:
        x = step_apply(&steps, CLATCH_OP_ABS, dtype_of_parts(x->view.dtype), x, NULL);
        break;
    default:
        return REFUSE("x has type %s, but reduction %d takes real numbers",
                      clatch_dtype_name(x->view.dtype), (int)reduction);
    }
    STEP(&steps, clatch_reduce(call->stream, reduction, out, x, count, axes));
    return steps.status;
}

/* Each round doubles the number of factors that an element has. */
clatch_status cumulative_complex_product(struct call *call, int axis)
{
    clatch_tensor *out = output_of(call);
    const clatch_tensor *x = call->tensors[CLATCH_OPERAND_IN];
    TRY(check_output_class(call, x->view.dtype));
    TRY(composite_check(call, &x->view));
    COMPOSITE(steps, call->stream);
    const clatch_dtype dtype = clatch_promote_types(out->view.dtype, x->view.dtype);
    const int64_t length = x->view.shape[axis];
    clatch_tensor *done = step_packed(&steps, x, dtype),
                  *next = step_new(&steps, dtype, dimensions_from(&x->view), NULL);
    for (int64_t reach = 1; reach < length; reach *= 2) {
        const clatch_tensor *start = step_slice(&steps, done, axis, 0, reach, 1),
                            *earlier = step_slice(&steps, done, axis, 0, length - reach, 1),
                            *later = step_slice(&steps, done, axis, reach, length - reach, 1);
        clatch_tensor *kept = step_slice(&steps, next, axis, 0, reach, 1),
                      *products = step_slice(&steps, next, axis, reach, length - reach, 1),
                      *spare = done;
        STEP(&steps, clatch_copy(call->stream, kept, start));
        STEP(&steps, clatch_binary(call->stream, CLATCH_OP_MULTIPLY, products, earlier, later));
        done = next;
        next = spare;
    }
    STEP(&steps, clatch_copy(call->stream, out, done));
    return steps.status;
}

struct product {
    struct composite *steps;
    product_function *multiply;
    const clatch_gemm_options *options;
    const clatch_tensor *out;
    clatch_dtype dtype;
};

/* 0 if a factor is NULL. */
static clatch_input term_of(const struct product *product, const clatch_tensor *a,
                            const clatch_tensor *b)
{
    struct composite *steps = product->steps;
    if (!a || !b)
        return clatch_input_real(0);
    clatch_tensor *term = product->out->awaits_shape
                              ? step_result(steps, product->dtype, CLATCH_ORDER_ROW_MAJOR)
                              : step_new(steps, product->dtype, dimensions_of(product->out), NULL);
    STEP(steps, product->multiply(steps->stream, term, a, b, product->options));
    return clatch_input_tensor(term);
}

clatch_status multiply_complex(product_function *multiply, clatch_stream *stream,
                               clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b,
                               const clatch_gemm_options *options)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_COMPLEX_MAP, TENSORS(out), NULL));
    TRY(check_tensor(stream, a, "the first factor", ANY_TYPE));
    TRY(check_tensor(stream, b, "the second factor", ANY_TYPE));
    TRY(check_output_class(&call, (tensor_is_complex(a) ? a : b)->view.dtype));
    COMPOSITE(steps, stream);
    const clatch_dtype of_inputs =
        float_arithmetic(dtype_of_parts(a->view.dtype), dtype_of_parts(b->view.dtype));
    const struct product product = {&steps, multiply, options, out,
                                    float_arithmetic(of_inputs, dtype_of_parts(out->view.dtype))};
    const clatch_tensor *a_re = part_of(&steps, a, CLATCH_PART_REAL),
                        *a_im = part_of(&steps, a, CLATCH_PART_IMAGINARY),
                        *b_re = part_of(&steps, b, CLATCH_PART_REAL),
                        *b_im = part_of(&steps, b, CLATCH_PART_IMAGINARY);
    clatch_input terms[4];
    terms[0] = term_of(&product, a_re, b_re);
    terms[1] = term_of(&product, a_im, b_im);
    terms[2] = term_of(&product, a_re, b_im);
    terms[3] = term_of(&product, a_im, b_re);
    TRY(steps.status);
    TRY(steps_check(&call, dimensions_from(&terms[0].tensor->view), NULL));
    clatch_tensor *re = step_part(&steps, out, CLATCH_PART_REAL),
                  *im = step_part(&steps, out, CLATCH_PART_IMAGINARY);
    STEP(&steps, clatch_elementwise(stream, CLATCH_OP_SUBTRACT, re, 2, terms));
    STEP(&steps, clatch_elementwise(stream, CLATCH_OP_ADD, im, 2, terms + 2));
    return steps.status;
}
