/* Running sums and products. An item is a band of rows, which advance together a stretch at a time.
 */
#include "cpu/ops.h"
#include "cpu/totals.h"

#include <string.h>

enum {
    MAX_ROWS = 64,
    STRETCH_ELEMENTS = 4 * TILE,
};

struct scan {
    const struct cpu_call *call;
    int64_t rows;
};

struct scan_scratch {
    uint64_t values[STRETCH_ELEMENTS];
    struct total totals[MAX_ROWS];
};

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): only an absent operand has no start. */
static void run_sum(clatch_dtype dtype, struct total *total, void *out, const void *x,
                    int64_t count)
{
    struct sum sum = total->sum;
    uint64_t bits = total->value.bits;
    if (dtype == CLATCH_F32)
        for (int64_t i = 0; i < count; i++)
            ((float *)out)[i] = (float)(sum.rounded += ((const float *)x)[i]);
    else if (dtype == CLATCH_F64)
        for (int64_t i = 0; i < count; i++) {
            sum_add(&sum, ((const double *)x)[i]);
            ((double *)out)[i] = sum_value(sum);
        }
    else
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)out)[i] = bits += ((const uint64_t *)x)[i];
    total->sum = sum;
    total->value.bits = bits;
}

static void run_product(clatch_dtype dtype, struct total *total, void *out, const void *x,
                        int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (dtype == CLATCH_F32)
            ((float *)out)[i] = (float)(total->sum.rounded *= ((const float *)x)[i]);
        else if (dtype == CLATCH_F64)
            ((double *)out)[i] = total->sum.rounded *= ((const double *)x)[i];
        else
            ((uint64_t *)out)[i] = total->value.bits *= ((const uint64_t *)x)[i];
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

static void scan_rows(const void *context, int64_t item, void *memory)
{
    const struct scan *scan = context;
    const struct loops *loops = scan->call->loops;
    const clatch_dtype dtype = scan->call->task->params.reduce.arithmetic;
    const int64_t length = inner_length(call_output(scan->call), 0);
    struct scan_scratch *scratch = memory;
    struct block stretch = block_at(call_output(scan->call), scan->rows, length, item);
    memset(scratch->totals, 0, sizeof *scratch->totals * stretch.rows);
    const bool multiplies = scan->call->task->params.reduce.reduction == CLATCH_REDUCE_PROD;
    for (int64_t row = 0; multiplies && row < stretch.rows; row++)
        scratch->totals[row] = (struct total){.sum.rounded = 1, .value.bits = 1};
    for (stretch.columns = STRETCH_ELEMENTS / scan->rows; stretch.column < length;
         stretch.column += stretch.columns) {
        const struct matrix terms =
            matrix_load(loops, task_block(scan->call->task, CLATCH_OPERAND_IN, &stretch), dtype,
                        scratch->values);
        const struct matrix part = task_block(scan->call->task, CLATCH_OPERAND_OUT, &stretch);
        const bool direct = part.first.dtype == dtype && part.first.stride == 1;
        const struct matrix sums =
            direct ? part : matrix_over(scratch->values, dtype, part.columns, &part);
        for (int64_t row = 0; row < part.rows; row++)
            (multiplies ? run_product : run_sum)(dtype, &scratch->totals[row],
                                                 matrix_row(&sums, row, 0).start,
                                                 matrix_row(&terms, row, 0).start, part.columns);
        if (!direct)
            matrix_copy(loops, part, sums);
    }
}

clatch_status cpu_scan(const struct cpu_call *call)
{
    const clatch_operand *x = call_input(call);
    const int64_t length = inner_length(x, 0);
    struct scan scan = {call, min_i64(row_count(x), MAX_ROWS)};
    if (scan.rows > 1 && llabs(inner_stride(x, 1)) >= llabs(inner_stride(x, 0)))
        scan.rows = min_i64(ceil_div(TILE, length), scan.rows);
    const struct job job = {.item_count = block_count(x, scan.rows, length),
                            .item_cost = scan.rows * length,
                            .scratch_bytes = sizeof(struct scan_scratch),
                            .context = &scan,
                            .run_item = scan_rows};
    return workers_run(call->workers, &job);
}
