#include "cli/workload.h"

#include <math.h>
#include <string.h>

/* What f32 arithmetic may lose to the order of a sum and to a driver's exp and division. */
static const double arithmetic_error = 0x1p-15;
/* Errors of rounded inputs add up, and the worst of many outputs is this many steps off. */
static const double rounding_growth = 4;
static const double eight_bit_step = 0x1p-7;
static const double norm_epsilon = 1e-5;
static const float rope_positions = 512;

/* The widest relative gap between neighbouring values of a type, or of what a quantised type's
 * products may be rounded to. */
static double rounding_step(clatch_dtype dtype)
{
    switch (dtype) {
    case CLATCH_F32:
        return 0x1p-23;
    case CLATCH_F16:
        return 0x1p-10;
    case CLATCH_BF16:
        return 0x1p-7;
    default:
        return eight_bit_step;
    }
}

double workload_bytes(const struct workload *workload)
{
    double bytes = 0;
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++) {
        const struct operand *operand = &workload->operands[i];
        if (operand->dtype && operand->content != CONTENT_TEMPORARY)
            bytes += (double)operand_packed_bytes(operand);
    }
    return bytes;
}

static struct workload describe(struct operand out, struct operand first, struct operand second)
{
    struct workload workload = {
        .operands = {holding(CONTENT_POISON, 1, out), first, second},
        .tolerance = arithmetic_error + rounding_step(out.dtype),
    };
    memcpy(workload.sizes, first.dtype ? first.shape : out.shape, sizeof workload.sizes);
    return workload;
}

static struct workload describe_map(clatch_dtype dtype, struct operand first, struct operand second)
{
    struct operand out = first;
    out.dtype = dtype;
    return describe(out, first, second);
}

static bool is_quantised(clatch_dtype dtype)
{
    return clatch_dtype_block_length(dtype) > 1;
}

static clatch_status call_elementwise(const struct workload *workload, clatch_stream *stream,
                                      clatch_tensor *const *tensors)
{
    if (clatch_op_arity(workload->op) == 1)
        return clatch_unary(stream, workload->op, tensors[0], tensors[1]);
    if (!tensors[2])
        return clatch_binary(stream, workload->op, tensors[0], tensors[0], tensors[1]);
    return clatch_binary(stream, workload->op, tensors[0], tensors[1], tensors[2]);
}

struct workload elementwise_workload(clatch_op op, clatch_dtype out, struct operand a,
                                     struct operand b)
{
    const bool binary = clatch_op_arity(op) == 2;
    struct workload workload = describe_map(out, a, binary ? b : NO_TENSOR);
    workload.call = call_elementwise;
    workload.op = op;
    if (binary && !b.dtype)
        workload.operands[0].content = CONTENT_SIGNED;
    return workload;
}

static clatch_status call_scale(const struct workload *workload, clatch_stream *stream,
                                clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_scale(stream, tensors[0], tensors[1], -1.7, 0.3);
}

struct workload scale_workload(clatch_dtype out, struct operand x)
{
    struct workload workload = describe_map(out, x, NO_TENSOR);
    workload.call = call_scale;
    return workload;
}

static clatch_status call_rms_norm(const struct workload *workload, clatch_stream *stream,
                                   clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_rms_norm(stream, tensors[0], tensors[1], tensors[2], norm_epsilon);
}

struct workload rms_norm_workload(clatch_dtype out, struct operand x, struct operand weight)
{
    struct workload workload = describe_map(out, x, weight);
    workload.call = call_rms_norm;
    return workload;
}

static clatch_status call_softmax(const struct workload *workload, clatch_stream *stream,
                                  clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_softmax(stream, tensors[0], tensors[1], tensors[2], 1.5);
}

struct workload softmax_workload(clatch_dtype out, struct operand x, struct operand mask)
{
    struct workload workload = describe_map(out, x, holding(CONTENT_MASK, 1, mask));
    workload.call = call_softmax;
    return workload;
}

static clatch_status call_fill(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_fill(stream, tensors[0], -2.7);
}

struct workload fill_workload(struct operand out)
{
    struct workload workload = describe(out, NO_TENSOR, NO_TENSOR);
    workload.call = call_fill;
    workload.tolerance = 0;
    return workload;
}

