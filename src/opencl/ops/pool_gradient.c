/* The places of a pooling's maxima, and the gradients of poolings. */
#include "opencl/ops/window.h"

/* It needs the types of params.h. */
#include "common/training_params.h"

enum {
    GROUP = 256,
    /* As many i64 places make the longest vector. */
    WIDTH = 4,
    OPERANDS = CLATCH_POOL_PLACES + 1,
};

#define FAMILY(kernel)                                                                      \
    {                                                                                       \
        .name = (kernel), .params_bytes = sizeof(pooling_params), .buffer_count = OPERANDS, \
        .sources = {"common/typed.cl", "common/training_params.h", "common/pooling.cl",     \
                    kernel ".cl"},                                                          \
        .divides_exactly = true                                                             \
    }
static const struct kernel_family places_kernel = FAMILY("pool_places"),
                                  gradient_kernel = FAMILY("pool_gradient");

/* Along a batch axis, which is the output's innermost. */
static bool has_channel_vectors(const clatch_task *task)
{
    bool fits = task->batch_rank > 0;
    for (int place = 0; fits && place < OPERANDS; place++)
        fits = !task_operand(task, place) ||
               has_vectors(&task->operands[place], task->batch_rank - 1, WIDTH);
    return fits;
}

static clatch_status add_pooling(struct recipe *recipe, const struct kernel_family *family,
                                 const clatch_task *task, bool is_gradient)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    struct axis axes[CLATCH_MAX_RANK] = {0};
    for (int axis = 0; axis < out->rank; axis++) {
        const bool is_batch = axis < task->batch_rank;
        axes[axis].length = out->shape[axis];
        for (int place = 0; place < OPERANDS; place++)
            if (task_operand(task, place) && (is_batch || operand_has(task, place, IS_WRITTEN)))
                axes[axis].strides[place] = task->operands[place].strides[axis];
        if (!is_batch)
            axes[axis].strides[WINDOW_ROW + axis - task->batch_rank] = 1;
    }
    clatch_task spread = *task;
    spread_along(&spread, (const int64_t[]){0, 0}, axes, (size_t)out->rank);
    const int group = group_size(recipe, GROUP), width = has_channel_vectors(task) ? WIDTH : 1;
    struct launch *launch;
    TRY(add_launch(recipe, family, &spread, group, &launch));
    count_in_vectors(launch, width);

    const clatch_pool_params *pool = &task->params.pool;
    const clatch_operand *image = &task->operands[is_gradient ? 0 : CLATCH_OPERAND_IN],
                         *pooled = &task->operands[is_gradient ? CLATCH_OPERAND_IN : 0];
    pooling_params *params = launch_params(launch);
    params->vectors = layout_count(out) / width;
    for (int i = 0; i < 2; i++) {
        params->size[i] = (int32_t)inner_length(image, 1 - i);
        params->padding[i] = pool->window.padding_before[i];
        params->padded_end[i] = params->size[i] + pool->window.padding_after[i];
        params->windows[i] = (int32_t)inner_length(pooled, 1 - i);
        params->taps[i] = pool->lengths[i];
        params->stride[i] = pool->window.stride[i];
        params->dilation[i] = pool->window.dilation[i];
        for (int place = 0; place < OPERANDS; place++)
            if (task_operand(task, place))
                launch->layout.step[place][i] = dtype_bytes(
                    task->operands[place].dtype, inner_stride(&task->operands[place], i));
    }
    launch->groups = ceil_div(params->vectors, group);
    define(launch, "WIDTH", width);
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "PLACE_TYPE", operand_type(task, CLATCH_POOL_PLACES));
    define(launch, "DILATED", is_gradient && (params->dilation[0] | params->dilation[1]) > 1);
    define(launch, "POOLING", pool->pooling);
    return CLATCH_OK;
}

clatch_status choose_pool_places(struct recipe *recipe, const clatch_task *task)
{
    return add_pooling(recipe, &places_kernel, task, false);
}

clatch_status choose_pool_gradient(struct recipe *recipe, const clatch_task *task)
{
    return add_pooling(recipe, &gradient_kernel, task, true);
}
