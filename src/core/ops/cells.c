/* Recurrent cells. */
#include "backend/cells.h"
#include "core/ops/call.h"

#include <math.h>

static clatch_status read_params(const clatch_cell_options *options, clatch_cell_params *params)
{
    if ((unsigned)options->cell > CLATCH_CELL_LSTM_COUPLED)
        return REFUSE("%d is not a clatch_cell", (int)options->cell);
    if (!(options->clip >= 0))
        return REFUSE("clip is %g, but must be 0 or more", options->clip);
    params->cell = options->cell;
    params->clip = options->clip > 0 ? (float)options->clip : INFINITY;
    for (int at = 0; at < (int)COUNT_OF(params->activations); at++) {
        const clatch_op op = options->activations[at];
        if (op && op != CLATCH_OP_SIGMOID && op != CLATCH_OP_TANH && op != CLATCH_OP_RELU)
            return REFUSE("activations[%d] is %d, but must be none, sigmoid, tanh or relu", at,
                          (int)op);
        const bool is_of_gates = at == 0 && options->cell != CLATCH_CELL_PLAIN;
        params->activations[at] = op ? op : is_of_gates ? CLATCH_OP_SIGMOID : CLATCH_OP_TANH;
    }
    return CLATCH_OK;
}

static clatch_status require_length(const struct call *call, int place, int from_end,
                                    int64_t wanted)
{
    const clatch_operand *operand = task_operand(&call->op.task, place);
    if (operand && inner_length(operand, from_end) != wanted)
        return REFUSE("%s has shape %s, but this cell needs a length of %" PRId64 " on axis %d",
                      call->names[place], SHAPE_TEXT(&call->tensors[place]->view), wanted,
                      -1 - from_end);
    return CLATCH_OK;
}

clatch_status clatch_run_cells(clatch_stream *stream, clatch_tensor *out, clatch_tensor *next_state,
                               const clatch_tensor *state, const clatch_tensor *inputs,
                               const clatch_tensor *weights, const clatch_cell_options *options)
{
    API_CALL;
    clatch_cell_options chosen = CLATCH_CELL_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_CELLS,
                   TENSORS(next_state, inputs, weights, state, out, chosen.terms, chosen.steps),
                   NULL));
    TRY(read_params(&chosen, &call.op.task.params.cells));
    TRY(call_fit(&call));
    const struct cell_shape shape = shape_of_cell(chosen.cell);
    const int64_t size = inner_length(&weights->view, 0);
    TRY(require_length(&call, CLATCH_CELLS_WEIGHTS, 1, shape.gates * size));
    TRY(require_length(&call, CLATCH_CELLS_STATE, 1, shape.states));
    TRY(require_length(&call, CLATCH_CELLS_TERMS, 0, shape.terms * size));
    return call_submit(&call);
}
