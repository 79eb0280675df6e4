/* Elementwise ops, and those that only move elements. */
#include "base/dtype.h"
#include "cli/workloads/parts.h"

static clatch_status call_elementwise(const struct workload *workload, clatch_stream *stream,
                                      clatch_tensor *const *tensors)
{
    if (clatch_op_arity(workload->op) == 1)
        return clatch_unary(stream, workload->op, tensors[0], tensors[1]);
    if (tensors[3])
        return clatch_elementwise(stream, workload->op, tensors[0], 3,
                                  (const clatch_input[]){clatch_input_tensor(tensors[1]),
                                                         clatch_input_tensor(tensors[2]),
                                                         clatch_input_tensor(tensors[3])});
    if (!tensors[2])
        return clatch_binary(stream, workload->op, tensors[0], tensors[0], tensors[1]);
    return clatch_binary(stream, workload->op, tensors[0], tensors[1], tensors[2]);
}

struct workload elementwise_workload(clatch_op op, clatch_dtype out, struct operand a,
                                     struct operand b)
{
    const int arity = clatch_op_arity(op);
    struct workload workload = describe_map(out, a, arity > 1 ? b : NO_TENSOR);
    workload.call = call_elementwise;
    workload.op = op;
    if (arity == 3)
        workload.operands[3] = b;
    if (arity == 2 && !b.dtype)
        workload.operands[0].content = CONTENT_SIGNED;
    if (op == CLATCH_OP_NEXTAFTER)
        workload.tolerance = 0;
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

static clatch_status call_axpy(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_axpy(stream, tensors[0], -1.7, tensors[1]);
}

struct workload axpy_workload(struct operand x)
{
    struct workload workload = describe(x, x, NO_TENSOR);
    workload.call = call_axpy;
    workload.operands[0] = x;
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
    if (!dtype_is_quantised(x.dtype))
        workload.tolerance = 0;
    return workload;
}

static clatch_status call_concat(const struct workload *workload, clatch_stream *stream,
                                 clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_concat(stream, tensors[0], 2,
                         (const clatch_tensor *const[]){tensors[1], tensors[2]}, -1);
}

struct workload concat_workload(struct operand first, struct operand second)
{
    struct operand out = first;
    out.shape[operand_rank(&out) - 1] += operand_length(&second, -1);
    struct workload workload = copy_workload(out, first);
    workload.call = call_concat;
    workload.operands[2] = second;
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
