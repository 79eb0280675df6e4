/* Reductions over any axes. */
#include "core/ops/call.h"

static clatch_status mark_axes(const clatch_tensor *x, int axis_count, const int *axes,
                               bool *reduced)
{
    if (axis_count < 0 || axis_count > x->view.rank)
        return REFUSE("axis_count is %d, but x has shape %s", axis_count, SHAPE_TEXT(&x->view));
    if (axis_count > 0)
        REQUIRE(axes);
    for (int at = 0; at < axis_count; at++) {
        int axis;
        TRY(prefix_failure("x", tensor_resolve_axis(x, axes[at], &axis)));
        if (reduced[axis])
            return REFUSE("axes names axis %d twice", axis);
        reduced[axis] = true;
    }
    return CLATCH_OK;
}

/* Leaves `out` with just the axes that x keeps. */
static clatch_status match_output(clatch_operand *out, const clatch_operand *x, const bool *reduced)
{
    const bool keeps_rank = out->rank == x->rank;
    clatch_operand wanted = {0};
    for (int axis = 0; axis < x->rank; axis++)
        if (keeps_rank || !reduced[axis])
            layout_append_axis(&wanted, reduced[axis] ? 1 : x->shape[axis], 0);
    bool matches = out->rank == wanted.rank;
    for (int axis = 0; matches && axis < out->rank; axis++)
        matches = out->shape[axis] == wanted.shape[axis];
    if (!matches)
        return REFUSE("out has shape %s, but reducing x of shape %s gives %s", SHAPE_TEXT(out),
                      SHAPE_TEXT(x), SHAPE_TEXT(&wanted));
    for (int axis = x->rank - 1; keeps_rank && axis >= 0; axis--)
        if (reduced[axis])
            layout_remove_axis(out, axis);
    return CLATCH_OK;
}

static void append_axes(clatch_operand *to, const clatch_operand *from, const bool *reduced,
                        bool wanted)
{
    for (int axis = 0; axis < from->rank; axis++)
        if (reduced[axis] == wanted)
            layout_append_axis(to, from->shape[axis], from->strides[axis]);
}

static clatch_status reduce(clatch_stream *stream, clatch_reduction reduction, clatch_tensor *out,
                            const clatch_tensor *x, int axis_count, const int *axes)
{
    if ((unsigned)reduction > CLATCH_REDUCE_MAX)
        return REFUSE("reduction is %d, which is no reduction", (int)reduction);
    /* Over no axes, every reduction gives the elements themselves. */
    const clatch_task_kind kind = axis_count ? CLATCH_TASK_REDUCE : CLATCH_TASK_COPY;
    struct call call;
    clatch_task *task = &call.op.task;
    TRY(call_begin(&call, stream, kind, out, "out", FLOAT_TYPE, 0));
    TRY(check_tensor(stream, x, "x", FLOAT_TYPE));
    bool reduced[CLATCH_MAX_RANK] = {false};
    TRY(mark_axes(x, axis_count, axes, reduced));
    TRY(match_output(&task->operands[CLATCH_OPERAND_OUT], &x->view, reduced));
    task->batch_rank = x->view.rank - axis_count;
    task->params.reduce = (clatch_reduce_params){.reduction = reduction, .arithmetic = CLATCH_F32};

    clatch_operand *input = op_add_operand(&call.op, CLATCH_OPERAND_IN, x->storage);
    call.names[CLATCH_OPERAND_IN] = "x";
    *input = x->view;
    input->rank = 0;
    append_axes(input, &x->view, reduced, false);
    append_axes(input, &x->view, reduced, true);
    if ((reduction == CLATCH_REDUCE_MIN || reduction == CLATCH_REDUCE_MAX) &&
        operand_span(input, task->batch_rank, input->rank) == 0)
        return REFUSE("x has shape %s, and there is no min or max of no elements",
                      SHAPE_TEXT(&x->view));
    return call_submit(&call);
}

clatch_status clatch_reduce(clatch_stream *stream, clatch_reduction reduction, clatch_tensor *out,
                            const clatch_tensor *x, int axis_count, const int *axes)
{
    return API_RESULT(reduce(stream, reduction, out, x, axis_count, axes));
}
