/* What each workload asks of the library. */
#include "base/error.h"
#include "cli/workload.h"

static clatch_status elementwise(clatch_stream *stream, clatch_op op, clatch_tensor *const *t)
{
    if (clatch_op_arity(op) == 1)
        return clatch_unary(stream, op, t[0], t[1]);
    if (!t[2])
        return clatch_binary(stream, op, t[0], t[0], t[1]);
    if (!t[3])
        return clatch_binary(stream, op, t[0], t[1], t[2]);
    const clatch_input inputs[] = {clatch_input_tensor(t[1]), clatch_input_tensor(t[2]),
                                   clatch_input_tensor(t[3])};
    return clatch_elementwise(stream, op, t[0], 3, inputs);
}

static clatch_status reduce(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t)
{
    int axes[OPERAND_MAX_RANK], count = 0;
    for (int axis = 0; axis < operand_rank(&workload->operands[1]); axis++)
        if (workload->operands[0].shape[axis] <= 1)
            axes[count++] = axis;
    if (workload->call == CALL_VARIANCE)
        return clatch_variance(stream, t[0], t[1], count, axes, 1);
    return clatch_reduce(stream, workload->options.reduction, t[0], t[1], count, axes);
}

static clatch_status with_scalar(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 const clatch_tensor *x, double scalar)
{
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_real(scalar)};
    return clatch_elementwise(stream, op, out, 2, inputs);
}

static clatch_status composed_norm(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_tensor *out = t[0], *x = t[1], *weight = t[2], *squares = t[3], *factors = t[4];
    TRY(with_scalar(stream, CLATCH_OP_POW, squares, x, 2));
    TRY(clatch_reduce(stream, CLATCH_REDUCE_MEAN, factors, squares, 1, (const int[]){-1}));
    TRY(with_scalar(stream, CLATCH_OP_ADD, factors, factors, NORM_EPSILON));
    TRY(clatch_unary(stream, CLATCH_OP_RSQRT, factors, factors));
    TRY(clatch_binary(stream, CLATCH_OP_MULTIPLY, out, x, factors));
    return clatch_binary(stream, CLATCH_OP_MULTIPLY, out, out, weight);
}

static clatch_status feed_forward(clatch_stream *stream, clatch_tensor *const *t)
{
    clatch_tensor *out = t[0], *x = t[1], *residual = t[2], *norm_weight = t[3];
    clatch_tensor *gate_weight = t[4], *up_weight = t[5], *down_weight = t[6];
    clatch_tensor *sum = t[7], *normed = t[8], *gate = t[9], *up = t[10], *gated = t[11],
                  *down = t[12];
    clatch_gemm_options by_rows = CLATCH_GEMM_OPTIONS_INIT;
    by_rows.transpose_b = 1;
    TRY(clatch_binary(stream, CLATCH_OP_ADD, sum, x, residual));
    TRY(clatch_rms_norm(stream, normed, sum, norm_weight, NORM_EPSILON));
    TRY(clatch_gemm(stream, gate, normed, gate_weight, &by_rows));
    TRY(clatch_gemm(stream, up, normed, up_weight, &by_rows));
    TRY(clatch_binary(stream, CLATCH_OP_SWIGLU, gated, gate, up));
    TRY(clatch_gemm(stream, down, gated, down_weight, &by_rows));
    return clatch_binary(stream, CLATCH_OP_ADD, out, down, sum);
}

clatch_status workload_call(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t)
{
    union call_options options = workload->options;
    switch (workload->call) {
    case CALL_FILL:
        return clatch_fill(stream, t[0], -2.7);
    case CALL_COPY:
        return clatch_copy(stream, t[0], t[1]);
    case CALL_CONCAT:
        return clatch_concat(stream, t[0], 2, (const clatch_tensor *const[]){t[1], t[2]}, -1);
    case CALL_GATHER_ROWS:
        return clatch_gather_rows(stream, t[0], t[1], t[2]);
    case CALL_SCATTER_ROWS:
        return clatch_scatter_rows(stream, t[0], t[1], t[2]);
    case CALL_ELEMENTWISE:
        return elementwise(stream, options.op, t);
    case CALL_SCALE:
        return clatch_scale(stream, t[0], t[1], -1.7, 0.3);
    case CALL_AXPY:
        return clatch_axpy(stream, t[0], -1.7, t[1]);
    case CALL_REDUCE:
    case CALL_VARIANCE:
        return reduce(workload, stream, t);
    case CALL_DOT:
        return clatch_dot(stream, t[0], t[1], t[2]);
    case CALL_CUMULATIVE_SUM:
        return clatch_cumulative_sum(stream, t[0], t[1], options.axis);
    case CALL_TOP_K:
        return clatch_top_k(stream, t[2], t[0], t[1], workload->operands[0].shape[1], NULL);
    case CALL_RMS_NORM:
        return clatch_rms_norm(stream, t[0], t[1], t[2], NORM_EPSILON);
    case CALL_LAYER_NORM:
        return clatch_layer_norm(stream, t[0], t[1], t[2], t[3], NORM_EPSILON);
    case CALL_SOFTMAX:
        return clatch_softmax(stream, t[0], t[1], t[2], 1.5);
    case CALL_ROPE:
        options.rope.divisors = t[3];
        return clatch_rope(stream, t[0], t[1], t[2], &options.rope);
    case CALL_GEMM:
        options.gemm.bias = t[3];
        return clatch_gemm(stream, t[0], t[1], t[2], &options.gemm);
    case CALL_GEMV:
        options.gemm.bias = t[3];
        return clatch_gemv(stream, t[0], t[1], t[2], &options.gemm);
    case CALL_ATTENTION:
        options.attention.mask = t[4];
        return clatch_attention(stream, t[0], t[1], t[2], t[3], &options.attention);
    case CALL_CONV2D:
        options.conv.bias = t[3];
        return clatch_conv2d(stream, t[0], t[1], t[2], &options.conv);
    case CALL_POOL2D:
        return clatch_pool2d(stream, options.pool.pooling, t[0], t[1], options.pool.length,
                             options.pool.length, &options.pool.options);
    case CALL_COMPOSED_NORM:
        return composed_norm(stream, t);
    case CALL_FEED_FORWARD:
        return feed_forward(stream, t);
    }
    return CLATCH_ERROR_UNSUPPORTED;
}
