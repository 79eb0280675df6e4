#include "cli/workload.h"

#include "base/dtype.h"

#include <math.h>
#include <string.h>

double rounding_step(clatch_dtype dtype)
{
    switch (dtype) {
    case CLATCH_F64:
        return 0x1p-52;
    case CLATCH_F32:
        return 0x1p-23;
    case CLATCH_F16:
        return 0x1p-10;
    default:
        return 0x1p-7;
    }
}

/* Arithmetic may lose 256 steps to the order of a sum and to a driver's exp and division. */
static double tolerance_of(clatch_dtype out)
{
    if (!dtype_is_float(out) && out != CLATCH_F64)
        return 0;
    return 256 * rounding_step(out == CLATCH_F64 ? out : CLATCH_F32) + rounding_step(out);
}

double workload_bytes(const struct workload *workload)
{
    double bytes = 0;
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++) {
        const struct operand *operand = &workload->operands[i];
        if (operand->dtype && operand->content != CONTENT_TEMPORARY)
            bytes += (double)dtype_bytes(operand->dtype, operand_element_count(operand));
    }
    return bytes;
}

struct workload workload_of(enum call call, const struct operand *operands)
{
    struct workload workload = {.call = call};
    memcpy(workload.operands, operands, sizeof workload.operands);
    memcpy(workload.sizes, operands[operands[1].dtype ? 1 : 0].shape, sizeof workload.sizes);
    if (call != CALL_AXPY && call != CALL_SCATTER_ROWS)
        workload.operands[0].content = CONTENT_POISON;
    if (call > CALL_SCATTER_ROWS || dtype_is_quantised(operands[1].dtype))
        workload.tolerance = tolerance_of(dtype_of_parts(operands[0].dtype));
    return workload;
}

static struct operand of_type(clatch_dtype dtype, struct operand operand)
{
    operand.dtype = dtype;
    return operand;
}

struct workload elementwise_workload(clatch_op op, clatch_dtype out, struct operand a,
                                     struct operand b)
{
    const int arity = clatch_op_arity(op);
    struct workload workload = WORKLOAD(CALL_ELEMENTWISE, of_type(out, a), a);
    workload.options.op = op;
    for (int input = 2; input <= arity; input++)
        workload.operands[input] = b;
    if (arity == 2 && !b.dtype)
        workload.operands[0].content = CONTENT_SIGNED;
    if (op == CLATCH_OP_NEXTAFTER)
        workload.tolerance = 0;
    return workload;
}

struct workload reduce_workload(clatch_reduction kind, struct operand out, struct operand x)
{
    struct workload workload = WORKLOAD(CALL_REDUCE, out, x);
    workload.options.reduction = kind;
    if (kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX)
        workload.tolerance = 0;
    return workload;
}

struct workload cumulative_sum_workload(clatch_dtype out, struct operand x, int axis)
{
    struct workload workload = WORKLOAD(CALL_CUMULATIVE_SUM, of_type(out, x), x);
    workload.options.axis = axis;
    return workload;
}

struct workload rope_workload(clatch_rope_layout layout, int64_t dimensions, struct operand x)
{
    const struct operand positions =
        holding(CONTENT_INDICES, 512, TENSOR(CLATCH_I32, x.shape[0], 1));
    struct workload workload = WORKLOAD(CALL_ROPE, x, x, positions);
    workload.options.rope = (clatch_rope_options)CLATCH_ROPE_OPTIONS_INIT;
    workload.options.rope.layout = layout;
    workload.options.rope.dimensions = dimensions;
    if (dimensions)
        workload.operands[3] = holding(CONTENT_POSITIVE, 2, TENSOR(CLATCH_F32, dimensions / 2));
    /* The angle is an f32, so its rounding grows with the position. */
    workload.tolerance += ROUNDING_GROWTH * positions.range * rounding_step(CLATCH_F32);
    return workload;
}

