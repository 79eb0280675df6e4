/* Adding windows into an image. An item is a row of the output. */
#include "cpu/ops.h"

#include <string.h>

/* Adds `taps`, a row of each window in one row of windows. */
static void add_windows(const struct cpu_call *call, const struct matrix *taps, float *sums,
                        float *tile)
{
    const clatch_window *window = &call->task->params.fold;
    const int64_t width = inner_length(call_output(call), 0);
    for (int64_t s = 0; s < taps->rows; s++) {
        const float *values = row_load(call->loops, matrix_row(taps, s, 0), taps->columns, tile);
        int64_t place = s * window->dilation[1] - window->padding_before[1];
        for (int64_t w = 0; w < taps->columns; w++, place += window->stride[1])
            if (place >= 0 && place < width)
                sums[place] += values[w];
    }
}

static void fold_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_window *window = &call->task->params.fold;
    const clatch_operand *windows = call_input(call);
    const int64_t width = inner_length(call_output(call), 0);
    const int down = call->task->batch_rank;
    struct position at = position_of(call_output(call), down + 1, item);
    const struct row out = task_row(call->task, CLATCH_OPERAND_OUT, &at);
    const int64_t place = at.indices[down] + window->padding_before[0];
    float *sums = memset(scratch, 0, (size_t)width * sizeof *sums);
    for (int64_t r = 0; r < inner_length(windows, 1); r++) {
        const int64_t start = place - r * window->dilation[0];
        at.indices[down] = start / window->stride[0];
        if (start < 0 || start % window->stride[0] || at.indices[down] >= windows->shape[down])
            continue;
        struct matrix taps = {
            row_moved(task_row(call->task, CLATCH_OPERAND_IN, &at), r * inner_stride(windows, 1)),
            inner_stride(windows, 0), inner_length(windows, 0), inner_length(windows, 2)};
        taps.first.stride = inner_stride(windows, 2);
        add_windows(call, &taps, sums, sums + width);
    }
    row_write(call->loops, out, width, sums);
}

clatch_status cpu_fold(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, fold_row);
    job.scratch_bytes = sizeof(float) * (size_t)(job.item_cost + inner_length(call_input(call), 2));
    return workers_run(call->workers, &job);
}
