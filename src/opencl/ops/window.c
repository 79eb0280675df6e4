#include "opencl/ops/window.h"

#include <stdlib.h>

static const struct kernel_family window_kernel = {
    .name = "window",
    .sources = {"common/activation.cl", "common/lanes.cl", "window.cl"},
    .params_bytes = sizeof(window_params),
    .buffer_count = 4,
    .divides_exactly = true,
    .joins_chains = true};
static const struct kernel_family unfold_kernel = {.name = "unfold",
                                                   .sources = {"unfold.cl"},
                                                   .params_bytes = sizeof(window_params),
                                                   .buffer_count = 2};

static int outermost_first(const void *a, const void *b)
{
    const int64_t first = llabs(((const struct axis *)a)->strides[0]),
                  second = llabs(((const struct axis *)b)->strides[0]);
    return (first < second) - (first > second);
}

void spread_along(clatch_task *spread, const int64_t *corner, struct axis *axes, size_t count)
{
    while (spread->operand_count < WINDOW_ROW)
        spread->operands[spread->operand_count++] = (clatch_operand){0};
    for (int i = 0; i < 2; i++)
        spread->operands[spread->operand_count++] = (clatch_operand){
            .memory = scratch_memory, .byte_offset = corner[i], .dtype = CLATCH_U8};
    spread->batch_rank = 0;
    qsort(axes, count, sizeof *axes, outermost_first);
    for (size_t i = 0; i < count; i++)
        add_batch_axis(spread, axes[i].length, axes[i].strides);
}

/* The task's operands along these axes, with x at the first window's corner. */
static clatch_task spread(const clatch_task *task, const clatch_window *window, struct axis *axes,
                          size_t count)
{
    clatch_task spread = *task;
    clatch_operand *x = &spread.operands[CLATCH_OPERAND_IN];
    const int64_t corner[] = {-(int64_t)window->padding_before[0],
                              -(int64_t)window->padding_before[1]};
    for (int i = 0; i < 2; i++)
        x->byte_offset += dtype_bytes(x->dtype, corner[i] * inner_stride(x, 1 - i));
    spread_along(&spread, corner, axes, count);
    return spread;
}

/* One of the output's two spatial axes: 0 for its rows. */
static struct axis sliding_axis(const clatch_task *task, const clatch_window *window, int which,
                                int64_t out_stride)
{
    const int64_t stride = window->stride[which];
    struct axis axis = {
        inner_length(&task->operands[0], 1 - which),
        {out_stride, stride * inner_stride(&task->operands[CLATCH_OPERAND_IN], 1 - which)}};
    axis.strides[WINDOW_ROW + which] = stride;
    return axis;
}

/* Vectors run along channels only, so that all of one lies inside the image or outside. */
static int channel_width(const clatch_task *spread, const clatch_operand *x)
{
    const int last = spread->batch_rank - 1, width = x->dtype == CLATCH_F32 ? 4 : 8;
    return has_vectors(&spread->operands[0], last, width) &&
                   has_vectors(&spread->operands[CLATCH_OPERAND_IN], last, width) &&
                   !spread->operands[WINDOW_ROW].strides[last] &&
                   !spread->operands[WINDOW_COLUMN].strides[last] &&
                   (inner_stride(x, 0) | inner_stride(x, 1)) % width == 0
               ? width
               : 1;
}

static clatch_status add_spread(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *spread, const clatch_operand *x, int width,
                                struct launch **launch)
{
    const int group = group_size(recipe, 256);
    TRY(add_launch(recipe, family, spread, group, launch));
    count_in_vectors(*launch, width);
    window_params *params = launch_params(*launch);
    *params = (window_params){.vectors = task_batch_count(spread) / width,
                              .size = {inner_length(x, 1), inner_length(x, 0)}};
    (*launch)->groups = ceil_div(params->vectors, group);
    define(*launch, "WIDTH", width);
    return CLATCH_OK;
}

void define_window_types(struct launch *launch, const clatch_task *task, clatch_op activation)
{
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "FILTER_TYPE", operand_type(task, CLATCH_CONV_FILTERS));
    define(launch, "BIAS_TYPE", operand_type(task, CLATCH_CONV_BIAS));
    define_formula(launch, "ACTIVATION", activation, CLATCH_F32, 0);
}

/* What a window kernel does at each place. */
struct stencil {
    const clatch_window *window;
    int64_t channels, taps[2];
    clatch_pooling pooling;
    clatch_op activation;
};

