/* Several ops that are recorded, fused and replayed. */
#include "cli/workloads/parts.h"

#include <math.h>

enum feed_forward_operand {
    OUT,
    INPUT,
    RESIDUAL,
    NORM_WEIGHT,
    GATE_WEIGHT,
    UP_WEIGHT,
    DOWN_WEIGHT,
    SUM,
    NORMED,
    GATE,
    UP,
    GATED,
    DOWN,
};

static clatch_status call_feed_forward(const struct workload *workload, clatch_stream *stream,
                                       clatch_tensor *const *t)
{
    clatch_status status = clatch_binary(stream, CLATCH_OP_ADD, t[SUM], t[INPUT], t[RESIDUAL]);
    if (status == CLATCH_OK)
        status = clatch_rms_norm(stream, t[NORMED], t[SUM], t[NORM_WEIGHT], NORM_EPSILON);
    if (status == CLATCH_OK)
        status = clatch_gemm(stream, t[GATE], t[NORMED], t[GATE_WEIGHT], &workload->gemm);
    if (status == CLATCH_OK)
        status = clatch_gemm(stream, t[UP], t[NORMED], t[UP_WEIGHT], &workload->gemm);
    if (status == CLATCH_OK)
        status = clatch_binary(stream, CLATCH_OP_SWIGLU, t[GATED], t[GATE], t[UP]);
    if (status == CLATCH_OK)
        status = clatch_gemm(stream, t[DOWN], t[GATED], t[DOWN_WEIGHT], &workload->gemm);
    if (status == CLATCH_OK)
        status = clatch_binary(stream, CLATCH_OP_ADD, t[OUT], t[DOWN], t[SUM]);
    return status;
}

struct workload feed_forward_workload(clatch_dtype weights, int64_t tokens, int64_t width,
                                      int64_t hidden)
{
    const struct operand state = TENSOR(CLATCH_F32, tokens, width);
    struct workload workload = describe(state, state, state);
    struct operand *operands = workload.operands;
    const float range = 3 / sqrtf((float)width);
    operands[NORM_WEIGHT] = holding(CONTENT_POSITIVE, 1, TENSOR(CLATCH_F32, width));
    operands[GATE_WEIGHT] = operands[UP_WEIGHT] =
        holding(CONTENT_SIGNED, range, TENSOR(weights, hidden, width));
    operands[DOWN_WEIGHT] = holding(CONTENT_SIGNED, range, TENSOR(weights, width, hidden));
    operands[SUM] = operands[NORMED] = operands[DOWN] = holding(CONTENT_TEMPORARY, 0, state);
    operands[GATE] = operands[UP] = operands[GATED] =
        holding(CONTENT_TEMPORARY, 0, TENSOR(CLATCH_F32, tokens, hidden));
    workload.call = call_feed_forward;
    workload.as_graph = true;
    workload.gemm = (clatch_gemm_options)CLATCH_GEMM_OPTIONS_INIT;
    workload.gemm.transpose_b = 1;
    workload.flops = 6.0 * (double)(tokens * width * hidden);
    workload.sizes[2] = hidden;
    return workload;
}

static clatch_status with_scalar(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 const clatch_tensor *x, double scalar)
{
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_real(scalar)};
    return clatch_elementwise(stream, op, out, 2, inputs);
}

static clatch_status call_composed_norm(const struct workload *workload, clatch_stream *stream,
                                        clatch_tensor *const *t)
{
    (void)workload;
    clatch_tensor *weight = t[2], *squares = t[3], *factors = t[4];
    clatch_status status = with_scalar(stream, CLATCH_OP_POW, squares, t[INPUT], 2);
    if (status == CLATCH_OK)
        status = clatch_reduce(stream, CLATCH_REDUCE_MEAN, factors, squares, 1, (const int[]){-1});
    if (status == CLATCH_OK)
        status = with_scalar(stream, CLATCH_OP_ADD, factors, factors, NORM_EPSILON);
    if (status == CLATCH_OK)
        status = clatch_unary(stream, CLATCH_OP_RSQRT, factors, factors);
    if (status == CLATCH_OK)
        status = clatch_binary(stream, CLATCH_OP_MULTIPLY, t[OUT], t[INPUT], factors);
    if (status == CLATCH_OK)
        status = clatch_binary(stream, CLATCH_OP_MULTIPLY, t[OUT], t[OUT], weight);
    return status;
}

struct workload composed_norm_workload(clatch_dtype dtype, int64_t rows, int64_t width)
{
    const struct operand x = TENSOR(dtype, rows, width);
    struct workload workload = describe(x, x, TENSOR(dtype, width));
    workload.operands[3] = holding(CONTENT_TEMPORARY, 0, x);
    workload.operands[4] = holding(CONTENT_TEMPORARY, 0, TENSOR(dtype, rows, 1));
    workload.call = call_composed_norm;
    workload.as_graph = true;
    /* The reference rounds after each op. */
    workload.tolerance += ROUNDING_GROWTH * rounding_step(dtype);
    return workload;
}
