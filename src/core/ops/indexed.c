/* Gathering and scattering rows. */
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