static struct operand matrix(clatch_dtype dtype, int64_t batch, int64_t rows, int64_t columns,
                             char transpose)
{
    const int64_t outer = transpose == 't' ? columns : rows;
    const int64_t inner = transpose == 't' ? rows : columns;
    return batch ? TENSOR(dtype, batch, outer, inner) : TENSOR(dtype, outer, inner);
}

struct workload product_workload(struct product_problem problem)
{
    const int64_t m = problem.m, n = problem.n, k = problem.k;
    const clatch_dtype b_type = problem.b ? problem.b : problem.a;
    const clatch_dtype c_type = problem.c ? problem.c : problem.a;
    const struct operand a = matrix(problem.a, problem.batch, m, k, problem.transposes[0]);
    const struct operand b = n ? matrix(b_type, 0, k, n, problem.transposes[1]) : TENSOR(b_type, k);
    const struct operand c = n ? matrix(c_type, problem.batch, m, n, 'n') : TENSOR(c_type, m);
    struct workload workload = WORKLOAD(n ? CALL_GEMM : CALL_GEMV, laid_out(problem.layout, c),
                                        laid_out(problem.layout, a), laid_out(problem.layout, b));
    workload.flops = 2.0 * (double)operand_element_count(&c) * (double)k;
    workload.options.gemm = (clatch_gemm_options)CLATCH_GEMM_OPTIONS_INIT;
    workload.options.gemm.transpose_a = problem.transposes[0] == 't';
    workload.options.gemm.transpose_b = problem.transposes[1] == 't';
    workload.options.gemm.precision = problem.precision;
    if (problem.precision == CLATCH_PRECISION_NARROW)
        workload.tolerance +=
            ROUNDING_GROWTH * fmax(rounding_step(a.dtype), rounding_step(b.dtype));
    if (problem.epilogue) {
        workload.operands[0].content = CONTENT_SIGNED;
        workload.operands[3] = TENSOR(CLATCH_F32, operand_length(&c, -1));
        workload.options.gemm.alpha = 0.3;
        workload.options.gemm.beta = -0.7;
        workload.options.gemm.activation = CLATCH_OP_GELU_TANH;
    }
    if (n) {
        workload.separable_rows = !workload.options.gemm.transpose_a;
        memcpy(workload.sizes, TENSOR(0, m, n, k).shape, sizeof workload.sizes);
    }
    return workload;
}

struct workload attention_workload(struct attention_problem problem)
{
    const struct operand query = laid_out(
        problem.layout, TENSOR(problem.query, problem.heads, problem.queries, problem.head_size));
    const struct operand cache = laid_out(
        problem.layout, TENSOR(problem.cache, problem.groups, problem.keys, problem.head_size));
    /* Larger queries spread the scores, so that the result is more than the mean of the values. */
    struct workload workload =
        WORKLOAD(CALL_ATTENTION, query, holding(CONTENT_SIGNED, 3, query), cache, cache);
    if (problem.masked)
        workload.operands[4] =
            holding(CONTENT_MASK, 1, TENSOR(problem.cache, problem.queries, problem.keys));
    workload.options.attention = (clatch_attention_options)CLATCH_ATTENTION_OPTIONS_INIT;
    workload.options.attention.causal = problem.causal;
    workload.separable_rows = !problem.masked;
    workload.tolerance += ROUNDING_GROWTH * rounding_step(problem.cache);
    const double hidden_keys = problem.causal ? (double)(problem.queries - 1) / 2 : 0;
    workload.flops =
        4.0 * (double)operand_element_count(&query) * ((double)problem.keys - hidden_keys);
    memcpy(workload.sizes,
           TENSOR(0, problem.heads, problem.queries, problem.keys, problem.head_size).shape,
           sizeof workload.sizes);
    return workload;
}