static clatch_status call_copy(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_copy(stream, tensors[0], tensors[1]);
}

struct workload copy_workload(struct operand out, struct operand x)
{
    struct workload workload = describe(out, x, NO_TENSOR);
    workload.call = call_copy;
    if (!is_quantised(x.dtype))
        workload.tolerance = 0;
    return workload;
}

static clatch_status call_reduce(const struct workload *workload, clatch_stream *stream,
                                 clatch_tensor *const *tensors)
{
    return clatch_reduce(stream, workload->reduce.kind, tensors[0], tensors[1],
                         workload->reduce.axis_count, workload->reduce.axes);
}

struct workload reduce_workload(clatch_reduction kind, struct operand out, struct operand x)
{
    struct workload workload = describe(out, x, NO_TENSOR);
    workload.call = call_reduce;
    workload.reduce.kind = kind;
    workload.reduce.axis_count = 0;
    for (int axis = 0; axis < operand_rank(&x); axis++)
        if (out.shape[axis] <= 1)
            workload.reduce.axes[workload.reduce.axis_count++] = axis;
    if (kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX)
        workload.tolerance = 0;
    return workload;
}

static clatch_status call_rope(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    clatch_rope_options options = workload->rope;
    options.divisors = tensors[3];
    return clatch_rope(stream, tensors[0], tensors[1], tensors[2], &options);
}

struct workload rope_workload(clatch_rope_layout layout, int64_t dimensions, struct operand x)
{
    const struct operand positions = TENSOR(CLATCH_I32, x.shape[0], 1);
    struct workload workload =
        describe_map(x.dtype, x, holding(CONTENT_INDICES, rope_positions, positions));
    workload.call = call_rope;
    workload.rope = (clatch_rope_options)CLATCH_ROPE_OPTIONS_INIT;
    workload.rope.layout = layout;
    workload.rope.dimensions = dimensions;
    if (dimensions)
        workload.operands[3] = holding(CONTENT_POSITIVE, 2, TENSOR(CLATCH_F32, dimensions / 2));
    /* The angle is an f32, so its rounding grows with the position. */
    workload.tolerance += rounding_growth * rope_positions * rounding_step(CLATCH_F32);
    return workload;
}

static struct operand row_indices(clatch_dtype dtype, struct operand rows, struct operand table)
{
    return holding(CONTENT_INDICES, (float)table.shape[0], TENSOR(dtype, rows.shape[0]));
}

static clatch_status call_gather(const struct workload *workload, clatch_stream *stream,
                                 clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_gather_rows(stream, tensors[0], tensors[1], tensors[2]);
}

struct workload gather_workload(struct operand rows, struct operand table, clatch_dtype indices)
{
    struct workload workload = copy_workload(rows, table);
    workload.call = call_gather;
    workload.operands[2] = row_indices(indices, rows, table);
    return workload;
}

static clatch_status call_scatter(const struct workload *workload, clatch_stream *stream,
                                  clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_scatter_rows(stream, tensors[0], tensors[1], tensors[2]);
}

struct workload scatter_workload(struct operand table, struct operand rows, clatch_dtype indices)
{
    struct workload workload = copy_workload(table, rows);
    workload.call = call_scatter;
    workload.operands[0] = table;
    workload.operands[2] = row_indices(indices, rows, table);
    return workload;
}

static clatch_status call_product(const struct workload *workload, clatch_stream *stream,
                                  clatch_tensor *const *tensors)
{
    clatch_gemm_options options = workload->gemm;
    options.bias = tensors[3];
    if (operand_rank(&workload->operands[2]) == 1)
        return clatch_gemv(stream, tensors[0], tensors[1], tensors[2], &options);
    return clatch_gemm(stream, tensors[0], tensors[1], tensors[2], &options);
}

static struct operand matrix(clatch_dtype dtype, int64_t batch, int64_t rows, int64_t columns,
                             char transpose)
{
    const int64_t outer = transpose == 't' ? columns : rows;
    const int64_t inner = transpose == 't' ? rows : columns;
    return batch ? TENSOR(dtype, batch, outer, inner) : TENSOR(dtype, outer, inner);
}

