/* A producer and its consumer may see one intermediate through different reshapes and
 * permutations. To be fused, one of them has to take over the other's indices. */
#include "core/graph/rewrite.h"

static void take_axes(const clatch_operand *view, const int *order, int count,
                      clatch_operand *sorted)
{
    sorted->rank = 0;
    for (int at = 0; at < count; at++)
        layout_append_axis(sorted, view->shape[order[at]], view->strides[order[at]]);
}

/* Takes `view` from the shape of `from` to that of `to`, if strides can keep each of its elements
 * with the same one of the intermediate. With their axes in the order of the strides, both shapes
 * walk through its memory in the same way, so going from one to the other is a reshape. */
static bool reindex_view(const clatch_operand *from, const clatch_operand *to, clatch_operand *view)
{
    if (layout_equal(from, to))
        return true;
    if (layout_count(from) != layout_count(to))
        return false;
    int from_order[CLATCH_MAX_RANK], to_order[CLATCH_MAX_RANK];
    clatch_operand sorted, reshaped;
    take_axes(view, from_order, layout_order_axes(from, from->rank, from_order), &sorted);
    const int count = layout_order_axes(to, to->rank, to_order);
    take_axes(to, to_order, count, &reshaped);
    if (!layout_reshape(&sorted, &reshaped))
        return false;
    view->rank = 0;
    for (int axis = 0; axis < to->rank; axis++)
        layout_append_axis(view, to->shape[axis], 0);
    for (int at = 0; at < count; at++)
        view->strides[to_order[at]] = reshaped.strides[at];
    return true;
}

bool reindex_op(const struct op *op, int place, const clatch_operand *to, struct op *result)
{
    op_copy(result, op);
    result->task.batch_rank = to->rank;
    for (int other = 0; other < op->task.operand_count; other++)
        if (!reindex_view(&op->task.operands[place], to, &result->task.operands[other]))
            return false;
    return layout_equal(&result->task.operands[place], to);
}
