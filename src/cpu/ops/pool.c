/* Pooling. An item is a block of one plane of the output, unless the channels are last and patches
 * take many planes at once. */
#include "cpu/ops.h"
#include "cpu/patches.h"
#include "cpu/windows.h"

#include <math.h>

struct pool {
    const struct cpu_call *call;
    struct slider slider;
};

/* How many elements of a window a mean counts, along one axis. */
static float counted(const clatch_task *task, int axis, int64_t output)
{
    const clatch_pool_params *params = &task->params.pool;
    const clatch_window *window = &params->window;
    int64_t origin = output * window->stride[axis];
    int64_t length = inner_length(&task->operands[CLATCH_OPERAND_IN], 1 - axis);
    if (params->pooling == CLATCH_POOL_MEAN_WITH_PADDING)
        length += (int64_t)window->padding_before[axis] + window->padding_after[axis];
    else
        origin -= window->padding_before[axis];
    const struct range taps =
        range_inside(origin, window->dilation[axis], params->lengths[axis], length);
    return (float)(taps.end - taps.first);
}

static void divide_by_counts(const struct cpu_call *call, const struct block *block,
                             const struct matrix *sums, float *divisors)
{
    float across[SLIDE_MAX_COLUMNS];
    for (int64_t q = 0; q < block->columns; q++)
        across[q] = counted(call->task, 1, block->column + q);
    const int64_t count = (block->rows - 1) * sums->row_stride + block->columns;
    for (int64_t i = 0; i < count; i++)
        divisors[i] = 1;
    for (int64_t p = 0; p < block->rows; p++)
        call->loops->scale(divisors + p * sums->row_stride, across,
                           counted(call->task, 0, block->row + p), block->columns);
    float *values = (float *)sums->first.start;
    apply_f32(call->loops, CLATCH_OP_DIVIDE, values, values, divisors, count);
}

static void pool_block(const void *context, int64_t item, void *memory)
{
    const struct pool *pool = context;
    const struct slider *slider = &pool->slider;
    const clatch_task *task = pool->call->task;
    struct slide_space *space = memory;
    const struct block block =
        block_at(call_output(pool->call), slider->rows, slider->columns, item);
    const struct matrix results =
        slider_start(slider, &block, slider->is_max ? -INFINITY : 0, space);
    const struct matrix image = task_matrix(task, CLATCH_OPERAND_IN, &block.outer);
    slider_add(slider, &block, &image, NULL, space);
    if (!slider->is_max)
        divide_by_counts(pool->call, &block, &results, space->plane);
    matrix_copy(slider->loops, task_block(task, CLATCH_OPERAND_OUT, &block), results);
}

static float window_count(const clatch_task *task, int64_t row, int64_t column)
{
    return counted(task, 0, row) * counted(task, 1, column);
}

/* An operand with one or two batch axes as [N, C, H, W], where C is the axis `channels`. */
static clatch_operand as_images(const clatch_operand *operand, int channels)
{
    clatch_operand images = *operand;
    const int from[] = {operand->rank == 4 ? 1 - channels : -1, channels, operand->rank - 2,
                        operand->rank - 1};
    images.rank = COUNT_OF(from);
    for (int axis = 0; axis < images.rank; axis++) {
        images.shape[axis] = from[axis] < 0 ? 1 : operand->shape[from[axis]];
        images.strides[axis] = from[axis] < 0 ? 0 : operand->strides[from[axis]];
    }
    return images;
}

static bool find_patch_work(const struct cpu_call *call, struct patch_work *work)
{
    static const float one = 1;
    const clatch_pool_params *params = &call->task->params.pool;
    const int batch_rank = call->task->batch_rank;
    const int64_t taps = (int64_t)params->lengths[0] * params->lengths[1];
    if (batch_rank < 1 || batch_rank > 2 || taps > PACKED_DEPTH ||
        !task_operand(call->task, CLATCH_OPERAND_IN))
        return false;
    const int channels = call_input(call)->strides[0] == 1 ? 0 : batch_rank - 1;
    const bool is_max = params->pooling == CLATCH_POOL_MAX;
    *work = (struct patch_work){
        .meeting = is_max ? MEET_LARGEST : MEET_OWN_COLUMN,
        .out = as_images(call_output(call), channels),
        .x = as_images(call_input(call), channels),
        .window = params->window,
        .lengths = {params->lengths[0], params->lengths[1]},
        .groups = 1,
        .filters = {{(char *)&one, CLATCH_F32, 0}, 0, call_input(call)->shape[channels], taps},
        .tap_steps = {0, params->lengths[1], 1},
        .divisor = is_max ? NULL : window_count};
    return suits_vectors_of_channels(&work->x);
}

clatch_status cpu_pool(const struct cpu_call *call)
{
    struct patch_work work;
    if (find_patch_work(call, &work))
        return patches_run(call, &work);
    const clatch_pool_params *params = &call->task->params.pool;
    const struct pool pool = {
        call, slider_create(call->loops, &params->window, params->lengths[0], params->lengths[1],
                            params->pooling == CLATCH_POOL_MAX, call_output(call))};
    const int64_t taps = min_i64((int64_t)params->lengths[0] * params->lengths[1], TILE);
    const struct job job = {
        .item_count = block_count(call_output(call), pool.slider.rows, pool.slider.columns),
        .item_cost = pool.slider.rows * pool.slider.columns * taps,
        .scratch_bytes = sizeof(struct slide_space),
        .context = &pool,
        .run_item = pool_block};
    return workers_run(call->workers, &job);
}
