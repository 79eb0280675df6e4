/* RMSNorm and softmax. An item is a row, which the scratch holds whole as f32. */
#include "cpu/ops.h"

#include <math.h>

/* values = op(values, row) */
static void combine(const struct loops *loops, clatch_op op, float *values, struct row row,
                    int64_t length)
{
    float tile[TILE];
    for (int64_t first = 0; first < length; first += TILE) {
        const int64_t count = min_i64(TILE, length - first);
        loops->elementwise(op, values + first, values + first,
                           row_load(loops, row_from(row, first), count, tile), count);
    }
}

static void norm_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const struct loops *loops = call->loops;
    const struct position position = call_batch(call, item);
    const int64_t length = inner_length(call_output(call), 0);
    const struct row weight = task_row(task, CLATCH_NORM_WEIGHT, &position);
    const struct row residual = task_row(task, CLATCH_NORM_RESIDUAL, &position);
    const struct row sum = task_row(task, CLATCH_NORM_SUM, &position);

    float *values = scratch;
    row_read(loops, task_row(task, CLATCH_OPERAND_IN, &position), length, values);
    if (residual.start)
        combine(loops, CLATCH_OP_ADD, values, residual, length);
    if (sum.start)
        row_write(loops, sum, length, values);
    double squares = 0.0;
    for (int64_t first = 0; first < length; first += TILE)
        squares += loops->dot(values + first, values + first, min_i64(TILE, length - first));
    const double factor = 1.0 / sqrt(squares / (double)length + task->params.norm_epsilon);
    loops->scale(values, values, (float)factor, length);
    if (weight.start)
        combine(loops, CLATCH_OP_MULTIPLY, values, weight, length);
    row_write(loops, task_row(task, CLATCH_OPERAND_OUT, &position), length, values);
}

static void softmax_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const struct loops *loops = call->loops;
    const struct position position = call_batch(call, item);
    const int64_t length = inner_length(call_output(call), 0);
    const struct row mask = task_row(task, CLATCH_SOFTMAX_MASK, &position);
    const struct row out = task_row(task, CLATCH_OPERAND_OUT, &position);

    float *values = scratch;
    const float *x = row_load(loops, task_row(task, CLATCH_OPERAND_IN, &position), length, values);
    loops->scale(values, x, task->params.softmax_scale, length);
    if (mask.start)
        combine(loops, CLATCH_OP_ADD, values, mask, length);
    const float largest = loops->fold(CLATCH_REDUCE_MAX, values, length);
    loops->exponentiate(values, largest == -INFINITY ? 0.0f : largest, length);
    double total = 0.0;
    for (int64_t first = 0; first < length; first += TILE)
        total += loops->fold(CLATCH_REDUCE_SUM, values + first, min_i64(TILE, length - first));
    float *result = row_target(out, values);
    loops->scale(result, values, total == 0.0 ? 0.0f : (float)(1.0 / total), length);
    row_write(loops, out, length, result);
}

static clatch_status run_rows(const struct cpu_call *call,
                              void (*run_item)(const void *, int64_t, void *))
{
    struct job job = job_over_rows(call, run_item);
    job.scratch_bytes = sizeof(float) * inner_length(call_output(call), 0);
    return workers_run(call->workers, &job);
}

clatch_status cpu_rms_norm(const struct cpu_call *call)
{
    return run_rows(call, norm_row);
}

clatch_status cpu_softmax(const struct cpu_call *call)
{
    return run_rows(call, softmax_row);
}
