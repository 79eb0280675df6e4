/* The factors and shifts of a group norm. */
#include "cpu/ops.h"

#include <math.h>

struct moments {
    double count, mean, squares;
};

/* Two passes over each tile, and Chan's merge. */
static void absorb(const struct loops *loops, struct moments *all, const float *tile, int64_t count)
{
    const float centre = tile[0] + loops->deviate(tile, tile[0], count).sum / (float)count;
    const struct deviations own = loops->deviate(tile, centre, count);
    const double rest = own.sum / (double)count, gap = centre + rest - all->mean,
                 share = (double)count / (all->count + (double)count);
    all->squares += own.squares - rest * own.sum + gap * share * gap * all->count;
    all->mean += gap * share;
    all->count += (double)count;
}

static struct moments measure(const struct loops *loops, struct matrix x)
{
    if (is_column_major(&x))
        x = matrix_transposed(x);
    const int64_t columns = min_i64(x.columns, TILE), rows = TILE / columns;
    struct moments all = {0};
    float tile[TILE];
    for (int64_t row = 0; row < x.rows; row += rows)
        for (int64_t column = 0; column < x.columns; column += columns) {
            const struct matrix part = matrix_part(x, row, column, rows, columns);
            matrix_copy(loops, f32_matrix(tile, part.columns, part.rows, part.columns), part);
            absorb(loops, &all, tile, part.rows * part.columns);
        }
    return all;
}

static struct row term_at(const struct cpu_call *call, int place, const struct position *at,
                          int64_t group, int64_t channel)
{
    const struct matrix terms = task_matrix(call->task, place, at);
    return matrix_row(&terms, group, channel);
}

static void find_terms(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const int64_t groups = inner_length(call_output(call), 1), group = item % groups,
                  channels = inner_length(call_output(call), 0);
    const struct position at = call_batch(call, item / groups);
    const struct matrix x = task_matrix(call->task, CLATCH_OPERAND_IN, &at);
    const struct moments all =
        measure(call->loops, matrix_part(x, group * channels, 0, channels, x.columns));
    const double inverse = 1 / sqrt(all.squares / all.count + call->task->params.norm_epsilon);
    for (int64_t channel = 0; channel < channels; channel++) {
        float weight = 1, bias = 0;
        if (task_operand(call->task, CLATCH_GROUP_WEIGHT))
            row_read(call->loops, term_at(call, CLATCH_GROUP_WEIGHT, &at, group, channel), 1,
                     &weight);
        if (task_operand(call->task, CLATCH_GROUP_BIAS))
            row_read(call->loops, term_at(call, CLATCH_GROUP_BIAS, &at, group, channel), 1, &bias);
        const float factor = (float)(inverse * weight), shift = (float)(all.mean * factor - bias);
        row_write(call->loops, term_at(call, CLATCH_OPERAND_OUT, &at, group, channel), 1, &factor);
        row_write(call->loops, term_at(call, CLATCH_GROUP_SHIFTS, &at, group, channel), 1, &shift);
    }
}

clatch_status cpu_group_terms(const struct cpu_call *call)
{
    const clatch_operand *out = call_output(call);
    const struct job job = {.item_count = task_batch_count(call->task) * inner_length(out, 1),
                            .item_cost = inner_length(out, 0) * inner_length(call_input(call), 0),
                            .context = call,
                            .run_item = find_terms};
    return workers_run(call->workers, &job);
}
