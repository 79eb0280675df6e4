/* Ops whose work-items each do a piece by themselves: an element, a column or a small matrix. */
#include "opencl/ops/choose.h"

#include <assert.h>

static_assert(PAD_CONSTANT == CLATCH_PAD_CONSTANT && PAD_EDGE == CLATCH_PAD_EDGE &&
                  PAD_WRAP == CLATCH_PAD_WRAP && FILTER_NEAREST == CLATCH_FILTER_NEAREST &&
                  FILTER_LINEAR == CLATCH_FILTER_LINEAR,
              "the kernels' numbers must be the public ones");

enum {
    ELEMENT_GROUP = 256,
    /* Long pieces are few, and small groups spread them over the device. */
    PIECE_GROUP = 32,
};

#define FAMILY(kernel, params, buffers)                                              \
    {                                                                                \
        .name = (kernel), .sources = {kernel ".cl"}, .params_bytes = sizeof(params), \
        .buffer_count = (buffers)                                                    \
    }
static const struct kernel_family pad_kernel = FAMILY("pad", pad_params, 2);
static const struct kernel_family fold_kernel = FAMILY("fold", fold_params, 2);
static const struct kernel_family resize_kernel = FAMILY("resize", resize_params, 2);
static const struct kernel_family solve_kernel = FAMILY("solve", solve_params, 3);
static const struct kernel_family sinkhorn_kernel = FAMILY("sinkhorn", sinkhorn_params, 2);

static clatch_status add_items(struct recipe *recipe, const struct kernel_family *family,
                               const clatch_task *task, int64_t items, int wanted_group,
                               struct launch **launch)
{
    const int group = group_size(recipe, wanted_group);
    TRY(add_launch(recipe, family, task, group, launch));
    (*launch)->groups = ceil_div(items, group);
    define(*launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(*launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    return CLATCH_OK;
}

clatch_status choose_pad(struct recipe *recipe, const clatch_task *task)
{
    /* As batch axes, all of them get their strides into the layout. */
    clatch_task move = as_move(task);
    const clatch_operand *x = &move.operands[CLATCH_OPERAND_IN];
    move.batch_rank = x->rank;
    pad_params params = {.items = task_batch_count(&move), .fill_bits = task->params.pad.constant};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        params.length[axis] = axis < x->rank ? inner_length(x, axis) : 1;
        params.before[axis] = axis < x->rank ? task->params.pad.before[x->rank - 1 - axis] : 0;
    }
    struct launch *launch;
    TRY(add_items(recipe, &pad_kernel, &move, params.items, ELEMENT_GROUP, &launch));
    *(pad_params *)launch_params(launch) = params;
    define(launch, "PADDING", task->params.pad.padding);
    return CLATCH_OK;
}

clatch_status choose_fold(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *out = &task->operands[0], *windows = &task->operands[CLATCH_OPERAND_IN];
    struct launch *launch;
    TRY(add_items(recipe, &fold_kernel, task, layout_count(out), ELEMENT_GROUP, &launch));
    fold_params *params = launch_params(launch);
    params->items = layout_count(out);
    params->window_row_step = dtype_bytes(windows->dtype, inner_stride(windows, 3));
    for (int axis = 0; axis < 2; axis++) {
        params->size[axis] = (int32_t)inner_length(out, 1 - axis);
        params->windows[axis] = (int32_t)inner_length(windows, 3 - axis);
        params->taps[axis] = (int32_t)inner_length(windows, 1 - axis);
        params->stride[axis] = task->params.fold.stride[axis];
        params->dilation[axis] = task->params.fold.dilation[axis];
        params->padding[axis] = task->params.fold.padding_before[axis];
    }
    return CLATCH_OK;
}

clatch_status choose_resize(struct recipe *recipe, const clatch_task *task)
{
    const clatch_resize_params *resize = &task->params.resize;
    const clatch_operand *out = &task->operands[0], *x = &task->operands[CLATCH_OPERAND_IN];
    struct launch *launch;
    TRY(add_items(recipe, &resize_kernel, task, layout_count(out), ELEMENT_GROUP, &launch));
    resize_params *params = launch_params(launch);
    params->items = layout_count(out);
    params->cubic_slope = resize->cubic_slope;
    params->skips_outside = resize->skips_outside;
    for (int axis = 0; axis < 2; axis++) {
        params->size[axis] = (int32_t)inner_length(out, 1 - axis);
        params->source_size[axis] = (int32_t)inner_length(x, 1 - axis);
        params->start[axis] = resize->start[axis];
        params->step[axis] = resize->step[axis];
        params->widening[axis] = resize->widening[axis];
    }
    define(launch, "FILTER", resize->filter);
    return CLATCH_OK;
}

clatch_status choose_solve(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    const solve_params params = {task_batch_count(task) * inner_length(out, 0),
                                 inner_length(out, 1), inner_length(out, 0),
                                 task->params.solve.upper, task->params.solve.unit_diagonal};
    struct launch *launch;
    TRY(add_items(recipe, &solve_kernel, task, params.items, PIECE_GROUP, &launch));
    *(solve_params *)launch_params(launch) = params;
    define(launch, "B_TYPE", operand_type(task, CLATCH_SOLVE_B));
    return CLATCH_OK;
}

clatch_status choose_sinkhorn(struct recipe *recipe, const clatch_task *task)
{
    const sinkhorn_params params = {task_batch_count(task), task->params.sinkhorn.steps,
                                    task->params.sinkhorn.epsilon};
    struct launch *launch;
    TRY(add_items(recipe, &sinkhorn_kernel, task, params.items, PIECE_GROUP, &launch));
    *(sinkhorn_params *)launch_params(launch) = params;
    define(launch, "ROWS", inner_length(&task->operands[CLATCH_OPERAND_OUT], 1));
    define(launch, "COLUMNS", inner_length(&task->operands[CLATCH_OPERAND_OUT], 0));
    return CLATCH_OK;
}
