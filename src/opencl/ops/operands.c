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

clatch_status add_launch(struct recipe *recipe, const struct kernel_family *family,
                         const clatch_task *task, int group, struct launch **launch)
{
    TRY(recipe_add(recipe, family, task, group, launch));
    define(*launch, "WARP_TIER", group % 32 == 0 && has_tier(recipe, TIER_WARP));
    /* Every kernel counts over its output or its first input. The margin is for their padding. */
    bool wide = false;
    for (int place = 0; place <= CLATCH_OPERAND_IN && place < task->operand_count; place++)
        wide |= operand_span(&task->operands[place], 0, task->operands[place].rank) > INT32_MAX / 2;
    define(*launch, "WIDE_INDEX", wide);
    return CLATCH_OK;
}

int operand_type(const clatch_task *task, int place)
{
    return task_operand(task, place) ? (int)task->operands[place].dtype : TYPE_ABSENT;
}

int bits_type(clatch_dtype dtype)
{
    const int64_t bytes = dtype_bytes(dtype, 1);
    return bytes == 1 ? TYPE_U8 : bytes == 2 ? TYPE_BITS16 : TYPE_F32;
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
    return dtype_traits(operand->dtype)->block_bytes % 16 == 0 && operand->byte_offset % 16 == 0;
}

int natural_width(const clatch_task *task)
{
    for (int place = 0; place < task->operand_count; place++) {
        const int type = operand_type(task, place);
        if (type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_U8)
            return 8;
    }
    return 4;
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

/* Drops repeats, and merges axes that both sides of the copy hold as one. */
static void add_copy_axis(clatch_task *copy, int64_t length, int64_t to_stride, int64_t from_stride)
{
    clatch_operand *to = &copy->operands[0], *from = &copy->operands[1];
    int last = copy->batch_rank - 1;
    if (last >= 0 && to->strides[last] == to_stride * length &&
        from->strides[last] == from_stride * length)
        length *= to->shape[last];
    else
        last++;
    to->shape[last] = from->shape[last] = length;
    to->strides[last] = to_stride;
    from->strides[last] = from_stride;
    copy->batch_rank = to->rank = from->rank = last + 1;
}

clatch_status repack(struct recipe *recipe, clatch_operand *operand, clatch_dtype dtype)
{
    const clatch_operand from = *operand;
    *operand = scratch_like(recipe, &from, dtype, 16 / dtype_bytes(dtype, 1), from.rank - 2);
    clatch_task copy = {.kind = CLATCH_TASK_COPY, .operand_count = 2, .operands = {*operand, from}};
    for (int axis = 0; axis < from.rank; axis++)
        if (axis == from.rank - 1 || (operand->strides[axis] != 0 && from.shape[axis] != 1))
            add_copy_axis(&copy, from.shape[axis], operand->strides[axis], from.strides[axis]);
    return task_batch_count(&copy) ? choose_copy(recipe, &copy) : CLATCH_OK;
}

void operand_narrow(clatch_operand *operand, int axis, int64_t first, int64_t count)
{
    operand->byte_offset += dtype_bytes(operand->dtype, first * operand->strides[axis]);
    operand->shape[axis] = count;
}

void swap_last_axes(clatch_operand *operand)
{
    const clatch_operand before = *operand;
    for (int i = 0; i < 2; i++) {
        operand->shape[operand->rank - 2 + i] = inner_length(&before, i);
        operand->strides[operand->rank - 2 + i] = inner_stride(&before, i);
    }
}
