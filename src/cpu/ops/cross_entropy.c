/* Cross-entropy and its gradient. An item is a row. */
#include "cpu/ops.h"
#include "cpu/totals.h"

static void score_row(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const struct loops *loops = call->loops;
    const struct position at = call_batch(call, item);
    const struct row x = task_row(call->task, CLATCH_OPERAND_IN, &at),
                     of_x = task_row(call->task, CLATCH_ENTROPY_OF_X, &at);
    const int64_t length = inner_length(call_input(call), 0),
                  label = row_integer(task_row(call->task, CLATCH_ENTROPY_LABELS, &at));
    const bool counts = label >= 0 && label < length;
    float tile[TILE], peak = -INFINITY, own = 0, scale = 0;
    double total = 0;
    for (int64_t first = 0; counts && first < length; first += TILE) {
        const int64_t count = min_i64(TILE, length - first);
        const float *values = row_load(loops, row_from(x, first), count, tile);
        const float largest = loops->fold(CLATCH_REDUCE_MAX, values, count);
        if (!(largest <= peak)) {
            total *= exp((double)peak - largest);
            peak = largest;
        }
        loops->exponentiate(tile, values, (float)exp_shift(peak), count);
        total += loops->fold(CLATCH_REDUCE_SUM, tile, count);
    }
    if (counts)
        row_read(loops, row_from(x, label), 1, &own);
    const float loss = counts ? (float)((double)peak - own + log(total)) : 0;
    row_write(loops, task_row(call->task, CLATCH_OPERAND_OUT, &at), 1, &loss);
    if (!of_x.start)
        return;
    if (!counts) {
        matrix_fill(loops, (struct matrix){of_x, 0, 1, length}, 0);
        return;
    }
    row_read(loops, task_row(call->task, CLATCH_ENTROPY_SCALES, &at), 1, &scale);
    for (int64_t first = 0; first < length; first += TILE) {
        const int64_t count = min_i64(TILE, length - first);
        loops->exponentiate(tile, row_load(loops, row_from(x, first), count, tile),
                            (float)exp_shift(peak), count);
        loops->scale(tile, tile, (float)(scale / total), count);
        if (label >= first && label < first + count)
            tile[label - first] -= scale;
        row_write(loops, row_from(of_x, first), count, tile);
    }
}

clatch_status cpu_cross_entropy(const struct cpu_call *call)
{
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = inner_length(call_input(call), 0),
                            .context = call,
                            .run_item = score_row};
    return workers_run(call->workers, &job);
}
