/* What the choosers ask about operands, and how they make new ones. */
#include "opencl/ops/choose.h"

int64_t power_of_two_above(int64_t value)
{
    return value <= 1 ? 1 : INT64_C(2) << (63 - __builtin_clzll((uint64_t)value - 1));
}

int group_size(const struct recipe *recipe, int64_t wanted)
{
    return (int)(power_of_two_above(min_i64(wanted, recipe->group_limit) + 1) / 2);
}

int group_size_with_local(const struct recipe *recipe, int64_t wanted, int64_t item_bytes)
{
    const int64_t room = max_i64(1, recipe->device->local_bytes / item_bytes);
    return recipe->lanes->is_serial ? 1 : group_size(recipe, min_i64(wanted, room));
}

clatch_status add_launch(struct recipe *recipe, const struct kernel_family *family,
                         const clatch_task *task, int group, struct launch **launch)
{
    for (int place = 0; place < task->operand_count; place++)
        TRY(require_type(recipe, operand_type(task, place)));
    TRY(recipe_add(recipe, family, task, group, launch));
    (*launch)->variant.primitives = recipe->lanes->primitives;
    /* Every kernel counts over its output or its first input. The margin is for their padding. */
    bool wide = false;
    for (int place = 0; place <= CLATCH_OPERAND_IN; place++)
        wide |= task_operand(task, place) && layout_count(&task->operands[place]) > INT32_MAX / 2;
    define(*launch, "WIDE_INDEX", wide);
    return CLATCH_OK;
}

void count_in_vectors(struct launch *launch, int width)
{
    if (width == 1)
        return;
    launch->layout.batch[0].length /= width;
    for (int place = 0; place < MAX_OPERANDS; place++)
        launch->layout.batch[0].stride[place] *= width;
}

clatch_status require_type(const struct recipe *recipe, clatch_dtype dtype)
{
    if (dtype_of_parts(dtype) == CLATCH_F64 && !recipe->device->has_f64)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the device has no f64");
    return CLATCH_OK;
}

int operand_type(const clatch_task *task, int place)
{
    return task_operand(task, place) ? (int)task->operands[place].dtype : TYPE_ABSENT;
}

clatch_dtype bits_type(clatch_dtype dtype)
{
    const int64_t bytes = dtype_bytes(dtype, 1);
    return bytes == 1 ? CLATCH_U8 : bytes == 2 ? CLATCH_U16 : bytes == 4 ? CLATCH_U32 : CLATCH_U64;
}

clatch_task as_move(const clatch_task *task)
{
    clatch_task move = *task;
    clatch_operand *out = &move.operands[0], *source = &move.operands[CLATCH_OPERAND_IN];
    if (out->dtype == source->dtype)
        out->dtype = source->dtype = bits_type(out->dtype);
    return move;
}

bool runs_aligned(const clatch_operand *operand, int axis, int64_t bytes)
{
    int64_t bits = operand->byte_offset;
    for (int other = 0; other < operand->rank; other++)
        if (other != axis && operand->shape[other] > 1)
            bits |= dtype_bytes(operand->dtype, operand->strides[other]);
    return (bits & (bytes - 1)) == 0;
}

bool has_vectors(const clatch_operand *operand, int axis, int width)
{
    return operand->strides[axis] == 1 && (operand->shape[axis] & (width - 1)) == 0 &&
           runs_aligned(operand, axis, min_i64(16, dtype_bytes(operand->dtype, width)));
}

bool blocks_aligned(const clatch_operand *operand)
{
    const int bytes = dtype_traits(operand->dtype)->block_bytes | 16;
    return dtype_is_quantised(operand->dtype) && operand->byte_offset % (bytes & -bytes) == 0;
}

int natural_width(const clatch_task *task)
{
    int64_t narrowest = 8, widest = 4;
    const int moved = task->kind == CLATCH_TASK_GATHER || task->kind == CLATCH_TASK_SCATTER
                          ? CLATCH_ROWS_INDICES
                          : task->operand_count;
    for (int place = 0; place < moved; place++) {
        const int64_t bytes = dtype_traits(task->operands[place].dtype)->block_bytes;
        narrowest = min_i64(narrowest, bytes);
        widest = max_i64(widest, bytes);
    }
    return narrowest == 8 ? 2 : narrowest == 4 || widest == 8 ? 4 : 8;
}

clatch_operand scratch_like(struct recipe *recipe, const clatch_operand *like, clatch_dtype dtype,
                            int64_t row_multiple, int shared_axes)
{
    clatch_operand made = *like;
    int64_t elements = 1;
    for (int axis = like->rank - 1; axis >= 0; axis--) {
        if (axis < shared_axes && like->strides[axis] == 0)
            continue;
        made.strides[axis] = elements;
        elements *= round_up(like->shape[axis], axis == like->rank - 1 ? row_multiple : 1);
    }
    made.memory = scratch_memory;
    made.dtype = dtype;
    made.byte_offset = recipe_scratch(recipe, dtype_bytes(dtype, elements));
    return made;
}

int64_t slice_bytes(const struct recipe *recipe)
{
    return min_i64(256 << 20, (int64_t)recipe->device->info.max_allocation_bytes / 4);
}

void add_batch_axis(clatch_task *task, int64_t length, const int64_t *strides)
{
    int axis = task->batch_rank - 1;
    if (length == 1 && axis >= 0)
        return;
    bool merges = axis >= 0;
    for (int place = 0; merges && place < task->operand_count; place++)
        merges = task->operands[0].shape[axis] == 1 ||
                 task->operands[place].strides[axis] == strides[place] * length;
    if (merges)
        length *= task->operands[0].shape[axis];
    else
        axis = task->batch_rank++;
    for (int place = 0; place < task->operand_count; place++) {
        clatch_operand *operand = &task->operands[place];
        operand->rank = task->batch_rank;
        operand->shape[axis] = length;
        operand->strides[axis] = strides[place];
    }
}

clatch_status add_copy(struct recipe *recipe, const clatch_operand *to, const clatch_operand *from)
{
    if (layout_count(to) == 0)
        return CLATCH_OK;
    clatch_task copy = {.kind = CLATCH_TASK_COPY, .operand_count = 2, .operands = {*to, *from}};
    for (int axis = 0; axis < to->rank; axis++)
        if (to->strides[axis] != 0)
            add_batch_axis(&copy, to->shape[axis],
                           (const int64_t[]){to->strides[axis], from->strides[axis]});
    return choose_copy(recipe, &copy);
}

clatch_status repack(struct recipe *recipe, clatch_operand *operand, clatch_dtype dtype)
{
    const clatch_operand from = *operand;
    /* Long rows start on lines of the cache. */
    const int64_t alignment = dtype_bytes(dtype, inner_length(&from, 0)) >= 512 ? 128 : 16;
    *operand = scratch_like(recipe, &from, dtype, alignment / dtype_bytes(dtype, 1), from.rank - 2);
    return add_copy(recipe, operand, &from);
}

void operand_narrow(clatch_operand *operand, int axis, int64_t first, int64_t count)
{
    operand->byte_offset += dtype_bytes(operand->dtype, first * operand->strides[axis]);
    operand->shape[axis] = count;
}

void swap_last_axes(clatch_operand *operand)
{
    layout_swap_axes(operand, operand->rank - 2, operand->rank - 1);
}
