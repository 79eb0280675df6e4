/* The parts of a task, and the axes of its operands. */
#pragma once

#include <clatch/task.h>

#include <inttypes.h>
#include <stdbool.h>

/* NULL if the operand is absent. */
static inline const clatch_operand *task_operand(const clatch_task *task, int place)
{
    return place < task->operand_count && task->operands[place].memory ? &task->operands[place]
                                                                       : NULL;
}

/* The product of the lengths of the axes from `first` up to `end`. */
static inline int64_t operand_span(const clatch_operand *operand, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= operand->shape[axis];
    return count;
}

static inline int64_t layout_count(const clatch_operand *view)
{
    return operand_span(view, 0, view->rank);
}

static inline void layout_append_axis(clatch_operand *view, int64_t length, int64_t stride)
{
    view->shape[view->rank] = length;
    view->strides[view->rank++] = stride;
}

static inline void layout_swap_axes(clatch_operand *view, int first, int second)
{
    const int64_t length = view->shape[first], stride = view->strides[first];
    view->shape[first] = view->shape[second];
    view->strides[first] = view->strides[second];
    view->shape[second] = length;
    view->strides[second] = stride;
}

static inline int64_t task_batch_count(const clatch_task *task)
{
    return operand_span(&task->operands[CLATCH_OPERAND_OUT], 0, task->batch_rank);
}

/* The length and stride of an axis counted from the end: 0 is the last. */
static inline int64_t inner_length(const clatch_operand *operand, int from_end)
{
    return operand->shape[operand->rank - 1 - from_end];
}

static inline int64_t inner_stride(const clatch_operand *operand, int from_end)
{
    return operand->strides[operand->rank - 1 - from_end];
}

/* For kernels that take no gain: gives the norm that writes the f32 rows `normed`, and leaves the
 * product that reads them. */
static inline clatch_task task_take_norm(clatch_task *product, clatch_operand normed)
{
    const clatch_task norm = {.kind = CLATCH_TASK_RMS_NORM,
                              .batch_rank = 1,
                              .operand_count = CLATCH_NORM_WEIGHT + 1,
                              .params.norm_epsilon = product->params.matmul.norm_epsilon,
                              .operands = {normed, product->operands[CLATCH_OPERAND_IN],
                                           product->operands[CLATCH_MATMUL_GAIN]}};
    product->operands[CLATCH_OPERAND_IN] = normed;
    product->operand_count = CLATCH_MATMUL_GAIN;
    return norm;
}

static inline bool layout_is_empty(const clatch_operand *view)
{
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] == 0)
            return true;
    return false;
}

/* Lists those of the first `rank` axes that are longer than 1, by falling size of stride, and
 * returns their number. */
static inline int layout_order_axes(const clatch_operand *view, int rank, int *order)
{
    int count = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (view->shape[axis] <= 1)
            continue;
        int at = count++;
        for (; at > 0 && imaxabs(view->strides[order[at - 1]]) < imaxabs(view->strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}
