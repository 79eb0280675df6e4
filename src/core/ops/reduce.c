/* Reductions over any axes, dot products and running sums. */
#include "core/ops/reduction.h"

#include <math.h>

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
    if (!layout_same_shape(out, &wanted))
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

static bool gives_a_lone_element_back(clatch_reduction reduction)
{
    return reduction == CLATCH_REDUCE_SUM || reduction == CLATCH_REDUCE_MEAN ||
           reduction == CLATCH_REDUCE_MIN || reduction == CLATCH_REDUCE_MAX;
}

static clatch_status reduce_over_no_axis(struct call *call)
{
    TRY(call_check_memory(call));
    if (!gives_a_lone_element_back(call->op.task.params.reduce.reduction))
        return send_reduction(call, &(struct reduced_axis){.length = 1});
    call->op.task.kind = CLATCH_TASK_COPY;
    return call_send(call);
}

static clatch_status reduce(clatch_stream *stream, clatch_reduction reduction, clatch_tensor *out,
                            const clatch_tensor *x, int axis_count, const int *axes,
                            double correction)
{
    struct call call;
    clatch_task *task = &call.op.task;
    TRY(call_begin(&call, stream, CLATCH_TASK_REDUCE, out, "out", UNQUANTISED_TYPE, 0));
    TRY(check_tensor(stream, x, "x", UNQUANTISED_TYPE));
    bool reduced[CLATCH_MAX_RANK] = {false};
    TRY(mark_axes(x, axis_count, axes, reduced));
    TRY(match_output(&task->operands[CLATCH_OPERAND_OUT], &x->view, reduced));
    task->batch_rank = x->view.rank - axis_count;
    int64_t count = 1;
    for (int axis = 0; axis < x->view.rank; axis++)
        count *= reduced[axis] ? x->view.shape[axis] : 1;
    clatch_operand *input = call_add_operand(&call, CLATCH_OPERAND_IN, x, "x");
    TRY(set_reduction(&call, reduction, count, correction));
    if (axis_count == 0)
        return reduce_over_no_axis(&call);
    input->rank = 0;
    append_axes(input, &x->view, reduced, false);
    append_axes(input, &x->view, reduced, true);
    return call_submit(&call);
}

clatch_status clatch_reduce(clatch_stream *stream, clatch_reduction reduction, clatch_tensor *out,
                            const clatch_tensor *x, int axis_count, const int *axes)
{
    return API_RESULT(reduce(stream, reduction, out, x, axis_count, axes, 0));
}

clatch_status clatch_variance(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              int axis_count, const int *axes, double correction)
{
    return API_RESULT(isfinite(correction)
                          ? reduce(stream, CLATCH_REDUCE_VAR, out, x, axis_count, axes, correction)
                          : REFUSE("correction is %g, but must be finite", correction));
}

/* Broadcasts all but the last axis of an input that the call holds as it is. */
static clatch_status bind_factor(struct call *call, int place, const clatch_tensor *factor,
                                 struct reduced_axis *reduced)
{
    clatch_tensor rows = *factor;
    reduced->strides[place] = rows.view.strides[--rows.view.rank];
    if (call_bind(call, place, &rows, call->names[place], 0, NULL) != CLATCH_OK)
        return REFUSE("%s has shape %s, which without its last axis does not broadcast to %s",
                      call->names[place], SHAPE_TEXT(&factor->view),
                      SHAPE_TEXT(&call->op.task.operands[CLATCH_OPERAND_OUT]));
    return CLATCH_OK;
}

static clatch_status add_factor(struct call *call, int place, const clatch_tensor *factor,
                                const char *name)
{
    TRY(check_tensor(call->stream, factor, name, UNQUANTISED_TYPE));
    TRY(check_rank(factor, name, 1));
    call_add_operand(call, place, factor, name);
    return CLATCH_OK;
}

static clatch_status dot(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_tensor *y)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_REDUCE, out, "out", UNQUANTISED_TYPE, 0));
    TRY(add_factor(&call, CLATCH_OPERAND_IN, x, "x"));
    TRY(add_factor(&call, CLATCH_REDUCE_FACTOR, y, "y"));
    struct reduced_axis reduced = {.length = inner_length(&x->view, 0)};
    if (inner_length(&y->view, 0) != reduced.length)
        return REFUSE("x has shape %s and y has shape %s, which end in different lengths",
                      SHAPE_TEXT(&x->view), SHAPE_TEXT(&y->view));
    TRY(set_reduction(&call, CLATCH_REDUCE_SUM, reduced.length, 0));
    TRY(call_check_memory(&call));
    TRY(bind_factor(&call, CLATCH_OPERAND_IN, x, &reduced));
    TRY(bind_factor(&call, CLATCH_REDUCE_FACTOR, y, &reduced));
    return send_reduction(&call, &reduced);
}

clatch_status clatch_dot(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_tensor *y)
{
    return API_RESULT(dot(stream, out, x, y));
}

static clatch_status cumulative_sum(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, int axis)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SCAN, out, "out", UNQUANTISED_TYPE, 1));
    TRY(check_tensor(stream, x, "x", UNQUANTISED_TYPE));
    if (!layout_same_shape(&out->view, &x->view))
        return REFUSE("out has shape %s, but x has shape %s", SHAPE_TEXT(&out->view),
                      SHAPE_TEXT(&x->view));
    TRY(prefix_failure("x", tensor_resolve_axis(x, axis, &axis)));
    layout_move_axis_last(call_add_operand(&call, CLATCH_OPERAND_IN, x, "x"), axis);
    layout_move_axis_last(&call.op.task.operands[CLATCH_OPERAND_OUT], axis);
    TRY(set_reduction(&call, CLATCH_REDUCE_SUM, x->view.shape[axis], 0));
    return call_submit(&call);
}

clatch_status clatch_cumulative_sum(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, int axis)
{
    return API_RESULT(cumulative_sum(stream, out, x, axis));
}
