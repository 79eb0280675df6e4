/* Extending and cutting axes. */
#include "core/ops/call.h"
#include "core/ops/scalar.h"

#include <inttypes.h>

static bool is_within_limit(int64_t count)
{
    return count >= -TENSOR_MAX_ELEMENTS && count <= TENSOR_MAX_ELEMENTS;
}

static clatch_status add_padding(const clatch_pad_options *options, clatch_operand *shape)
{
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++) {
        const int64_t before = options->before[axis], after = options->after[axis];
        if (axis >= shape->rank && (before || after))
            return REFUSE("x has no axis %d to pad", axis);
        if (axis >= shape->rank)
            continue;
        if (!is_within_limit(before) || !is_within_limit(after) ||
            shape->shape[axis] + before + after < 0)
            return REFUSE("axis %d of x has length %" PRId64 ", and cannot gain %" PRId64
                          " before and %" PRId64 " after",
                          axis, shape->shape[axis], before, after);
        shape->shape[axis] += before + after;
    }
    return CLATCH_OK;
}

/* Backends walk the last axis fastest, so it should be the innermost in memory. */
static void sort_axes(clatch_task *task)
{
    clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    int64_t *before = task->params.pad.before;
    for (int next = 1; next < out->rank; next++)
        for (int axis = next;
             axis > 0 && imaxabs(out->strides[axis - 1]) < imaxabs(out->strides[axis]); axis--) {
            layout_swap_axes(out, axis - 1, axis);
            layout_swap_axes(&task->operands[CLATCH_OPERAND_IN], axis - 1, axis);
            const int64_t moved = before[axis];
            before[axis] = before[axis - 1];
            before[axis - 1] = moved;
        }
}

clatch_status clatch_pad(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                         const clatch_pad_options *options)
{
    API_CALL;
    clatch_pad_options chosen = CLATCH_PAD_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if ((unsigned)chosen.padding > CLATCH_PAD_WRAP)
        return REFUSE("padding is %d, which is no padding", (int)chosen.padding);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_PAD, TENSORS(out, x), NULL));
    if (out->view.dtype != x->view.dtype)
        return REFUSE("out has type %s, but x has type %s", clatch_dtype_name(out->view.dtype),
                      clatch_dtype_name(x->view.dtype));
    clatch_pad_params *params = &call.op.task.params.pad;
    *params = (clatch_pad_params){.padding = chosen.padding};
    memcpy(params->before, chosen.before, sizeof params->before);
    clatch_operand wanted = x->view;
    TRY(add_padding(&chosen, &wanted));
    if (chosen.padding == CLATCH_PAD_CONSTANT)
        TRY(scalar_to_element(chosen.value, x->view.dtype, &params->constant));
    else if (layout_is_empty(&x->view) && !layout_is_empty(&wanted))
        return REFUSE("x has shape %s, and so no elements to repeat", SHAPE_TEXT(&x->view));
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &wanted));
    call.op.task.batch_rank = 0;
    sort_axes(&call.op.task);
    return call_submit(&call);
}
