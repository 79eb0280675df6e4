/* Rotary position embedding. Angles are in f64, so that far positions lose nothing. */
#include "cpu/ops.h"

#include <math.h>

/* The heads of a token share their turns, so a thread keeps the last ones. */
struct rope_scratch {
    const char *positions, *divisors, *components;
    /* A cosine and a sine for each pair, and then the row and its gain. */
    float values[];
};

static void forget_turns(const void *context, void *scratch)
{
    (void)context;
    *(struct rope_scratch *)scratch = (struct rope_scratch){0};
}

static int64_t position_for(const clatch_task *task, struct row positions, struct row components,
                            int64_t pair)
{
    if (!components.start)
        return row_integer(positions);
    const int64_t last = inner_length(&task->operands[CLATCH_ROPE_POSITIONS], 0) - 1;
    const int64_t component = row_integer(row_from(components, pair));
    return row_integer(row_from(positions, max_i64(0, min_i64(component, last))));
}

static void update_turns(const clatch_task *task, struct rope_scratch *scratch,
                         const struct position *at)
{
    const struct row positions = task_row(task, CLATCH_ROPE_POSITIONS, at),
                     divisors = task_row(task, CLATCH_ROPE_DIVISORS, at),
                     components = task_row(task, CLATCH_ROPE_COMPONENTS, at);
    if (scratch->positions == positions.start && scratch->divisors == divisors.start &&
        scratch->components == components.start)
        return;
    scratch->positions = positions.start;
    scratch->divisors = divisors.start;
    scratch->components = components.start;
    const clatch_rope_params *rope = &task->params.rope;
    if (!positions.start) {
        const int64_t pairs = rope->dimensions / 2;
        for (int64_t i = 0; divisors.start && i < rope->dimensions; i++)
            scratch->values[i % pairs * 2 + i / pairs] =
                *(const float *)row_from(divisors, i).start;
        return;
    }
    const double ratio = pow(rope->base, -2.0 / (double)rope->dimensions);
    double speed = rope->position_scale;
    for (int64_t pair = 0; pair < rope->dimensions / 2; pair++) {
        const double divisor = divisors.start ? *(const float *)row_from(divisors, pair).start : 1;
        const double angle =
            (double)position_for(task, positions, components, pair) * speed / divisor;
        scratch->values[2 * pair] = (float)(rope->magnitude * cos(angle));
        scratch->values[2 * pair + 1] = (float)(rope->magnitude * sin(angle));
        speed *= ratio;
    }
}

static void rotate(const clatch_rope_params *rope, const float *turns, float *row)
{
    const int64_t pairs = rope->dimensions / 2;
    const bool halves = rope->layout == CLATCH_ROPE_HALVES;
    const int64_t step = halves ? 1 : 2, gap = halves ? pairs : 1;
    for (int64_t pair = 0; pair < pairs; pair++, row += step, turns += 2) {
        const float x = row[0], y = row[gap];
        row[0] = x * turns[0] - y * turns[1];
        row[gap] = x * turns[1] + y * turns[0];
    }
}

static void normalise(float *row, const float *gain, int64_t length, float epsilon)
{
    double squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (double)row[i] * row[i];
    const double factor = 1 / sqrt(squares / (double)length + epsilon);
    for (int64_t i = 0; i < length; i++)
        row[i] = (float)(row[i] * factor * gain[i]);
}

static void rope_row(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const clatch_rope_params *rope = &task->params.rope;
    const struct position position = call_batch(call, item);
    struct row out = task_row(task, CLATCH_OPERAND_OUT, &position);
    if (task_operand(task, CLATCH_ROPE_INDICES)) {
        const int64_t index = row_integer(task_row(task, CLATCH_ROPE_INDICES, &position));
        if (index < 0 || index >= rope->index_limit)
            return;
        out = row_moved(out, index * rope->index_stride);
    }
    struct rope_scratch *scratch = memory;
    update_turns(task, scratch, &position);
    const int64_t length = inner_length(call_output(call), 0);
    float *row = scratch->values + rope->dimensions;
    row_read(call->loops, task_row(task, CLATCH_OPERAND_IN, &position), length, row);
    if (task_operand(task, CLATCH_ROPE_GAIN)) {
        row_read(call->loops, task_row(task, CLATCH_ROPE_GAIN, &position), length, row + length);
        normalise(row, row + length, length, rope->norm_epsilon);
    }
    rotate(rope, scratch->values, row + rope->offset);
    row_write(call->loops, out, length, row);
}

clatch_status cpu_rope(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, rope_row);
    const int64_t floats =
        call->task->params.rope.dimensions + 2 * inner_length(call_output(call), 0);
    job.scratch_bytes = sizeof(struct rope_scratch) + sizeof(float) * floats;
    job.prepare = forget_turns;
    /* Indices may repeat, and threads would race for such rows. */
    if (task_operand(call->task, CLATCH_ROPE_INDICES))
        job.item_cost = 0;
    return workers_run(call->workers, &job);
}