/* `axes` has room for two more. */
static clatch_status add_window(struct recipe *recipe, const clatch_task *task,
                                struct stencil stencil, struct axis *axes, size_t count)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const clatch_operand *filters = task_operand(task, CLATCH_CONV_FILTERS);
    for (int i = 0; i < 2; i++)
        axes[count++] =
            sliding_axis(task, stencil.window, i, inner_stride(&task->operands[0], 1 - i));
    const clatch_task launched = spread(task, stencil.window, axes, count);
    struct launch *launch;
    TRY(add_spread(recipe, &window_kernel, &launched, x,
                   stencil.channels == 1 ? channel_width(&launched, x) : 1, &launch));

    window_params *params = launch_params(launch);
    params->channels = stencil.channels;
    for (int i = 0; i < 2; i++) {
        params->padded_end[i] = params->size[i] + stencil.window->padding_after[i];
        params->taps[i] = (int32_t)stencil.taps[i];
        params->dilation[i] = stencil.window->dilation[i];
        launch->layout.step[CLATCH_OPERAND_IN][1 - i] =
            dtype_bytes(x->dtype, inner_stride(x, 1 - i) * params->dilation[i]);
    }
    if (filters) {
        launch->layout.step[CLATCH_OPERAND_IN][2] = dtype_bytes(x->dtype, inner_stride(x, 2));
        for (int i = 0; i < 3; i++)
            launch->layout.step[CLATCH_CONV_FILTERS][i] =
                dtype_bytes(filters->dtype, inner_stride(filters, i));
    }
    define(launch, "POOLING", stencil.pooling);
    define_window_types(launch, task, stencil.activation);
    return CLATCH_OK;
}

clatch_status choose_pool(struct recipe *recipe, const clatch_task *task)
{
    const clatch_pool_params *pool = &task->params.pool;
    const clatch_operand *out = &task->operands[0], *x = &task->operands[CLATCH_OPERAND_IN];
    struct axis axes[CLATCH_MAX_RANK];
    for (int i = 0; i < task->batch_rank; i++)
        axes[i] = (struct axis){out->shape[i], {out->strides[i], x->strides[i]}};
    const struct stencil stencil = {
        &pool->window, 1, {pool->lengths[0], pool->lengths[1]}, pool->pooling, CLATCH_OP_NONE};
    return add_window(recipe, task, stencil, axes, (size_t)task->batch_rank);
}

clatch_status choose_direct_conv(struct recipe *recipe, const clatch_task *conv)
{
    const clatch_conv_params *params = &conv->params.conv;
    const clatch_operand *out = &conv->operands[0], *x = &conv->operands[CLATCH_OPERAND_IN],
                         *filters = &conv->operands[CLATCH_CONV_FILTERS],
                         *bias = task_operand(conv, CLATCH_CONV_BIAS);
    const struct axis filter = {
        filters->shape[0] / params->groups,
        {out->strides[IMAGE_CHANNELS], 0, filters->strides[0], bias ? bias->strides[0] : 0}};
    struct axis axes[CLATCH_MAX_RANK] = {
        {params->groups, {0}},
        filter,
        {out->shape[IMAGE_BATCH], {out->strides[IMAGE_BATCH], x->strides[IMAGE_BATCH]}}};
    for (int place = 0; place <= CLATCH_CONV_BIAS; place++)
        axes[0].strides[place] = filter.strides[place] * filter.length;
    axes[0].strides[CLATCH_OPERAND_IN] =
        x->strides[IMAGE_CHANNELS] * filters->shape[IMAGE_CHANNELS];
    const struct stencil stencil = {&params->window,
                                    filters->shape[IMAGE_CHANNELS],
                                    {filters->shape[IMAGE_ROWS], filters->shape[IMAGE_COLUMNS]},
                                    .activation = params->activation};
    return add_window(recipe, conv, stencil, axes, 3);
}

clatch_status unfold(struct recipe *recipe, const clatch_task *conv, clatch_operand *patches)
{
    const clatch_window *window = &conv->params.conv.window;
    const clatch_operand *out = &conv->operands[0], *x = &conv->operands[CLATCH_OPERAND_IN];
    const int64_t *filter = conv->operands[CLATCH_CONV_FILTERS].shape;
    const int64_t channels = filter[IMAGE_CHANNELS], line = filter[IMAGE_COLUMNS] * channels;
    const clatch_operand shape = {.rank = 5,
                                  .shape = {conv->params.conv.groups, out->shape[IMAGE_BATCH],
                                            out->shape[IMAGE_ROWS], out->shape[IMAGE_COLUMNS],
                                            filter[IMAGE_ROWS] * line}};
    *patches = scratch_like(recipe, &shape, x->dtype, 8, 0);

    const int64_t down = window->dilation[0], right = window->dilation[1];
    struct axis axes[] = {
        {shape.shape[0], {patches->strides[0], x->strides[IMAGE_CHANNELS] * channels}},
        {shape.shape[1], {patches->strides[1], x->strides[IMAGE_BATCH]}},
        sliding_axis(conv, window, 0, patches->strides[2]),
        sliding_axis(conv, window, 1, patches->strides[3]),
        {filter[IMAGE_ROWS], {line, x->strides[IMAGE_ROWS] * down, [WINDOW_ROW] = down}},
        {filter[IMAGE_COLUMNS],
         {channels, x->strides[IMAGE_COLUMNS] * right, [WINDOW_COLUMN] = right}},
        {channels, {1, x->strides[IMAGE_CHANNELS]}}};
    const clatch_task copy = {.operand_count = 2, .operands = {*patches, *x}};
    const clatch_task launched = spread(&copy, window, axes, COUNT_OF(axes));
    struct launch *launch;
    TRY(add_spread(recipe, &unfold_kernel, &launched, x, channel_width(&launched, x), &launch));
    define(launch, "TYPE", bits_type(x->dtype));
    return CLATCH_OK;
}
