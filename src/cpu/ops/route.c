/* Picking experts and their shares. An item is a row. */
#include "cpu/ops.h"

#include <math.h>

/* A row that is all -infinity gives zeros. */
static void softmax(float *values, int64_t count)
{
    float peak = -INFINITY, total = 0;
    for (int64_t i = 0; i < count; i++)
        peak = fmaxf(peak, values[i]);
    for (int64_t i = 0; i < count; i++)
        total += values[i] = values[i] == -INFINITY ? 0 : expf(values[i] - peak);
    for (int64_t i = 0; total != 0 && i < count; i++)
        values[i] /= total;
}

/* In the order of top-k: NaN is the largest, and of equals the earlier wins. */
static bool comes_before(const float *keys, int64_t a, int64_t b)
{
    if (isnan(keys[a]) || isnan(keys[b]))
        return isnan(keys[a]) && (!isnan(keys[b]) || a < b);
    return keys[a] > keys[b] || (keys[a] == keys[b] && a < b);
}

static int64_t next_best(const float *keys, int64_t count, int64_t last)
{
    int64_t best = -1;
    for (int64_t place = 0; place < count; place++)
        if ((last < 0 || comes_before(keys, last, place)) &&
            (best < 0 || comes_before(keys, place, best)))
            best = place;
    return best;
}

static void route_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_route_params *params = &call->task->params.route;
    const struct position at = call_batch(call, item);
    const int64_t count = inner_length(call_input(call), 0),
                  slots = inner_length(call_output(call), 0);
    float *scores = scratch, *shares = scores + 2 * count;
    row_read(call->loops, task_row(call->task, CLATCH_OPERAND_IN, &at), count, scores);
    if (params->takes_logits)
        softmax(scores, count);
    const struct row given_keys = task_row(call->task, CLATCH_ROUTE_KEYS, &at);
    const float *keys =
        given_keys.start ? row_load(call->loops, given_keys, count, scores + count) : scores;

    const struct row choices = task_row(call->task, CLATCH_ROUTE_CHOICES, &at);
    float total = 0;
    for (int64_t slot = 0, place = -1; slot < slots; slot++) {
        place = next_best(keys, count, place);
        total += shares[slot] = scores[place];
        row_copy(call->loops, row_from(choices, slot), (struct row){(char *)&place, CLATCH_I64, 1},
                 1);
    }
    if (params->sharing == CLATCH_SHARE_SOFTMAX)
        softmax(shares, slots);
    for (int64_t slot = 0; params->sharing == CLATCH_SHARE_OF_TOTAL && slot < slots; slot++)
        shares[slot] /= total < params->least_total ? params->least_total : total;
    call->loops->scale(shares, shares, params->scale, slots);
    row_write(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &at), slots, shares);
}

clatch_status cpu_route(const struct cpu_call *call)
{
    const int64_t count = inner_length(call_input(call), 0);
    struct job job = job_over_rows(call, route_row);
    job.scratch_bytes = 3 * (size_t)count * sizeof(float);
    job.item_cost *= count;
    return workers_run(call->workers, &job);
}
