/* Convolution. An item is a block of pixels for some of a group's filters: their product with the
 * windows, which are read from a patch. A depthwise convolution with its channels last does the
 * same for many groups at once. In others with few filters in a group, an item is one filter
 * sliding over its channels. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/patches.h"
#include "cpu/windows.h"

enum {
    MAX_SLIDING_FILTERS = 2,
};

struct conv {
    const struct cpu_call *call;
    /* Of one group. */
    int64_t channels, filter_count;
    struct slider slider;
};

static struct matrix plane_of(const struct cpu_call *call, int place, int64_t outer, int64_t inner)
{
    return task_matrix(call->task, place, &(struct position){2, {outer, inner}});
}

/* Adds the bias, applies the activation and stores. The gaps between rows are worked on too. */
static void finish(const struct cpu_call *call, const struct block *block, struct matrix sums)
{
    const clatch_op activation = call->task->params.conv.activation;
    const struct row bias =
        task_row(call->task, CLATCH_CONV_BIAS, &(struct position){1, {block->outer.indices[1]}});
    const int64_t count = (sums.rows - 1) * sums.row_stride + sums.columns;
    float *values = (float *)sums.first.start, addend;
    if (bias.start) {
        row_read(call->loops, bias, 1, &addend);
        call->loops->normalise(values, values, -addend, 1, NULL, NULL, count);
    }
    if (activation != CLATCH_OP_NONE)
        apply_f32(call->loops, activation, values, values, values, count);
    matrix_copy(call->loops, task_block(call->task, CLATCH_OPERAND_OUT, block), sums);
}

static void slide_block(const void *context, int64_t item, void *space)
{
    const struct conv *conv = context;
    const struct slider *slider = &conv->slider;
    const struct block block =
        block_at(call_output(conv->call), slider->rows, slider->columns, item);
    const int64_t image = block.outer.indices[0], filter = block.outer.indices[1];
    const struct matrix sums = slider_start(slider, &block, 0, space);
    for (int64_t channel = 0; channel < conv->channels; channel++) {
        const struct matrix x = plane_of(conv->call, CLATCH_OPERAND_IN, image,
                                         filter / conv->filter_count * conv->channels + channel);
        const struct matrix weights = plane_of(conv->call, CLATCH_CONV_FILTERS, filter, channel);
        slider_add(slider, &block, &x, &weights, space);
    }
    finish(conv->call, &block, sums);
}

/* Sees each filter as a row, if its taps are adjacent in the order that the patches then read. */
static bool find_filter_rows(struct patch_work *work, const clatch_operand *filters)
{
    const int64_t channels = filters->shape[1], height = filters->shape[2],
                  width = filters->shape[3];
    const int64_t orders[][3] = {{1, width * channels, channels}, {height * width, width, 1}};
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        bool fits = true;
        for (int axis = 0; axis < 3; axis++) {
            work->tap_steps[axis] = orders[order][axis];
            fits &=
                filters->shape[1 + axis] == 1 || filters->strides[1 + axis] == orders[order][axis];
        }
        if (fits) {
            const struct row first = {filters->memory->bytes + filters->byte_offset, filters->dtype,
                                      1};
            work->filters = (struct matrix){first, filters->strides[0], filters->shape[0],
                                            channels * height * width};
            return true;
        }
    }
    return false;
}

static clatch_status convolve_patches(const struct cpu_call *call, enum meeting meeting)
{
    const clatch_conv_params *params = &call->task->params.conv;
    const clatch_operand *filters = &call->task->operands[CLATCH_CONV_FILTERS];
    const int64_t *shape = filters->shape, taps = operand_span(filters, 1, 4);
    struct patch_work work = {.meeting = meeting,
                              .out = *call_output(call),
                              .x = *call_input(call),
                              .window = params->window,
                              .lengths = {shape[2], shape[3]},
                              .groups = meeting == MEET_ALL_COLUMNS ? params->groups : 1,
                              .bias = task_row(call->task, CLATCH_CONV_BIAS, &(struct position){0}),
                              .activation = params->activation};
    if (find_filter_rows(&work, filters))
        return patches_run(call, &work);
    clatch_memory dense = {.bytes = calloc(shape[0] * taps, dtype_bytes(CLATCH_F32, 1))};
    REQUIRE_MEMORY(dense.bytes);
    clatch_task copy = {.kind = CLATCH_TASK_COPY, .batch_rank = 4, .operand_count = 2};
    copy.operands[CLATCH_OPERAND_OUT] = (clatch_operand){&dense,
                                                         0,
                                                         CLATCH_F32,
                                                         4,
                                                         {shape[0], shape[1], shape[2], shape[3]},
                                                         {taps, shape[2] * shape[3], shape[3], 1}};
    copy.operands[CLATCH_OPERAND_IN] = *filters;
    clatch_status status = cpu_copy(&(struct cpu_call){&copy, call->loops, call->workers});
    if (status == CLATCH_OK && find_filter_rows(&work, &copy.operands[CLATCH_OPERAND_OUT]))
        status = patches_run(call, &work);
    free(dense.bytes);
    return status;
}

clatch_status cpu_conv(const struct cpu_call *call)
{
    const clatch_conv_params *params = &call->task->params.conv;
    const clatch_operand *out = call_output(call),
                         *filters = &call->task->operands[CLATCH_CONV_FILTERS];
    struct conv conv = {.call = call,
                        .channels = filters->shape[1],
                        .filter_count = out->shape[1] / params->groups};
    if (conv.channels > 0 && conv.filter_count > MAX_SLIDING_FILTERS)
        return convolve_patches(call, MEET_ALL_COLUMNS);
    if (conv.channels == 1 && conv.filter_count == 1 && suits_vectors_of_channels(call_input(call)))
        return convolve_patches(call, MEET_OWN_COLUMN);
    conv.slider = slider_create(call->loops, &params->window, filters->shape[2], filters->shape[3],
                                false, out);
    const struct job job = {.item_count = block_count(out, conv.slider.rows, conv.slider.columns),
                            .item_cost = conv.slider.rows * conv.slider.columns *
                                         (1 + min_i64(operand_span(filters, 1, 4), TILE)),
                            .scratch_bytes = sizeof(struct slide_space),
                            .context = &conv,
                            .run_item = slide_block};
    return workers_run(call->workers, &job);
}
