/* Padding. An item is a row of the output. */
#include "cpu/ops.h"

enum {
    NOWHERE = -1
};

static int64_t modulo(int64_t value, int64_t period)
{
    return (value % period + period) % period;
}

/* The element of x that a position of the output takes. */
static int64_t source_of(const struct cpu_call *call, int axis, int64_t position)
{
    const clatch_pad_params *pad = &call->task->params.pad;
    const int64_t length = call_input(call)->shape[axis], place = position - pad->before[axis];
    if (place >= 0 && place < length)
        return place;
    if (pad->padding == CLATCH_PAD_CONSTANT)
        return NOWHERE;
    if (pad->padding == CLATCH_PAD_EDGE || length == 1)
        return place < 0 ? 0 : length - 1;
    if (pad->padding == CLATCH_PAD_WRAP)
        return modulo(place, length);
    const int64_t phase = modulo(place, 2 * (length - 1));
    return min_i64(phase, 2 * (length - 1) - phase);
}

static void fill_row(const struct cpu_call *call, struct row row, int64_t count)
{
    matrix_fill(call->loops, (struct matrix){row, 0, 1, count}, call->task->params.pad.constant);
}

static void pad_row(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const int last = call_output(call)->rank - 1;
    const int64_t length = inner_length(call_output(call), 0);
    struct position at = position_of(call_output(call), last, item);
    const struct row out = task_row(call->task, CLATCH_OPERAND_OUT, &at);
    for (int axis = 0; axis < last; axis++)
        if ((at.indices[axis] = source_of(call, axis, at.indices[axis])) == NOWHERE) {
            fill_row(call, out, length);
            return;
        }
    const struct row x = task_row(call->task, CLATCH_OPERAND_IN, &at);
    const int64_t before = call->task->params.pad.before[last];
    const int64_t end = min_i64(before + inner_length(call_input(call), 0), length);
    for (int64_t done = 0, count; done < length; done += count) {
        const int64_t source = source_of(call, last, done);
        if (source == NOWHERE) {
            count = (done < before ? min_i64(before, length) : length) - done;
            fill_row(call, row_from(out, done), count);
        } else {
            count = done >= before && done < end ? end - done : 1;
            row_copy(call->loops, row_from(out, done), row_from(x, source), count);
        }
    }
}

clatch_status cpu_pad(const struct cpu_call *call)
{
    const struct job job = job_over_rows(call, pad_row);
    return workers_run(call->workers, &job);
}
