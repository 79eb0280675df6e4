/* Reductions, dot products and running sums. */
#include "cli/workloads/parts.h"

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

static clatch_status call_variance(const struct workload *workload, clatch_stream *stream,
                                   clatch_tensor *const *tensors)
{
    return clatch_variance(stream, tensors[0], tensors[1], workload->reduce.axis_count,
                           workload->reduce.axes, 1);
}

struct workload sample_variance_workload(struct operand out, struct operand x)
{
    struct workload workload = reduce_workload(CLATCH_REDUCE_VAR, out, x);
    workload.call = call_variance;
    return workload;
}

static clatch_status call_dot(const struct workload *workload, clatch_stream *stream,
                              clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_dot(stream, tensors[0], tensors[1], tensors[2]);
}

struct workload dot_workload(struct operand out, struct operand x)
{
    struct workload workload = describe(out, x, x);
    workload.call = call_dot;
    return workload;
}

static clatch_status call_cumulative_sum(const struct workload *workload, clatch_stream *stream,
                                         clatch_tensor *const *tensors)
{
    return clatch_cumulative_sum(stream, tensors[0], tensors[1], workload->axis);
}

struct workload cumulative_sum_workload(clatch_dtype out, struct operand x, int axis)
{
    struct workload workload = describe_map(out, x, NO_TENSOR);
    workload.call = call_cumulative_sum;
    workload.axis = axis;
    return workload;
}