/* Takes the shapes of `c` and `b`, which tell GEMM from GEMV. */
static struct workload describe_product(struct gemm_problem problem, struct operand c,
                                        struct operand b)
{
    const struct operand a =
        matrix(problem.a, problem.batch, problem.m, problem.k, problem.transposes[0]);
    b.dtype = problem.b ? problem.b : problem.a;
    c.dtype = problem.c ? problem.c : problem.a;
    struct workload workload = describe(laid_out(problem.layout, c), laid_out(problem.layout, a),
                                        laid_out(problem.layout, b));
    workload.call = call_product;
    workload.flops = 2.0 * (double)operand_element_count(&c) * (double)problem.k;
    workload.gemm = (clatch_gemm_options)CLATCH_GEMM_OPTIONS_INIT;
    workload.gemm.transpose_a = problem.transposes[0] == 't';
    workload.gemm.transpose_b = problem.transposes[1] == 't';
    workload.gemm.precision = problem.precision;
    if (problem.precision == CLATCH_PRECISION_NARROW)
        workload.tolerance +=
            rounding_growth * fmax(rounding_step(a.dtype), rounding_step(b.dtype));
    if (problem.epilogue) {
        workload.operands[0].content = CONTENT_SIGNED;
        workload.operands[3] = TENSOR(CLATCH_F32, operand_length(&c, -1));
        workload.gemm.alpha = 0.3;
        workload.gemm.beta = -0.7;
        workload.gemm.activation = CLATCH_OP_GELU_TANH;
    }
    return workload;
}

struct workload gemm_workload(struct gemm_problem problem)
{
    struct workload workload =
        describe_product(problem, matrix(0, problem.batch, problem.m, problem.n, 'n'),
                         matrix(0, 0, problem.k, problem.n, problem.transposes[1]));
    workload.separable_rows = !workload.gemm.transpose_a;
    memcpy(workload.sizes, TENSOR(0, problem.m, problem.n, problem.k).shape, sizeof workload.sizes);
    return workload;
}

struct workload gemv_workload(struct gemm_problem problem)
{
    problem.batch = 0;
    return describe_product(problem, TENSOR(0, problem.m), TENSOR(0, problem.k));
}

static clatch_status call_attention(const struct workload *workload, clatch_stream *stream,
                                    clatch_tensor *const *tensors)
{
    clatch_attention_options options = workload->attention;
    options.mask = tensors[4];
    return clatch_attention(stream, tensors[0], tensors[1], tensors[2], tensors[3], &options);
}

struct workload attention_workload(struct attention_problem problem)
{
    const struct operand query = laid_out(
        problem.layout, TENSOR(problem.query, problem.heads, problem.queries, problem.head_size));
    const struct operand cache = laid_out(
        problem.layout, TENSOR(problem.cache, problem.groups, problem.keys, problem.head_size));
    /* Larger queries spread the scores, so that the result is more than the mean of the values. */
    struct workload workload =
        describe_map(problem.query, holding(CONTENT_SIGNED, 3, query), cache);
    workload.call = call_attention;
    workload.operands[3] = cache;
    if (problem.masked)
        workload.operands[4] =
            holding(CONTENT_MASK, 1, TENSOR(problem.cache, problem.queries, problem.keys));
    workload.attention = (clatch_attention_options)CLATCH_ATTENTION_OPTIONS_INIT;
    workload.attention.causal = problem.causal;
    workload.separable_rows = !problem.masked;
    workload.tolerance += rounding_growth * rounding_step(problem.cache);
    const double hidden_keys = problem.causal ? (double)(problem.queries - 1) / 2 : 0;
    workload.flops =
        4.0 * (double)operand_element_count(&query) * ((double)problem.keys - hidden_keys);
    memcpy(workload.sizes,
           TENSOR(0, problem.heads, problem.queries, problem.keys, problem.head_size).shape,
           sizeof workload.sizes);
    return workload;
}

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
        status = clatch_rms_norm(stream, t[NORMED], t[SUM], t[NORM_WEIGHT], norm_epsilon);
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
