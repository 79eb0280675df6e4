/* Plays a script at other lengths. Each view and op passes the checks that its lengths can fail,
 * and each fusion proves its conditions again, so the result is right whatever has changed. */
#include "base/dtype.h"
#include "core/graph/graph.h"

#include <inttypes.h>
#include <stdlib.h>

struct player {
    const struct script *script;
    struct recording *recording;
    /* One for each term, and for each step. */
    int64_t *values;
    clatch_operand *views;
};

static int64_t value_of(const struct player *player, int64_t length)
{
    return script_value(player->script, player->values, length);
}

/* Its axes keep their order in memory. */
static clatch_status resize_temporary(const struct player *player, const struct step *step,
                                      clatch_operand *view)
{
    clatch_operand packed;
    for (int axis = 0; axis < view->rank; axis++)
        view->shape[axis] = value_of(player, step->lengths[axis]);
    TRY(tensor_describe(view->dtype, view->rank, view->shape, &packed));
    int order[CLATCH_MAX_RANK];
    int64_t stride = 1;
    for (int at = layout_order_axes(&step->view, view->rank, order) - 1; at >= 0; at--) {
        view->strides[order[at]] = stride;
        stride *= view->shape[order[at]];
    }
    struct temporary *temporary = &player->recording->temporaries[step->temporary];
    temporary->bytes = dtype_bytes(view->dtype, layout_count(view));
    return storage_check_size(player->recording->device, temporary->bytes);
}

static clatch_status play_step(const struct player *player, const struct step *step,
                               clatch_operand *view)
{
    struct view_change change = step->change;
    for (int at = 0; at < change.count; at++)
        change.numbers[at] = value_of(player, change.numbers[at]);
    *view = step->view;
    if (change.kind == VIEW_OF_ALL)
        TRY(resize_temporary(player, step, view));
    else if (change.kind != VIEW_ANY)
        TRY(view_apply(&change, &player->views[step->base], view));
    bool fits = !step->is_rigid || layout_equal(view, &step->view);
    for (int axis = 0; axis < view->rank; axis++)
        fits &= view->shape[axis] == value_of(player, step->lengths[axis]) &&
                (view->shape[axis] > 1) == (step->view.shape[axis] > 1);
    if (!fits)
        return REFUSE("a tensor of shape %s cannot become %s: %s", SHAPE_TEXT(&step->view),
                      SHAPE_TEXT(view),
                      step->is_rigid ? "the recording relies on its layout"
                                     : "lengths of 0 and 1 need a recording of their own");
    return view_check(view, step->address,
                      step->temporary < 0 ? step->bytes
                                          : player->recording->temporaries[step->temporary].bytes);
}

static clatch_status play_operand(const struct player *player,
                                  const struct scripted_operand *operand, struct op *op, int place)
{
    clatch_operand *view = op_add_operand(op, place, operand->storage);
    *view = operand->view;
    for (int axis = 0; axis < view->rank; axis++) {
        view->shape[axis] = value_of(player, view->shape[axis]);
        if (operand->step != NO_STEP && operand->axes[axis] != NO_AXIS)
            view->strides[axis] = player->views[operand->step].strides[operand->axes[axis]];
    }
    if (operand->step == NO_STEP)
        return CLATCH_OK;
    view->byte_offset = player->views[operand->step].byte_offset;
    if (operand_has(&op->task, place, IS_WRITTEN) && layout_may_overlap_itself(view))
        return REFUSE("an output of shape %s would overlap itself", SHAPE_TEXT(view));
    return tensor_count_fits(view) ? CLATCH_OK
                                   : REFUSE("%s has more than 2^56 elements", SHAPE_TEXT(view));
}

/* The divisor is the number of terms, less a correction that stays. */
static clatch_status count_terms(const struct script *script, const clatch_operand *recorded,
                                 clatch_task *task)
{
    int64_t before = 1;
    for (int axis = task->batch_rank; axis < recorded->rank; axis++)
        before *= script_value(script, NULL, recorded->shape[axis]);
    const int64_t count =
        operand_span(&task->operands[CLATCH_OPERAND_IN], task->batch_rank, recorded->rank);
    double *divisor = &task->params.reduce.divisor;
    *divisor += (double)(count - before);
    const bool has_i32 = task->operands[CLATCH_OPERAND_OUT].dtype == CLATCH_I32;
    if (count != before && (!(*divisor > 0) || (has_i32 && count > INT32_MAX)))
        return REFUSE("a reduction of %" PRId64 " terms cannot become one of %" PRId64, before,
                      count);
    return CLATCH_OK;
}

