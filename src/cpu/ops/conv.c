/* Convolution. An item is a block of pixels for some of a group's filters: their product with the
 * windows, which are gathered as it goes. With few filters in a group, as in a depthwise
 * convolution, an item is one filter sliding over its channels. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/product.h"
#include "cpu/windows.h"

enum {
    MAX_SLIDING_FILTERS = 2,
    MAX_BLOCK_FILTERS = 44 * MAX_TILE_ROWS,
    MIN_BLOCK_FILTERS = 4 * MAX_TILE_ROWS,
    /* Taps that are gathered before they are packed. */
    GATHERED_TAPS = 16,
};

struct conv {
    const struct cpu_call *call;
    /* Of one group. */
    int64_t channels, filter_count;
    int64_t height, width;
    struct slider slider;
    /* For the product: all filters, each as a row, and the size of an item. */
    struct matrix filters;
    int64_t block_filters, rows, columns;
};

struct conv_scratch {
    struct product_space space;
    float windows[GATHERED_TAPS * PRODUCT_MAX_COLUMNS];
    float sums[];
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

/* Packs `depth` taps from `first` on, where a group's taps are numbered by channel, r and s. */
static void pack_windows(const struct conv *conv, const struct block *block, int64_t group,
                         int64_t first, int64_t depth, struct conv_scratch *scratch)
{
    const struct cpu_call *call = conv->call;
    const int64_t pixels = block->rows * block->columns, area = conv->height * conv->width;
    for (int64_t done = 0; done < depth; done += GATHERED_TAPS) {
        const int64_t count = min_i64(GATHERED_TAPS, depth - done);
        for (int64_t i = 0; i < count; i++) {
            const int64_t tap = first + done + i;
            const struct matrix x = plane_of(call, CLATCH_OPERAND_IN, block->outer.indices[0],
                                             group * conv->channels + tap / area);
            const struct matrix seen = f32_matrix(scratch->windows + i * pixels, block->columns,
                                                  block->rows, block->columns);
            window_gather(call->loops, &call->task->params.conv.window, block, &x,
                          tap % area / conv->width, tap % conv->width, 0, &seen);
        }
        const struct matrix part =
            matrix_transposed(f32_matrix(scratch->windows, pixels, count, pixels));
        product_pack(call->loops, &part, done, depth, &scratch->space);
    }
}

/* The output, with an entry along its second axis for each block of filters. */
static clatch_operand item_grid(const struct conv *conv)
{
    clatch_operand grid = *call_output(conv->call);
    grid.shape[1] =
        conv->call->task->params.conv.groups * ceil_div(conv->filter_count, conv->block_filters);
    return grid;
}

static int64_t sums_stride(const struct conv *conv)
{
    return round_up(conv->rows * conv->columns, MAX_TILE_COLUMNS);
}

static void multiply_block(const void *context, int64_t item, void *memory)
{
    const struct conv *conv = context;
    struct conv_scratch *scratch = memory;
    const clatch_operand grid = item_grid(conv);
    struct block block = block_at(&grid, conv->rows, conv->columns, item);
    const int64_t per_group = ceil_div(conv->filter_count, conv->block_filters);
    const int64_t group = block.outer.indices[1] / per_group;
    const int64_t within = block.outer.indices[1] % per_group * conv->block_filters;
    const int64_t first = group * conv->filter_count + within;
    const int64_t count = min_i64(conv->block_filters, conv->filter_count - within);

    struct sums sums = {scratch->sums, sums_stride(conv), false};
    for (int64_t k = 0; k < conv->filters.columns; k += PACKED_DEPTH, sums.add = true) {
        const struct matrix filters = matrix_part(conv->filters, first, k, count, PACKED_DEPTH);
        pack_windows(conv, &block, group, k, filters.columns, scratch);
        product_of_packed(conv->call->loops, sums, &filters, block.rows * block.columns,
                          &scratch->space);
    }
    for (int64_t i = 0; i < count; i++) {
        block.outer.indices[1] = first + i;
        finish(conv->call, &block,
               f32_matrix(sums.values + i * sums.stride, block.columns, block.rows, block.columns));
    }
}

/* An element is summed in one order whatever the size of its item, so that size may follow the
 * number of threads. */
static clatch_status multiply_blocks(struct conv *conv)
{
    const clatch_operand *out = call_output(conv->call);
    conv->columns = even_piece(inner_length(out, 0), PRODUCT_MAX_COLUMNS, 1);
    conv->rows = even_piece(inner_length(out, 1), PRODUCT_MAX_COLUMNS / conv->columns, 1);
    struct job job = {.context = conv, .run_item = multiply_block};
    for (int64_t most = MAX_BLOCK_FILTERS;
         most >= MIN_BLOCK_FILTERS && job.item_count < conv->call->workers->thread_count;
         most /= 2) {
        conv->block_filters = even_piece(conv->filter_count, most, MAX_TILE_ROWS);
        const clatch_operand grid = item_grid(conv);
        job.item_count = block_count(&grid, conv->rows, conv->columns);
    }
    job.item_cost = (conv->filters.columns + conv->block_filters) * sums_stride(conv);
    job.scratch_bytes =
        sizeof(struct conv_scratch) + sizeof(float) * conv->block_filters * sums_stride(conv);
    return workers_run(conv->call->workers, &job);
}

static bool has_contiguous_filters(const clatch_operand *filters)
{
    for (int axis = 1; axis < filters->rank; axis++)
        if (filters->shape[axis] > 1 &&
            filters->strides[axis] != operand_span(filters, axis + 1, filters->rank))
            return false;
    return true;
}

static clatch_status convolve_as_product(struct conv *conv)
{
    const struct cpu_call *call = conv->call;
    const clatch_operand *filters = &call->task->operands[CLATCH_CONV_FILTERS];
    const int64_t count = filters->shape[0], area = conv->height * conv->width,
                  taps = conv->channels * area;
    if (has_contiguous_filters(filters)) {
        conv->filters = (struct matrix){plane_of(call, CLATCH_CONV_FILTERS, 0, 0).first,
                                        filters->strides[0], count, taps};
        conv->filters.first.stride = 1;
        return multiply_blocks(conv);
    }
    clatch_memory dense = {.bytes = calloc(count * taps, dtype_bytes(CLATCH_F32, 1))};
    REQUIRE_MEMORY(dense.bytes);
    clatch_task copy = {.kind = CLATCH_TASK_COPY, .batch_rank = 4, .operand_count = 2};
    copy.operands[CLATCH_OPERAND_OUT] =
        (clatch_operand){&dense,
                         0,
                         CLATCH_F32,
                         4,
                         {count, conv->channels, conv->height, conv->width},
                         {taps, area, conv->width, 1}};
    copy.operands[CLATCH_OPERAND_IN] = *filters;
    conv->filters = (struct matrix){{dense.bytes, CLATCH_F32, 1}, taps, count, taps};
    clatch_status status = cpu_copy(&(struct cpu_call){&copy, call->loops, call->workers});
    if (status == CLATCH_OK)
        status = multiply_blocks(conv);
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
                        .filter_count = out->shape[1] / params->groups,
                        .height = filters->shape[2],
                        .width = filters->shape[3]};
    if (conv.channels > 0 && conv.filter_count > MAX_SLIDING_FILTERS)
        return convolve_as_product(&conv);
    conv.slider = slider_create(call->loops, &params->window, conv.height, conv.width, false, out);
    const struct job job = {.item_count = block_count(out, conv.slider.rows, conv.slider.columns),
                            .item_cost = conv.slider.rows * conv.slider.columns *
                                         (1 + min_i64(operand_span(filters, 1, 4), TILE)),
                            .scratch_bytes = sizeof(struct slide_space),
                            .context = &conv,
                            .run_item = slide_block};
    return workers_run(call->workers, &job);
}
