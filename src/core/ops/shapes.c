/* Applying a kind's shape rule to a call. */
#include "core/ops/call.h"

#include <inttypes.h>

struct letter {
    int64_t length;
    /* The argument whose capital letter gave the length, if any. */
    const clatch_tensor *source;
    const char *source_name;
};

static bool is_capital(char letter)
{
    return letter <= 'Z';
}

static int letter_index(char letter)
{
    return letter - (is_capital(letter) ? 'A' : 'a');
}

static clatch_status measure(const struct call *call, int place, struct letter *letters)
{
    const clatch_operand *view = &call->op.task.operands[place];
    const clatch_tensor *tensor = call->tensors[place];
    for (const char *at = call->axes[place]; *at; at++) {
        const int from_end = (int)strlen(at) - 1;
        struct letter *letter = &letters[letter_index(*at)];
        const int64_t length = from_end < view->rank ? inner_length(view, from_end) : 1;
        if (!is_capital(*at)) {
            letter->length = letter->source || letter->length != 1 ? letter->length : length;
            continue;
        }
        TRY(check_rank(tensor, call->names[place], from_end + 1));
        if (letter->source && letter->length != length)
            return REFUSE("%s of shape %s has %c = %" PRId64 ", but %s of shape %s has %" PRId64,
                          letter->source_name, SHAPE_TEXT(&letter->source->view), *at,
                          letter->length, call->names[place], SHAPE_TEXT(&tensor->view), length);
        *letter = (struct letter){length, tensor, call->names[place]};
    }
    return CLATCH_OK;
}

clatch_status call_broadcast(struct call *call, int place, const clatch_operand *wanted)
{
    clatch_operand *view = &call->op.task.operands[place];
    if (layout_same_shape(view, wanted))
        return CLATCH_OK;
    const clatch_operand *given = &call->tensors[place]->view;
    const bool is_as_given = layout_same_shape(view, given);
    if (!layout_broadcast(view, wanted))
        return REFUSE(
            "%s has shape %s, %s not broadcast to %s", call->names[place], SHAPE_TEXT(given),
            is_as_given ? "which does" : "whose leading axes do",
            LIST_TEXT(is_as_given ? wanted->rank : call->op.task.batch_rank, wanted->shape));
    if (!tensor_count_fits(view))
        return REFUSE("%s broadcasts to %s, which has more than 2^56 elements", call->names[place],
                      SHAPE_TEXT(view));
    return CLATCH_OK;
}

static const clatch_operand *largest_input(const struct call *call)
{
    const clatch_operand *largest = NULL;
    for (int place = 0; place < call->op.task.operand_count; place++)
        if (call->op.storages[place] && !operand_has(&call->op.task, place, IS_WRITTEN) &&
            (!largest || layout_count(&call->tensors[place]->view) > layout_count(largest)))
            largest = &call->tensors[place]->view;
    return largest;
}

clatch_status call_require_shape(struct call *call, int place, const clatch_operand *wanted)
{
    /* Every op takes its outputs without const. */
    clatch_tensor *out = (clatch_tensor *)call->tensors[place];
    if (out->awaits_shape) {
        TRY(result_take_shape(call->stream, out, wanted, largest_input(call)));
        *op_add_operand(&call->op, place, out->storage) = out->view;
        call->new_results |= 1u << place;
    }
    if (!layout_same_shape(&call->op.task.operands[place], wanted))
        return REFUSE("%s has shape %s, but the result has shape %s", call->names[place],
                      SHAPE_TEXT(&out->view), SHAPE_TEXT(wanted));
    return CLATCH_OK;
}

/* The output has the batch axes. If it has no shape yet, they are what the inputs' broadcast to. */
static clatch_status measure_all(const struct call *call, struct letter *letters,
                                 clatch_operand *batch)
{
    const clatch_task *task = &call->op.task;
    batch->rank = 0;
    for (int place = 0; place < task->operand_count; place++) {
        if (!call->op.storages[place] || call->tensors[place]->awaits_shape)
            continue;
        TRY(measure(call, place, letters));
        const clatch_operand *view = &task->operands[place];
        if (place == CLATCH_OPERAND_OUT || call->tensors[CLATCH_OPERAND_OUT]->awaits_shape)
            layout_widen(batch, view->rank - (int)strlen(call->axes[place]), view->shape);
    }
    return CLATCH_OK;
}

clatch_status call_fit(struct call *call)
{
    clatch_task *task = &call->op.task;
    struct letter letters['Z' - 'A' + 1];
    for (int place = 0; place < task->operand_count; place++)
        for (const char *at = call->op.storages[place] ? call->axes[place] : ""; *at; at++)
            letters[letter_index(*at)] = (struct letter){.length = 1};
    clatch_operand wanted;
    TRY(measure_all(call, letters, &wanted));
    task->batch_rank = wanted.rank;
    for (int place = 0; place < task->operand_count; place++) {
        if (!call->op.storages[place])
            continue;
        wanted.rank = task->batch_rank;
        for (const char *at = call->axes[place]; *at; at++) {
            if (wanted.rank == CLATCH_MAX_RANK)
                return REFUSE("%s would have more than %d axes", call->names[place],
                              CLATCH_MAX_RANK);
            layout_append_axis(&wanted, letters[letter_index(*at)].length, 0);
        }
        TRY(operand_has(task, place, IS_WRITTEN) ? call_require_shape(call, place, &wanted)
                                                 : call_broadcast(call, place, &wanted));
    }
    return CLATCH_OK;
}

clatch_status call_fit_along(struct call *call, int axis)
{
    for (int place = 0; place < call->op.task.operand_count; place++)
        layout_move_axis_last(&call->op.task.operands[place], axis);
    return call_fit(call);
}
