/* Gathering and scattering rows. */
#include "core/ops/call.h"

/* Adds the source of the rows and the indices to a call that has its output. */
static clatch_status move_rows(struct call *call, const clatch_tensor *source, const char *name,
                               int64_t source_rows, const clatch_tensor *indices, int64_t count)
{
    const int64_t shape[] = {source_rows,
                             inner_length(&call->op.task.operands[CLATCH_OPERAND_OUT], 0)};
    TRY(call_bind(call, CLATCH_OPERAND_IN, source, name, 2, shape));
    TRY(call_bind(call, CLATCH_ROWS_INDICES, indices, "indices", 1, &count));
    TRY(check_float_cast(call));
    op_move_blocks_as_bytes(&call->op);
    return call_submit(call);
}

static clatch_status gather(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *table,
                            const clatch_tensor *indices)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_GATHER, out, "out", ANY_TYPE, 2));
    TRY(check_tensor(stream, table, "table", ANY_TYPE));
    TRY(check_rank(table, "table", 2));
    TRY(check_tensor(stream, indices, "indices", INDEX_TYPE));
    return move_rows(&call, table, "table", inner_length(&table->view, 1), indices,
                     inner_length(&out->view, 1));
}

clatch_status clatch_gather_rows(clatch_stream *stream, clatch_tensor *out,
                                 const clatch_tensor *table, const clatch_tensor *indices)
{
    return API_RESULT(gather(stream, out, table, indices));
}

static clatch_status scatter(clatch_stream *stream, clatch_tensor *table, const clatch_tensor *rows,
                             const clatch_tensor *indices)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SCATTER, table, "table", ANY_TYPE, 2));
    const bool same_type = rows && rows->view.dtype == table->view.dtype;
    TRY(check_tensor(stream, rows, "rows", same_type ? ANY_TYPE : UNQUANTISED_TYPE));
    TRY(check_tensor(stream, indices, "indices", INDEX_TYPE));
    TRY(check_rank(indices, "indices", 1));
    const int64_t count = inner_length(&indices->view, 0);
    return move_rows(&call, rows, "rows", count, indices, count);
}

clatch_status clatch_scatter_rows(clatch_stream *stream, clatch_tensor *table,
                                  const clatch_tensor *rows, const clatch_tensor *indices)
{
    return API_RESULT(scatter(stream, table, rows, indices));
}
