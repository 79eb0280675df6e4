/* Depthwise convolution, and that with too few channels in a group to fill a product's tiles. */
#include "opencl/ops/window.h"

/* It needs the types of params.h. */
#include "common/narrow_groups_params.h"

enum {
    VECTOR = 4,
    MOST_CHANNELS = 8,
    GROUP = 256,
    LANES = 8,
    /* A work-item's registers hold a run of sums, and the span of a row that they read. */
    SHORTEST_RUN = 4,
    LONGEST_RUN = 8,
    MOST_STEP_TAPS = 8,
    LONGEST_SPAN = 24,
    /* The kernel counts within an image in 32 bits. */
    LONGEST_SIDE = INT32_MAX / 4,
};

static const struct kernel_family narrow_groups_kernel = {
    .name = "narrow_groups",
    .sources = {"common/activation.cl", "common/narrow_groups_params.h", "narrow_groups.cl"},
    .params_bytes = sizeof(narrow_groups_params),
    .buffer_count = CLATCH_CONV_BIAS + 1};

struct plan {
    int64_t run, step_taps, span, lanes, local_bytes;
};

static struct plan plan_for(const struct recipe *recipe, const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    const clatch_operand *filters = &conv->operands[CLATCH_CONV_FILTERS];
    const int64_t columns = conv->operands[0].shape[IMAGE_COLUMNS],
                  taps = filters->shape[IMAGE_COLUMNS];
    struct plan plan = {.step_taps = ceil_div(taps, ceil_div(taps, MOST_STEP_TAPS))};
    plan.run = window->stride[1] > 1
                   ? SHORTEST_RUN
                   : max_i64(SHORTEST_RUN, ceil_div(columns, ceil_div(columns, LONGEST_RUN)));
    plan.span = (plan.run - 1) * window->stride[1] + (plan.step_taps - 1) * window->dilation[1] + 1;
    plan.lanes = group_size(recipe, LANES);
    plan.local_bytes =
        (plan.lanes + 1) * dtype_bytes(CLATCH_F32, VECTOR * operand_span(filters, 1, 4));
    return plan;
}

static bool is_countable(const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    int64_t longest = conv->operands[0].shape[IMAGE_CHANNELS];
    for (int i = 0; i < 2; i++)
        longest = max_i64(longest, conv->operands[CLATCH_OPERAND_IN].shape[IMAGE_ROWS + i] +
                                       window->padding_before[i] + window->padding_after[i]);
    return longest <= LONGEST_SIDE;
}

bool has_narrow_groups(const struct recipe *recipe, const clatch_task *conv)
{
    const clatch_operand *filters = &conv->operands[CLATCH_CONV_FILTERS];
    const int64_t groups = conv->params.conv.groups, channels = filters->shape[IMAGE_CHANNELS],
                  group_filters = filters->shape[0] / groups;
    const bool takes_vectors =
        channels == 1 ? group_filters == 1 : channels % VECTOR == 0 && group_filters % VECTOR == 0;
    if (groups == 1 || channels > MOST_CHANNELS || !takes_vectors || layout_count(filters) == 0 ||
        !is_countable(conv) || !has_vectors(&conv->operands[0], IMAGE_CHANNELS, VECTOR) ||
        !has_vectors(&conv->operands[CLATCH_OPERAND_IN], IMAGE_CHANNELS, VECTOR))
        return false;
    const struct plan plan = plan_for(recipe, conv);
    return plan.span <= LONGEST_SPAN && plan.local_bytes <= recipe->device->local_bytes;
}

clatch_status choose_narrow_groups(struct recipe *recipe, const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    const int64_t *out = conv->operands[0].shape, *x = conv->operands[CLATCH_OPERAND_IN].shape,
                  *filter = conv->operands[CLATCH_CONV_FILTERS].shape;
    const struct plan plan = plan_for(recipe, conv);
    narrow_groups_params params = {.row_runs = ceil_div(out[IMAGE_COLUMNS], plan.run),
                                   .filters = (uint32_t)filter[0],
                                   .slabs = (uint32_t)ceil_div(filter[0], VECTOR * plan.lanes),
                                   .group_filters =
                                       (uint32_t)(filter[0] / conv->params.conv.groups),
                                   .row_stride = (uint32_t)window->stride[0],
                                   .row_dilation = (uint32_t)window->dilation[0]};
    params.runs = out[IMAGE_BATCH] * out[IMAGE_ROWS] * params.row_runs;
    for (int i = 0; i < 2; i++) {
        params.size[i] = (uint32_t)x[IMAGE_ROWS + i];
        params.outputs[i] = (uint32_t)out[IMAGE_ROWS + i];
        params.padding[i] = (uint32_t)window->padding_before[i];
    }

    /* The layout's one batch axis is that of the images, or of the filters and the bias. */
    clatch_task laid_out = *conv;
    laid_out.batch_rank = 1;
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &narrow_groups_kernel, &laid_out, group, &launch));
    *(narrow_groups_params *)launch_params(launch) = params;
    launch->groups = params.slabs * ceil_div(params.runs, group / plan.lanes);
    define(launch, "CHANNELS", filter[IMAGE_CHANNELS]);
    define(launch, "ROW_TAPS", filter[IMAGE_ROWS]);
    define(launch, "COLUMN_TAPS", filter[IMAGE_COLUMNS]);
    define(launch, "STEP_TAPS", plan.step_taps);
    define(launch, "STRIDE", window->stride[1]);
    define(launch, "DILATION", window->dilation[1]);
    define(launch, "RUN", plan.run);
    define(launch, "LANES", plan.lanes);
    define_window_types(launch, conv, conv->params.conv.activation);
    return CLATCH_OK;
}
