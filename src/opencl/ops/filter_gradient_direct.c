/* The gradient by filters that are too few in a group to fill a product's tiles. */
#include "opencl/ops/reduce.h"
#include "opencl/ops/window.h"

/* It needs the types of params.h. */
#include "common/training_params.h"

enum {
    GROUP = 128,
    WIDTH = 4,
    /* Of a row of taps whose sums fit a work-item's registers. */
    MOST_TAPS = 7,
    MOST_LANES = 32,
    GROUPS_PER_CORE = 16,
    /* The axes of the sums, which are in that order in memory. */
    TAP_ROWS = 0,
    TAP_COLUMNS,
    CHANNELS,
    FILTERS,
    GROUPS,
    SUMS_RANK,
};

static const struct kernel_family direct_kernel = {
    .name = "filter_gradient",
    .sources = {"common/lanes.cl", "common/training_params.h", "filter_gradient.cl"},
    .params_bytes = sizeof(filter_gradient_params),
    .buffer_count = CLATCH_CONV_GRADIENT + 1};

static clatch_operand by_tap(const clatch_task *task)
{
    clatch_operand out = task->operands[CLATCH_OPERAND_OUT];
    const int64_t groups = task->params.conv.groups, filters = out.shape[0] / groups;
    const clatch_operand given = out;
    out.rank = 0;
    for (int axis = IMAGE_ROWS; axis <= IMAGE_COLUMNS; axis++)
        layout_append_axis(&out, given.shape[axis], given.strides[axis]);
    layout_append_axis(&out, given.shape[IMAGE_CHANNELS], given.strides[IMAGE_CHANNELS]);
    layout_append_axis(&out, filters, given.strides[0]);
    layout_append_axis(&out, groups, filters * given.strides[0]);
    return out;
}

static clatch_task spread_sums(const clatch_task *task, const clatch_operand *sums, int64_t taps)
{
    const clatch_window *window = &task->params.conv.window;
    const int64_t *shape = sums->shape, *to = sums->strides,
                  x = task->operands[CLATCH_OPERAND_IN].strides[IMAGE_CHANNELS],
                  gradient = task->operands[CLATCH_CONV_GRADIENT].strides[IMAGE_CHANNELS];
    struct axis axes[SUMS_RANK] = {
        {shape[TAP_ROWS], {to[TAP_ROWS], [WINDOW_ROW] = window->dilation[0]}},
        {shape[TAP_COLUMNS] / taps, {to[TAP_COLUMNS], [WINDOW_COLUMN] = window->dilation[1]}},
        {shape[CHANNELS], {to[CHANNELS], x}},
        {shape[FILTERS], {to[FILTERS], 0, gradient}},
        {shape[GROUPS], {to[GROUPS], x * shape[CHANNELS], gradient * shape[FILTERS]}}};
    clatch_task spread = *task;
    spread.operands[CLATCH_OPERAND_OUT] = *sums;
    spread_along(
        &spread,
        (const int64_t[]){-(int64_t)window->padding_before[0], -(int64_t)window->padding_before[1]},
        axes, SUMS_RANK);
    return spread;
}

clatch_status choose_direct_gradient(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN],
                         *gradient = &task->operands[CLATCH_CONV_GRADIENT], out = by_tap(task);
    const clatch_window *window = &task->params.conv.window;
    const int64_t taps = out.shape[TAP_COLUMNS] <= MOST_TAPS ? out.shape[TAP_COLUMNS] : 1;
    const bool has_depthwise_vectors = out.shape[CHANNELS] * out.shape[FILTERS] == 1 &&
                                       has_vectors(x, IMAGE_CHANNELS, WIDTH) &&
                                       has_vectors(gradient, IMAGE_CHANNELS, WIDTH);
    const int width = has_depthwise_vectors ? WIDTH : 1,
              group = group_size_with_local(recipe, GROUP, sizeof(float));
    filter_gradient_params params = {.outputs = layout_count(&out) / taps / width,
                                     .rows =
                                         gradient->shape[IMAGE_BATCH] * gradient->shape[IMAGE_ROWS],
                                     .split_stride = dtype_bytes(CLATCH_F32, layout_count(&out)),
                                     .tap_distance = window->dilation[1],
                                     .lanes = 1};
    if (inner_stride(gradient, 0) == 1 && width == 1)
        params.lanes = (int32_t)min_i64(power_of_two_above(inner_length(gradient, 0)),
                                        min_i64(group, MOST_LANES));
    for (int i = 0; i < 2; i++) {
        params.size[i] = x->shape[IMAGE_ROWS + i];
        params.windows[i] = (int32_t)gradient->shape[IMAGE_ROWS + i];
        params.stride[i] = window->stride[i];
    }
    const int64_t tiles = ceil_div(params.outputs, group / params.lanes);
    params.split_rows =
        ceil_div(params.rows, ceil_div(GROUPS_PER_CORE * core_count(recipe->device), tiles));
    const clatch_operand sums =
        scratch_splits(recipe, &out, ceil_div(params.rows, params.split_rows));

    const clatch_task spread = spread_sums(task, &sums, taps);
    struct launch *launch;
    TRY(add_launch(recipe, &direct_kernel, &spread, group, &launch));
    *(filter_gradient_params *)launch_params(launch) = params;
    count_in_vectors(launch, width);
    launch->groups = tiles * inner_length(&sums, 0);
    launch->layout.step[CLATCH_OPERAND_OUT][0] = dtype_bytes(CLATCH_F32, sums.strides[TAP_COLUMNS]);
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_CONV_GRADIENT; place++) {
        const clatch_operand *input = &task->operands[place];
        const int axes[MAX_INNER_AXES] = {IMAGE_COLUMNS, IMAGE_ROWS, IMAGE_BATCH};
        for (int i = 0; i < MAX_INNER_AXES; i++)
            launch->layout.step[place][i] = dtype_bytes(input->dtype, input->strides[axes[i]]);
    }
    define(launch, "WIDTH", width);
    define(launch, "TAPS", taps);
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "GRADIENT_TYPE", gradient->dtype);
    return add_sums(recipe, &out, &sums, NULL);
}
