/* GEMM, GEMV and attention. */
#include "cli/workloads/parts.h"

#include <math.h>
#include <string.h>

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
            ROUNDING_GROWTH * fmax(rounding_step(a.dtype), rounding_step(b.dtype));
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
    workload.tolerance += ROUNDING_GROWTH * rounding_step(problem.cache);
    const double hidden_keys = problem.causal ? (double)(problem.queries - 1) / 2 : 0;
    workload.flops =
        4.0 * (double)operand_element_count(&query) * ((double)problem.keys - hidden_keys);
    memcpy(workload.sizes,
           TENSOR(0, problem.heads, problem.queries, problem.keys, problem.head_size).shape,
           sizeof workload.sizes);
    return workload;
}
