/* A step of Adam. An item is a tile of a row. */
#include "cpu/ops.h"

#include <math.h>

static float number_at(const struct cpu_call *call, int place, const struct block *block)
{
    float number = 1;
    if (task_operand(call->task, place))
        row_read(call->loops, task_block(call->task, place, block).first, 1, &number);
    return number;
}

static void step_tile(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_adam_params *params = &call->task->params.adam;
    const struct block block = block_at(call_output(call), 1, TILE, item);
    const float step = number_at(call, CLATCH_ADAM_STEPS, &block),
                speed = params->rate * number_at(call, CLATCH_ADAM_RATE, &block);
    if (step <= 0)
        return;
    float(*tiles)[TILE] = scratch;
    for (int place = 0; place < CLATCH_ADAM_STEPS; place++)
        if (task_operand(call->task, place))
            row_read(call->loops, task_block(call->task, place, &block).first, block.columns,
                     tiles[place]);
    const bool has_peaks = task_operand(call->task, CLATCH_ADAM_PEAKS);
    const float stride = speed / -expm1f(step * params->log_betas[0]),
                unbiasing = 1 / -expm1f(step * params->log_betas[1]);
    float *weights = tiles[CLATCH_OPERAND_OUT], *means = tiles[CLATCH_ADAM_MEANS],
          *squares = tiles[CLATCH_ADAM_SQUARES], *peaks = tiles[CLATCH_ADAM_PEAKS];
    for (int64_t i = 0; i < block.columns; i++) {
        const float change = params->sign * tiles[CLATCH_OPERAND_IN][i] +
                             (params->added_decay != 0 ? params->added_decay * weights[i] : 0);
        means[i] = params->betas[0] * means[i] + params->shares[0] * change;
        squares[i] = params->betas[1] * squares[i] + params->shares[1] * change * change;
        peaks[i] =
            has_peaks && !(peaks[i] <= squares[i] || isnan(squares[i])) ? peaks[i] : squares[i];
        weights[i] = weights[i] * (1 - speed * params->decoupled_decay) -
                     stride * means[i] / (sqrtf(peaks[i] * unbiasing) + params->epsilon);
    }
    for (int place = 0; place < CLATCH_ADAM_STEPS; place++)
        if (task_operand(call->task, place) && operand_has(call->task, place, IS_WRITTEN))
            row_write(call->loops, task_block(call->task, place, &block).first, block.columns,
                      tiles[place]);
}

clatch_status cpu_adam(const struct cpu_call *call)
{
    const struct job job = {.item_count = block_count(call_output(call), 1, TILE),
                            .item_cost = CLATCH_ADAM_STEPS *
                                         min_i64(inner_length(call_output(call), 0), TILE),
                            .scratch_bytes = sizeof(float[CLATCH_ADAM_STEPS][TILE]),
                            .context = call,
                            .run_item = step_tile};
    return workers_run(call->workers, &job);
}
