/* Recurrent cells. An item is a sequence. */
#include "backend/cells.h"
#include "cpu/ops.h"

#include <math.h>
#include <string.h>

enum {
    /* The rows of a sequence's scratch memory, before its weights. */
    STATE_ROWS = 2,
    GATE_ROWS = 4,
    TERM_ROWS = 3,
    SCRATCH_ROWS = STATE_ROWS + 2 * GATE_ROWS + TERM_ROWS,
};

struct sequence {
    const struct loops *loops;
    const clatch_cell_params *params;
    int64_t size;
    struct matrix weights;
    /* `memory` is an LSTM's c, or a GRU's h after its reset. */
    float *hidden, *memory, *inputs, *sums, *terms;
};

static float activate(clatch_op op, float x)
{
    if (op == CLATCH_OP_RELU)
        return x < 0 ? 0 : x;
    return op == CLATCH_OP_TANH ? tanhf(x) : 1 / (1 + expf(-x));
}

static float open_gate(const struct sequence *sequence, int activation, int64_t row, float more)
{
    const float clip = sequence->params->clip, sum = sequence->inputs[row] + more;
    return activate(sequence->params->activations[activation], sum > clip    ? clip
                                                               : sum < -clip ? -clip
                                                                             : sum);
}

static void multiply(const struct sequence *sequence, const float *vector, int64_t first,
                     int64_t end)
{
    for (int64_t row = first; row < end; row++)
        sequence->sums[row] = sequence->loops->dot(
            (const float *)matrix_row(&sequence->weights, row, 0).start, vector, sequence->size);
}

static void step_gru(const struct sequence *sequence)
{
    const int64_t size = sequence->size;
    const bool resets_late = sequence->params->cell == CLATCH_CELL_GRU_LATE_RESET;
    const float *sums = sequence->sums;
    float *hidden = sequence->hidden, *reset = sequence->memory;
    multiply(sequence, hidden, 0, 2 * size);
    for (int64_t unit = 0; unit < size; unit++)
        reset[unit] = open_gate(sequence, 0, size + unit, sums[size + unit]) *
                      (resets_late ? 1 : hidden[unit]);
    multiply(sequence, resets_late ? hidden : reset, 2 * size, 3 * size);
    for (int64_t unit = 0; unit < size; unit++) {
        const float kept = open_gate(sequence, 0, unit, sums[unit]),
                    sum = sums[2 * size + unit] + sequence->terms[unit],
                    fresh = open_gate(sequence, 1, 2 * size + unit,
                                      resets_late ? reset[unit] * sum : sum);
        hidden[unit] = (1 - kept) * fresh + kept * hidden[unit];
    }
}

static float peeping_gate(const struct sequence *sequence, int gate, int64_t unit)
{
    const int64_t row = gate * sequence->size + unit;
    const float peep =
        sequence->terms[row] != 0 ? sequence->terms[row] * sequence->memory[unit] : 0;
    return open_gate(sequence, 0, row, sequence->sums[row] + peep);
}

static void step_lstm(const struct sequence *sequence)
{
    const int64_t size = sequence->size;
    multiply(sequence, sequence->hidden, 0, 4 * size);
    for (int64_t unit = 0; unit < size; unit++) {
        const float taken = peeping_gate(sequence, 0, unit),
                    kept = sequence->params->cell == CLATCH_CELL_LSTM_COUPLED
                               ? 1 - taken
                               : peeping_gate(sequence, 2, unit),
                    fresh =
                        open_gate(sequence, 1, 3 * size + unit, sequence->sums[3 * size + unit]);
        sequence->memory[unit] = kept * sequence->memory[unit] + taken * fresh;
        sequence->hidden[unit] = peeping_gate(sequence, 1, unit) *
                                 activate(sequence->params->activations[2], sequence->memory[unit]);
    }
}

static void take_step(const struct sequence *sequence)
{
    if (sequence->params->cell >= CLATCH_CELL_LSTM) {
        step_lstm(sequence);
    } else if (sequence->params->cell != CLATCH_CELL_PLAIN) {
        step_gru(sequence);
    } else {
        multiply(sequence, sequence->hidden, 0, sequence->size);
        for (int64_t unit = 0; unit < sequence->size; unit++)
            sequence->hidden[unit] = open_gate(sequence, 0, unit, sequence->sums[unit]);
    }
}

static void run_sequence(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const struct cell_shape shape = shape_of_cell(task->params.cells.cell);
    const struct position at = call_batch(call, item);
    const struct matrix inputs = task_matrix(task, CLATCH_OPERAND_IN, &at),
                        out = task_matrix(task, CLATCH_CELLS_OUTPUTS, &at);
    const int64_t size = out.columns;
    struct sequence sequence = {call->loops, &task->params.cells, size, .hidden = scratch};
    sequence.memory = sequence.hidden + size;
    sequence.inputs = sequence.memory + size;
    sequence.sums = sequence.inputs + GATE_ROWS * size;
    sequence.terms = sequence.sums + GATE_ROWS * size;
    sequence.weights = matrix_load(call->loops, task_matrix(task, CLATCH_CELLS_WEIGHTS, &at),
                                   CLATCH_F32, sequence.terms + TERM_ROWS * size);
    memset(sequence.terms, 0, sizeof(float) * TERM_ROWS * (size_t)size);
    if (task_operand(task, CLATCH_CELLS_TERMS) && shape.terms)
        row_read(call->loops, task_row(task, CLATCH_CELLS_TERMS, &at), shape.terms * size,
                 sequence.terms);
    const struct matrix state = f32_matrix(sequence.hidden, size, shape.states, size);
    matrix_copy(call->loops, state, task_matrix(task, CLATCH_CELLS_STATE, &at));

    const int64_t asked = task_operand(task, CLATCH_CELLS_STEPS)
                              ? row_integer(task_row(task, CLATCH_CELLS_STEPS, &at))
                              : out.rows;
    const int64_t steps = asked < 0 ? -max_i64(asked, -out.rows) : min_i64(asked, out.rows);
    for (int64_t done = 0; done < steps; done++) {
        const int64_t time = asked < 0 ? steps - 1 - done : done;
        row_read(call->loops, matrix_row(&inputs, time, 0), inputs.columns, sequence.inputs);
        take_step(&sequence);
        row_write(call->loops, matrix_row(&out, time, 0), size, sequence.hidden);
    }
    if (steps < out.rows)
        matrix_fill(call->loops, matrix_part(out, steps, 0, out.rows, size), 0);
    matrix_copy(call->loops, task_matrix(task, CLATCH_OPERAND_OUT, &at), state);
}

clatch_status cpu_cells(const struct cpu_call *call)
{
    const int64_t size = inner_length(call_output(call), 0),
                  rows = inner_length(call_input(call), 0);
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = rows * size,
                            .scratch_bytes = sizeof(float) * (size_t)((SCRATCH_ROWS + rows) * size),
                            .context = call,
                            .run_item = run_sequence};
    return workers_run(call->workers, &job);
}
