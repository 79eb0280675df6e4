/* Gathering, scattering and combining rows. */
#include "cpu/ops.h"

#include <string.h>

static void clear_row(const struct loops *loops, struct row row, int64_t count)
{
    if (row.stride == 1)
        memset(row.start, 0, dtype_bytes(row.dtype, count));
    else
        matrix_fill(loops, (struct matrix){row, 0, 1, count}, 0);
}

static void gather_row(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    struct position position = position_of(call_output(call), task->batch_rank + 1, item);
    const struct row out = task_row(task, CLATCH_OPERAND_OUT, &position);
    const int64_t index = row_integer(task_row(task, CLATCH_ROWS_INDICES, &position));
    position.rank = task->batch_rank;
    const struct matrix table = task_matrix(task, CLATCH_OPERAND_IN, &position);
    if (index >= 0 && index < table.rows)
        row_copy(call->loops, out, matrix_row(&table, index, 0), table.columns);
    else
        clear_row(call->loops, out, inner_length(call_output(call), 0));
}

clatch_status cpu_gather(const struct cpu_call *call)
{
    const struct job job = job_over_rows(call, gather_row);
    return workers_run(call->workers, &job);
}

/* An item is a strip of columns, so that a repeated index always keeps its last row. */
static void scatter_strip(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const int64_t strips = ceil_div(inner_length(call_output(call), 0), TILE);
    const struct position position = call_batch(call, item / strips);
    const struct matrix table = task_matrix(call->task, CLATCH_OPERAND_OUT, &position);
    const struct matrix rows = task_matrix(call->task, CLATCH_OPERAND_IN, &position);
    const struct row indices = task_row(call->task, CLATCH_ROWS_INDICES, &position);
    const int64_t first = item % strips * TILE, count = min_i64(TILE, table.columns - first);
    for (int64_t n = 0; n < rows.rows; n++) {
        const int64_t index = row_integer(row_from(indices, n));
        if (index >= 0 && index < table.rows)
            row_copy(call->loops, matrix_row(&table, index, first), matrix_row(&rows, n, first),
                     count);
    }
}

clatch_status cpu_scatter(const struct cpu_call *call)
{
    const clatch_operand *rows = call_input(call);
    const int64_t columns = inner_length(rows, 0);
    const struct job job = {.item_count = task_batch_count(call->task) * ceil_div(columns, TILE),
                            .item_cost = inner_length(rows, 1) * min_i64(columns, TILE),
                            .context = call,
                            .run_item = scatter_strip};
    return workers_run(call->workers, &job);
}

/* An op works on a copy of the strip, so that 16-bit floats are rounded once. */
static void combine_strip(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_op op = call->task->params.combining_op;
    const struct block block =
        block_at(call_output(call), inner_length(call_output(call), 1), TILE, item);
    const struct matrix out = task_block(call->task, CLATCH_OPERAND_OUT, &block),
                        table = task_block(call->task, CLATCH_OPERAND_IN, &block),
                        rows = task_matrix(call->task, CLATCH_COMBINE_ROWS, &block.outer);
    const struct row indices = task_row(call->task, CLATCH_COMBINE_INDICES, &block.outer);
    const clatch_dtype held = held_as(out.first.dtype);
    const struct matrix results = op ? matrix_over(scratch, held, out.columns, &out) : out;
    if (results.first.start != table.first.start)
        matrix_copy(call->loops, results, table);
    uint64_t tile[TILE];
    for (int64_t n = 0; n < rows.rows; n++) {
        const int64_t index = row_integer(row_from(indices, n));
        if (index < 0 || index >= out.rows)
            continue;
        const struct row result = matrix_row(&results, index, 0);
        row_copy(call->loops, op ? (struct row){(char *)tile, held, 1} : result,
                 matrix_row(&rows, n, block.column), out.columns);
        if (op)
            call->loops->apply(op, held, result.start, (const void *[]){result.start, tile, tile},
                               out.columns);
    }
    if (op)
        matrix_copy(call->loops, out, results);
}

clatch_status cpu_combine(const struct cpu_call *call)
{
    const clatch_operand *out = call_output(call);
    const int64_t rows = inner_length(out, 1), columns = min_i64(inner_length(out, 0), TILE),
                  updates = inner_length(&call->task->operands[CLATCH_COMBINE_INDICES], 0);
    const struct job job = {.item_count = block_count(out, rows, TILE),
                            .item_cost = (rows + updates) * columns,
                            .scratch_bytes =
                                call->task->params.combining_op
                                    ? (size_t)dtype_bytes(held_as(out->dtype), rows * columns)
                                    : 0,
                            .context = call,
                            .run_item = combine_strip};
    return workers_run(call->workers, &job);
}
