/* The gradient by a convolution's filters. An item is a block of one group's filters and channels
 * at one tap: a product whose depth is all the pixels, which it gathers a stretch at a time. */
#include "cpu/ops.h"
#include "cpu/product.h"
#include "cpu/windows.h"

#include <string.h>

enum {
    BLOCK_FILTERS = 8 * MAX_TILE_ROWS,
    BLOCK_CHANNELS = 2 * MAX_TILE_COLUMNS,
    STRETCH = PACKED_DEPTH,
    /* The axes of all three operands. */
    OUTERMOST = 0,
    CHANNELS = 1,
    ROWS = 2,
    COLUMNS = 3,
};

struct filter_scratch {
    struct product_space space;
    float gradients[BLOCK_FILTERS][STRETCH], seen[BLOCK_CHANNELS][STRETCH];
    float sums[BLOCK_FILTERS][BLOCK_CHANNELS];
    double totals[BLOCK_FILTERS][BLOCK_CHANNELS];
};

struct share {
    int64_t first_filter, filters, first_channel, channels, r, s;
    /* In the image. */
    int64_t image_channel;
};

static struct share share_of(const struct cpu_call *call, int64_t item)
{
    const int64_t *shape = call_output(call)->shape,
                  per_group = shape[OUTERMOST] / call->task->params.conv.groups;
    const clatch_operand grid = {
        .rank = 5,
        .shape = {call->task->params.conv.groups, ceil_div(per_group, BLOCK_FILTERS),
                  ceil_div(shape[CHANNELS], BLOCK_CHANNELS), shape[ROWS], shape[COLUMNS]}};
    const struct position at = position_of(&grid, grid.rank, item);
    const int64_t group = at.indices[0], filter = at.indices[1] * BLOCK_FILTERS,
                  channel = at.indices[2] * BLOCK_CHANNELS;
    return (struct share){group * per_group + filter,
                          min_i64(BLOCK_FILTERS, per_group - filter),
                          channel,
                          min_i64(BLOCK_CHANNELS, shape[CHANNELS] - channel),
                          at.indices[3],
                          at.indices[4],
                          group * shape[CHANNELS] + channel};
}

/* `count` places of one row, `step` apart, in `channels` channels. */
static struct matrix run_of(const clatch_task *task, int place, struct position corner,
                            int64_t channels, int64_t count, int64_t step)
{
    struct row first = task_row(task, place, &corner);
    first.stride *= count > 1 ? step : 1;
    return (struct matrix){first, task->operands[place].strides[CHANNELS], channels, count};
}

/* Appends `count` pixels of one row of the gradient, from `pixel` on, and what the tap saw. */
static void gather(const struct cpu_call *call, const struct share *share, struct position pixel,
                   int64_t count, int64_t filled, struct filter_scratch *scratch)
{
    const clatch_window *window = &call->task->params.conv.window;
    const int64_t *size = call_input(call)->shape;
    pixel.indices[CHANNELS] = share->first_filter;
    matrix_copy(call->loops,
                f32_matrix(scratch->gradients[0] + filled, STRETCH, share->filters, count),
                run_of(call->task, CLATCH_CONV_GRADIENT, pixel, share->filters, count, 1));
    const int64_t row = pixel.indices[ROWS] * window->stride[0] + share->r * window->dilation[0] -
                        window->padding_before[0],
                  column = pixel.indices[COLUMNS] * window->stride[1] +
                           share->s * window->dilation[1] - window->padding_before[1];
    const struct range inside = range_inside(column, window->stride[1], count, size[COLUMNS]);
    if (row < 0 || row >= size[ROWS] || inside.first == inside.end)
        return;
    const struct position corner = {4,
                                    {pixel.indices[OUTERMOST], share->image_channel, row,
                                     column + inside.first * window->stride[1]}};
    const struct matrix seen = run_of(call->task, CLATCH_OPERAND_IN, corner, share->channels,
                                      inside.end - inside.first, window->stride[1]);
    matrix_copy(call->loops,
                matrix_over(scratch->seen[0] + filled + inside.first, CLATCH_F32, STRETCH, &seen),
                seen);
}

static void add_stretch(const struct cpu_call *call, const struct share *share, int64_t first,
                        int64_t count, struct filter_scratch *scratch)
{
    clatch_operand pixels = call->task->operands[CLATCH_CONV_GRADIENT];
    pixels.shape[CHANNELS] = 1;
    memset(scratch->seen, 0, sizeof scratch->seen[0] * (size_t)share->channels);
    for (int64_t filled = 0; filled < count;) {
        const struct position pixel = position_of(&pixels, pixels.rank, first + filled);
        const int64_t run = min_i64(count - filled, pixels.shape[COLUMNS] - pixel.indices[COLUMNS]);
        gather(call, share, pixel, run, filled, scratch);
        filled += run;
    }
    const struct matrix a = f32_matrix((float *)scratch->gradients, STRETCH, share->filters, count),
                        b = f32_matrix((float *)scratch->seen, STRETCH, share->channels, count);
    (a.rows <= PRODUCT_FEW_ROWS ? product_of_few : product_tiled)(
        call->loops, (struct sums){(float *)scratch->sums, BLOCK_CHANNELS, false}, &a, &b,
        &scratch->space);
    for (int64_t filter = 0; filter < share->filters; filter++)
        call->loops->accumulate(CLATCH_REDUCE_SUM, scratch->totals[filter], scratch->sums[filter],
                                share->channels);
}

static int64_t pixel_count(const clatch_task *task)
{
    const clatch_operand *gradient = &task->operands[CLATCH_CONV_GRADIENT];
    return layout_count(gradient) / gradient->shape[CHANNELS];
}

static void sum_block(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    struct filter_scratch *scratch = memory;
    const struct share share = share_of(call, item);
    const int64_t pixels = pixel_count(call->task), *strides = call_output(call)->strides;
    memset(scratch->totals, 0, sizeof scratch->totals[0] * (size_t)share.filters);
    for (int64_t first = 0; first < pixels; first += STRETCH)
        add_stretch(call, &share, first, min_i64(STRETCH, pixels - first), scratch);
    const struct position corner = {4, {share.first_filter, share.first_channel, share.r, share.s}};
    struct matrix out = {task_row(call->task, CLATCH_OPERAND_OUT, &corner), strides[OUTERMOST],
                         share.filters, share.channels};
    out.first.stride = strides[CHANNELS];
    matrix_copy(call->loops, out, matrix_over(scratch->totals, CLATCH_F64, BLOCK_CHANNELS, &out));
}

clatch_status cpu_filter_gradient(const struct cpu_call *call)
{
    const int64_t *shape = call_output(call)->shape, groups = call->task->params.conv.groups;
    const struct job job = {
        .item_count = groups * ceil_div(shape[OUTERMOST] / groups, BLOCK_FILTERS) *
                      ceil_div(shape[CHANNELS], BLOCK_CHANNELS) * shape[ROWS] * shape[COLUMNS],
        .item_cost = pixel_count(call->task) * min_i64(shape[CHANNELS], BLOCK_CHANNELS),
        .scratch_bytes = sizeof(struct filter_scratch),
        .context = call,
        .run_item = sum_block};
    return workers_run(call->workers, &job);
}
