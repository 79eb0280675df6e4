/* Recurrences. The rows of a state do not meet, so an item is a few of them, for all tokens. */
#include "cpu/ops.h"

enum {
    STATE_ROWS = 32
};

typedef float key_row[CLATCH_MAX_STATE_SIZE];

struct space {
    key_row states[STATE_ROWS], rates[STATE_ROWS];
    /* The token. */
    key_row q, k, gates, terms[2];
    float v[STATE_ROWS], out[STATE_ROWS];
};

/* An item's part of the task. */
struct part {
    const clatch_task *task;
    const struct loops *loops;
    struct block block;
    int64_t size;
    struct space *space;
};

static struct row token_row(const struct part *part, int place, struct position at, int64_t token)
{
    at.indices[at.rank++] = token;
    return task_row(part->task, place, &at);
}

static void read_token(const struct part *part, int place, int64_t token, int64_t first,
                       int64_t count, float *values)
{
    row_read(part->loops, row_from(token_row(part, place, part->block.outer, token), first), count,
             values);
}

static void read_gates_and_terms(const struct part *part, int64_t token)
{
    struct space *space = part->space;
    const clatch_recurrence_rule rule = part->task->params.recurrence.rule;
    if (rule == CLATCH_RECURRENCE_SELECTIVE) {
        read_token(part, CLATCH_RECURRENCE_GATES, token, part->block.row, part->block.rows,
                   space->gates);
        return;
    }
    read_token(part, CLATCH_RECURRENCE_GATES, token, 0, part->size, space->gates);
    if (rule == CLATCH_RECURRENCE_BONUS)
        read_token(part, CLATCH_RECURRENCE_TERMS, token, 0, part->size, space->terms[0]);
    for (int side = 0; rule == CLATCH_RECURRENCE_LOW_RANK && side < 2; side++) {
        struct position at = part->block.outer;
        at.indices[at.rank++] = side;
        row_read(part->loops, token_row(part, CLATCH_RECURRENCE_TERMS, at, token), part->size,
                 space->terms[side]);
    }
    if (rule == CLATCH_RECURRENCE_DELTA) {
        row_read(part->loops, token_row(part, CLATCH_RECURRENCE_TERMS, part->block.outer, token), 1,
                 space->terms[0]);
        apply_f32(part->loops, CLATCH_OP_EXP, space->gates, space->gates, space->gates, part->size);
    }
}

/* Updates one row of the state, and gives its output before the scale. */
static float advance(const struct part *part, int64_t row)
{
    const struct loops *loops = part->loops;
    const clatch_recurrence_rule rule = part->task->params.recurrence.rule;
    const int64_t size = part->size;
    struct space *space = part->space;
    float *state = space->states[row], value = space->v[row], old = 0;
    const float *decay = space->gates;
    if (rule == CLATCH_RECURRENCE_BONUS) {
        apply_f32(loops, CLATCH_OP_MULTIPLY, space->terms[1], space->terms[0], space->k, size);
        old =
            loops->dot(state, space->q, size) + value * loops->dot(space->terms[1], space->q, size);
    } else if (rule == CLATCH_RECURRENCE_LOW_RANK) {
        old = loops->dot(state, space->terms[0], size);
    } else if (rule == CLATCH_RECURRENCE_SELECTIVE) {
        loops->scale(space->terms[0], space->rates[row], space->gates[row], size);
        apply_f32(loops, CLATCH_OP_EXP, space->terms[0], space->terms[0], space->terms[0], size);
        decay = space->terms[0];
        value *= space->gates[row];
    }
    apply_f32(loops, CLATCH_OP_MULTIPLY, state, state, decay, size);
    if (rule == CLATCH_RECURRENCE_LOW_RANK)
        loops->add_scaled(state, space->terms[1], old, size);
    if (rule == CLATCH_RECURRENCE_DELTA)
        value = space->terms[0][0] * (value - loops->dot(state, space->k, size));
    loops->add_scaled(state, space->k, value, size);
    return rule == CLATCH_RECURRENCE_BONUS ? old : loops->dot(state, space->q, size);
}

static void run_rows(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const int64_t size = inner_length(call_input(call), 0);
    struct space *space = scratch;
    const struct part part = {
        task, call->loops,
        block_at(&task->operands[CLATCH_RECURRENCE_STATE], STATE_ROWS, size, item), size, space};
    const int64_t rows = part.block.rows;
    const struct matrix states = f32_matrix(space->states[0], CLATCH_MAX_STATE_SIZE, rows, size);
    matrix_copy(call->loops, states, task_block(task, CLATCH_RECURRENCE_STATE, &part.block));
    if (task->params.recurrence.rule == CLATCH_RECURRENCE_SELECTIVE)
        matrix_copy(call->loops, f32_matrix(space->rates[0], CLATCH_MAX_STATE_SIZE, rows, size),
                    task_block(task, CLATCH_RECURRENCE_TERMS, &part.block));

    for (int64_t token = 0; token < inner_length(call_output(call), 1); token++) {
        read_token(&part, CLATCH_OPERAND_IN, token, 0, size, space->q);
        read_token(&part, CLATCH_RECURRENCE_K, token, 0, size, space->k);
        read_token(&part, CLATCH_RECURRENCE_V, token, part.block.row, rows, space->v);
        read_gates_and_terms(&part, token);
        for (int64_t row = 0; row < rows; row++)
            space->out[row] = task->params.recurrence.scale * advance(&part, row);
        const struct row out = token_row(&part, CLATCH_OPERAND_OUT, part.block.outer, token);
        row_write(call->loops, row_from(out, part.block.row), rows, space->out);
    }
    matrix_copy(call->loops, task_block(task, CLATCH_RECURRENCE_NEXT_STATE, &part.block), states);
}

clatch_status cpu_recurrence(const struct cpu_call *call)
{
    const int64_t size = inner_length(call_input(call), 0);
    const struct job job = {
        .item_count = block_count(&call->task->operands[CLATCH_RECURRENCE_STATE], STATE_ROWS, size),
        .item_cost = STATE_ROWS * size * inner_length(call_output(call), 1),
        .scratch_bytes = sizeof(struct space),
        .context = call,
        .run_item = run_rows};
    return workers_run(call->workers, &job);
}
