#include "core/task/op.h"

#include "backend/kinds.h"
#include "base/dtype.h"
#include "core/tensor/layout.h"

/* The present operands of a task. */
struct operand_list {
    int count;
    clatch_operand *items[CLATCH_TASK_MAX_OPERANDS];
};

static bool can_merge(const struct operand_list *operands, int outer, int inner)
{
    for (int at = 0; at < operands->count; at++) {
        const clatch_operand *view = operands->items[at];
        if (view->strides[outer] != view->strides[inner] * view->shape[inner])
            return false;
    }
    return true;
}

/* Replaces the axes from `first` up to `end` by those in `order`, merged where all operands allow,
 * and returns how many are left. */
static int collapse(const struct operand_list *operands, int first, int end, const int *order,
                    int count)
{
    int64_t lengths[CLATCH_MAX_RANK];
    int innermost[CLATCH_MAX_RANK];
    int kept = 0;
    for (int at = 0; at < count; at++) {
        if (at == 0 || !can_merge(operands, order[at - 1], order[at]))
            lengths[kept++] = 1;
        lengths[kept - 1] *= operands->items[0]->shape[order[at]];
        innermost[kept - 1] = order[at];
    }
    for (int at = 0; at < operands->count; at++) {
        clatch_operand *view = operands->items[at];
        const clatch_operand old = *view;
        view->rank = first;
        for (int axis = 0; axis < kept; axis++)
            layout_append_axis(view, lengths[axis], old.strides[innermost[axis]]);
        for (int axis = end; axis < old.rank; axis++)
            layout_append_axis(view, old.shape[axis], old.strides[axis]);
    }
    return kept;
}

static void collapse_batch(clatch_task *task, const struct operand_list *operands)
{
    /* An output whose rows are picked may have strides of 0 that say nothing about order. */
    const bool scattered = task_has(task, PICKS_ROWS);
    const bool blocks_stay_last = task->kind == CLATCH_TASK_COPY &&
                                  (dtype_is_quantised(task->operands[CLATCH_OPERAND_OUT].dtype) ||
                                   dtype_is_quantised(task->operands[CLATCH_OPERAND_IN].dtype));
    int order[CLATCH_MAX_RANK];
    int count =
        layout_order_axes(&task->operands[scattered ? CLATCH_OPERAND_IN : CLATCH_OPERAND_OUT],
                          task->batch_rank - blocks_stay_last, order);
    if (blocks_stay_last)
        order[count++] = task->batch_rank - 1;
    task->batch_rank = collapse(operands, 0, task->batch_rank, order, count);
}

/* Replaces the axes from `first` on, which hold at most one element, and returns the rank. */
static int end_with_one_axis(const struct operand_list *operands, int first, int64_t length)
{
    for (int at = 0; at < operands->count; at++) {
        operands->items[at]->rank = first;
        layout_append_axis(operands->items[at], length, 1);
    }
    return first + 1;
}

static void collapse_reduced_axes(clatch_task *task)
{
    clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const struct operand_list terms = {task_operand(task, CLATCH_REDUCE_FACTOR) ? 2 : 1,
                                       {x, &task->operands[CLATCH_REDUCE_FACTOR]}};
    const clatch_reduction reduction = task->params.reduce.reduction;
    /* Batch axes take no part in the order, and axes whose places count keep theirs. */
    clatch_operand sorted = *x;
    for (int axis = 0; axis < x->rank; axis++)
        if (axis < task->batch_rank)
            sorted.shape[axis] = 1;
        else if (reduction == CLATCH_REDUCE_ARGMIN || reduction == CLATCH_REDUCE_ARGMAX)
            sorted.strides[axis] = 0;
    int order[CLATCH_MAX_RANK];
    if (layout_count(&sorted) <= 1)
        end_with_one_axis(&terms, task->batch_rank, layout_count(&sorted));
    else
        collapse(&terms, task->batch_rank, x->rank, order,
                 layout_order_axes(&sorted, x->rank, order));
}

/* Makes a batch axis part of M, outside or inside the rows, if the operands with rows allow. */
static bool fold_into_rows(const struct operand_list *with_rows, int axis, int rows)
{
    const bool inside = with_rows->items[0]->shape[rows] == 1 || can_merge(with_rows, rows, axis);
    if (!inside && !can_merge(with_rows, axis, rows))
        return false;
    for (int at = 0; at < with_rows->count; at++) {
        clatch_operand *view = with_rows->items[at];
        view->shape[rows] *= view->shape[axis];
        if (inside)
            view->strides[rows] = view->strides[axis];
    }
    return true;
}

/* Where all of a batch shares `b`, one product with more rows reads it once. */
static void fold_shared_batches(clatch_task *task, const struct operand_list *operands)
{
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    struct operand_list with_rows = {1, {&task->operands[CLATCH_OPERAND_OUT]}};
    for (int at = 1; at < operands->count; at++)
        if (operands->items[at] != b && operands->items[at] != &task->operands[CLATCH_MATMUL_UP])
            with_rows.items[with_rows.count++] = operands->items[at];
    for (int axis = task->batch_rank - 1; axis >= 0; axis--) {
        if (b->strides[axis] != 0 || !fold_into_rows(&with_rows, axis, task->batch_rank))
            continue;
        for (int at = 0; at < operands->count; at++)
            layout_remove_axis(operands->items[at], axis);
        task->batch_rank--;
    }
}

void task_normalise(clatch_task *task)
{
    struct operand_list operands;
    operands.items[0] = &task->operands[CLATCH_OPERAND_OUT];
    operands.count = 1;
    for (int place = 1; place < task->operand_count; place++)
        if (task->operands[place].memory)
            operands.items[operands.count++] = &task->operands[place];
    collapse_batch(task, &operands);
    if (task_has(task, IS_REDUCED))
        collapse_reduced_axes(task);
    else if (task->kind == CLATCH_TASK_MATMUL)
        fold_shared_batches(task, &operands);
    else if (task->operands[CLATCH_OPERAND_OUT].rank == 0 &&
             (operands.count == 1 || operands.items[1]->rank == 0))
        task->batch_rank = end_with_one_axis(&operands, 0, 1);
}
