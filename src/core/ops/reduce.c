/* Reductions over any axes, dot products and running sums and products. */
#include "core/ops/complex.h"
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

/* Leaves the output with just the axes that x keeps. A new result has the others with length 1. */
static clatch_status match_output(struct call *call, const clatch_operand *x, const bool *reduced)
{
    clatch_operand *out = &call->op.task.operands[CLATCH_OPERAND_OUT], wanted = {0};
    const bool keeps_rank = out->rank == x->rank || call->tensors[CLATCH_OPERAND_OUT]->awaits_shape;
    for (int axis = 0; axis < x->rank; axis++)
        if (keeps_rank || !reduced[axis])
            layout_append_axis(&wanted, reduced[axis] ? 1 : x->shape[axis], 0);
    TRY(call_require_shape(call, CLATCH_OPERAND_OUT, &wanted));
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
    TRY(call_begin(&call, stream, CLATCH_TASK_REDUCE, TENSORS(out, x), NULL));
    bool reduced[CLATCH_MAX_RANK] = {false};
    TRY(mark_axes(x, axis_count, axes, reduced));
    TRY(match_output(&call, &x->view, reduced));
    if (tensor_is_complex(x) && reduction != CLATCH_REDUCE_SUM && reduction != CLATCH_REDUCE_MEAN)
        return reduce_complex(&call, reduction, reduced, correction);
    task->batch_rank = x->view.rank - axis_count;
    int64_t count = 1;
    for (int axis = 0; axis < x->view.rank; axis++)
        count *= reduced[axis] ? x->view.shape[axis] : 1;
    clatch_operand *input = &task->operands[CLATCH_OPERAND_IN];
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
    API_CALL;
    return reduce(stream, reduction, out, x, axis_count, axes, 0);
}

clatch_status clatch_variance(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              int axis_count, const int *axes, double correction)
{
    API_CALL;
    if (!isfinite(correction))
        return REFUSE("correction is %g, but must be finite", correction);
    return reduce(stream, CLATCH_REDUCE_VAR, out, x, axis_count, axes, correction);
}

static clatch_status dot(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_tensor *y, const clatch_gemm_options *none)
{
    (void)none;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_REDUCE, TENSORS(out, x, y),
                   (const char *[]){"out", "x", "y"}));
    TRY(check_rank(x, "x", 1));
    TRY(check_rank(y, "y", 1));
    struct reduced_axis reduced = {.length = inner_length(&x->view, 0)};
    if (inner_length(&y->view, 0) != reduced.length)
        return REFUSE("x has shape %s and y has shape %s, which end in different lengths",
                      SHAPE_TEXT(&x->view), SHAPE_TEXT(&y->view));
    TRY(set_reduction(&call, CLATCH_REDUCE_SUM, reduced.length, 0));
    TRY(call_check_memory(&call));
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_REDUCE_FACTOR; place++) {
        clatch_operand *view = &call.op.task.operands[place];
        reduced.strides[place] = view->strides[--view->rank];
    }
    TRY(call_fit(&call));
    return send_reduction(&call, &reduced);
}

clatch_status clatch_dot(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_tensor *y)
{
    API_CALL;
    return has_complex(out, x, y) ? multiply_complex(dot, stream, out, x, y, NULL)
                                  : dot(stream, out, x, y, NULL);
}

static clatch_status scan(clatch_stream *stream, clatch_reduction reduction, clatch_tensor *out,
                          const clatch_tensor *x, int axis)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SCAN, TENSORS(out, x), NULL));
    TRY(prefix_failure("x", tensor_resolve_axis(x, axis, &axis)));
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &x->view));
    if (tensor_is_complex(x) && reduction == CLATCH_REDUCE_PROD)
        return cumulative_complex_product(&call, axis);
    TRY(call_fit_along(&call, axis));
    TRY(set_reduction(&call, reduction, x->view.shape[axis], 0));
    return call_submit(&call);
}

clatch_status clatch_cumulative_sum(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, int axis)
{
    API_CALL;
    return scan(stream, CLATCH_REDUCE_SUM, out, x, axis);
}

clatch_status clatch_cumulative_product(clatch_stream *stream, clatch_tensor *out,
                                        const clatch_tensor *x, int axis)
{
    API_CALL;
    return scan(stream, CLATCH_REDUCE_PROD, out, x, axis);
}
