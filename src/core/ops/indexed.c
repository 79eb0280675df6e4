/* Gathering, scattering and combining rows. */
#include "base/dtype.h"
#include "core/ops/call.h"

static clatch_status move_rows(clatch_stream *stream, clatch_task_kind kind, clatch_tensor *out,
                               const clatch_tensor *source, const clatch_tensor *indices)
{
    struct call call;
    TRY(call_begin(&call, stream, kind, TENSORS(out, source, indices), NULL));
    if (kind == CLATCH_TASK_SCATTER && out->awaits_shape)
        return REFUSE("table is a result that no op has written");
    if (kind == CLATCH_TASK_SCATTER && source->view.dtype != out->view.dtype)
        TRY(check_type(source->view.dtype, "rows", UNQUANTISED_TYPE));
    TRY(check_float_cast(&call));
    TRY(call_fit(&call));
    op_move_blocks_as_bytes(&call.op);
    return call_submit(&call);
}

clatch_status clatch_gather_rows(clatch_stream *stream, clatch_tensor *out,
                                 const clatch_tensor *table, const clatch_tensor *indices)
{
    API_CALL;
    return move_rows(stream, CLATCH_TASK_GATHER, out, table, indices);
}

clatch_status clatch_scatter_rows(clatch_stream *stream, clatch_tensor *table,
                                  const clatch_tensor *rows, const clatch_tensor *indices)
{
    API_CALL;
    return move_rows(stream, CLATCH_TASK_SCATTER, table, rows, indices);
}

clatch_status clatch_combine_rows(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                  const clatch_tensor *table, const clatch_tensor *rows,
                                  const clatch_tensor *indices)
{
    API_CALL;
    if (op != CLATCH_OP_NONE && op != CLATCH_OP_ADD && op != CLATCH_OP_MULTIPLY &&
        op != CLATCH_OP_MAXIMUM && op != CLATCH_OP_MINIMUM)
        return REFUSE("op is %d, but must be none, add, multiply, maximum or minimum", (int)op);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_COMBINE, TENSORS(out, table, rows, indices), NULL));
    if (op != CLATCH_OP_NONE && op != CLATCH_OP_ADD)
        TRY(check_type(out->view.dtype, "out", REAL_TYPE));
    TRY(check_float_cast(&call));
    if (rows->view.dtype != out->view.dtype &&
        !(dtype_is_float(rows->view.dtype) && dtype_is_float(out->view.dtype)))
        return REFUSE("rows has type %s, but out has type %s", clatch_dtype_name(rows->view.dtype),
                      clatch_dtype_name(out->view.dtype));
    TRY(call_fit(&call));
    if (inner_length(&indices->view, 0) > INT32_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "indices has shape %s, but N must be below 2^31",
                    SHAPE_TEXT(&indices->view));
    call.op.task.params.combining_op = op;
    return call_submit(&call);
}