static clatch_status play_op(const struct player *player, const struct scripted_op *scripted,
                             const struct scripted_operand **next)
{
    struct op op;
    op_init(&op, CLATCH_TASK_MAP);
    memcpy(&op.task, scripted->head, sizeof scripted->head);
    const struct scripted_operand *operands = *next;
    *next += op.task.operand_count;
    for (int place = 0; operands + place < *next; place++)
        TRY(play_operand(player, &operands[place], &op, place));
    uint64_t *bits = &op.task.params.fill_bits;
    if (op.task.kind == CLATCH_TASK_FILL && operands->view.dtype == CLATCH_I64)
        *bits = (uint64_t)value_of(player, (int64_t)*bits);
    if (op.task.kind == CLATCH_TASK_REDUCE)
        TRY(count_terms(player->script, &operands[CLATCH_OPERAND_IN].view, &op.task));
    int output, other;
    if (op_find_forbidden_overlap(&op, &output, &other))
        return REFUSE("the output of a %s would overlap its %s", task_kinds[op.task.kind].name,
                      task_kinds[op.task.kind].operands[other].name);
    TRY(recording_make_room(player->recording));
    recording_add_op(player->recording, &op);
    return CLATCH_OK;
}

static clatch_status play(const struct player *player, const clatch_graph *graph)
{
    const struct script *script = player->script;
    struct recording *recording = player->recording;
    for (int index = 0; index < script->temporary_count; index++)
        TRY(recording_put_temporary(recording, script->temporaries[index]));
    for (int index = 0; index < script->step_count; index++)
        TRY(play_step(player, &script->steps[index], &player->views[index]));
    for (int index = 0; index < graph->parameter_count; index++) {
        mutex_lock(&graph->stream->arena.lock);
        struct parameter parameter = graph->parameters[index];
        mutex_unlock(&graph->stream->arena.lock);
        parameter.moved_at = 0;
        if (parameter.step != NO_STEP)
            parameter.view = player->views[parameter.step];
        TRY(recording_add_parameter(recording, parameter));
    }
    const struct scripted_operand *next = script->operands;
    for (int index = 0; index < script->op_count; index++)
        TRY(play_op(player, &script->ops[index], &next));
    return CLATCH_OK;
}

static clatch_status build(struct player *player, const clatch_graph *graph, clatch_graph **resized)
{
    clatch_stream *stream = graph->stream;
    mutex_lock(&stream->lock);
    TRY(stream_leave(stream, take_spare_recording(stream, &player->recording)));
    clatch_status status = play(player, graph);
    if (status == CLATCH_OK)
        status = graph_build(stream, player->recording, graph->script, resized);
    keep_as_spare(stream, player->recording);
    return status;
}

static clatch_status resize(const clatch_graph *graph, size_t count, const int64_t *lengths,
                            clatch_graph **resized)
{
    REQUIRE(graph);
    REQUIRE(lengths);
    REQUIRE(resized);
    TRY(device_check(graph->stream->device));
    const struct script *script = graph->script;
    if (!script || count != (size_t)script->length_count)
        return REFUSE("count is %zu, but the recording declared %d lengths", count,
                      script ? script->length_count : 0);
    struct player player = {.script = script,
                            .values = malloc((size_t)script->term_count * sizeof *player.values),
                            .views = malloc((size_t)script->step_count * sizeof *player.views + 1)};
    clatch_status status = player.values && player.views
                               ? script_evaluate(script, lengths, player.values)
                               : FAIL_NO_HOST_MEMORY();
    if (status == CLATCH_OK)
        status = build(&player, graph, resized);
    if (status == CLATCH_OK)
        (*resized)->values = player.values;
    else
        free(player.values);
    free(player.views);
    return status;
}

clatch_status clatch_graph_resize(const clatch_graph *graph, size_t count, const int64_t *lengths,
                                  clatch_graph **resized)
{
    API_CALL;
    const clatch_status status = resize(graph, count, lengths, resized);
    if (graph && status != CLATCH_OK)
        log_line(&graph->stream->device->context->settings.logger, CLATCH_LOG_DEBUG, "%s: %s",
                 __func__, error_message());
    return status;
}

int64_t clatch_graph_length_value(const clatch_graph *graph, int64_t length)
{
    return graph ? script_value(graph->script, graph->values, length) : length;
}