static clatch_window window_of(struct image_problem problem)
{
    const int32_t dilation = problem.dilation ? problem.dilation : 1;
    const int32_t padding = dilation * (problem.window - 1) / 2;
    return (clatch_window){{problem.stride, problem.stride},
                           {dilation, dilation},
                           {padding, padding},
                           {padding, padding}};
}

static struct workload image_workload(enum call call, struct image_problem problem,
                                      int64_t channels)
{
    const int64_t side = (problem.side - 1) / problem.stride + 1;
    const struct operand x =
        TENSOR(problem.dtype, problem.batch, problem.channels, problem.side, problem.side);
    const struct operand out = TENSOR(problem.dtype, problem.batch, channels, side, side);
    return WORKLOAD(call, laid_out(problem.layout, out), laid_out(problem.layout, x));
}

struct workload conv_workload(struct image_problem problem)
{
    const int64_t groups = problem.groups ? problem.groups : 1, depth = problem.channels / groups;
    struct workload workload = image_workload(CALL_CONV2D, problem, problem.filters);
    workload.operands[2] = laid_out(problem.layout, TENSOR(problem.dtype, problem.filters, depth,
                                                           problem.window, problem.window));
    workload.operands[3] = TENSOR(problem.dtype, problem.filters);
    workload.options.conv = (clatch_conv2d_options)CLATCH_CONV2D_OPTIONS_INIT;
    workload.options.conv.window = window_of(problem);
    workload.options.conv.groups = groups;
    workload.options.conv.activation = CLATCH_OP_RELU;
    workload.flops = 2.0 * (double)operand_element_count(&workload.operands[0]) *
                     (double)(depth * problem.window * problem.window);
    return workload;
}

struct workload pool_workload(clatch_pooling pooling, struct image_problem problem)
{
    struct workload workload = image_workload(CALL_POOL2D, problem, problem.channels);
    workload.options.pool.pooling = pooling;
    workload.options.pool.length = problem.window;
    workload.options.pool.options = (clatch_pool2d_options)CLATCH_POOL2D_OPTIONS_INIT;
    workload.options.pool.options.window = window_of(problem);
    if (pooling == CLATCH_POOL_MAX)
        workload.tolerance = 0;
    return workload;
}

struct workload composed_norm_workload(clatch_dtype dtype, int64_t rows, int64_t width)
{
    const struct operand x = TENSOR(dtype, rows, width), squares = holding(CONTENT_TEMPORARY, 0, x);
    const struct operand factors = holding(CONTENT_TEMPORARY, 0, TENSOR(dtype, rows, 1));
    struct workload workload =
        WORKLOAD(CALL_COMPOSED_NORM, x, x, TENSOR(dtype, width), squares, factors);
    workload.as_graph = true;
    /* The reference rounds after each op. */
    workload.tolerance += ROUNDING_GROWTH * rounding_step(dtype);
    return workload;
}

struct workload feed_forward_workload(clatch_dtype weights, int64_t tokens, int64_t width,
                                      int64_t hidden)
{
    const float range = 3 / sqrtf((float)width);
    const struct operand state = TENSOR(F32, tokens, width);
    const struct operand norm = holding(CONTENT_POSITIVE, 1, TENSOR(F32, width));
    const struct operand up = holding(CONTENT_SIGNED, range, TENSOR(weights, hidden, width));
    const struct operand down = holding(CONTENT_SIGNED, range, TENSOR(weights, width, hidden));
    const struct operand narrow = holding(CONTENT_TEMPORARY, 0, state);
    const struct operand wide = holding(CONTENT_TEMPORARY, 0, TENSOR(F32, tokens, hidden));
    struct workload workload = WORKLOAD(CALL_FEED_FORWARD, state, state, state, norm, up, up, down,
                                        narrow, narrow, wide, wide, wide, narrow);
    workload.as_graph = true;
    workload.flops = 6.0 * (double)(tokens * width * hidden);
    workload.sizes[2] = hidden;
    return workload;
}
