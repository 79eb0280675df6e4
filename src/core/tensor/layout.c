#include "core/tensor/layout.h"

#include "base/dtype.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

void layout_remove_axis(clatch_operand *view, int axis)
{
    for (view->rank--; axis < view->rank; axis++) {
        view->shape[axis] = view->shape[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
}

void layout_move_axis_last(clatch_operand *view, int axis)
{
    for (; axis < view->rank - 1; axis++)
        layout_swap_axes(view, axis, axis + 1);
}

void layout_widen(clatch_operand *view, int rank, const int64_t *shape)
{
    const int added = (int)max_i64(rank - view->rank, 0);
    view->rank += added;
    for (int axis = view->rank - 1, other = rank - 1; axis >= 0; axis--, other--) {
        const int64_t own = axis < added ? 1 : view->shape[axis - added];
        view->shape[axis] = own == 1 && other >= 0 ? shape[other] : own;
    }
}

bool layout_broadcast(clatch_operand *view, const clatch_operand *wanted)
{
    const int added = wanted->rank - view->rank;
    for (int axis = 0; axis < view->rank; axis++)
        if (added < 0 ||
            (view->shape[axis] != 1 && view->shape[axis] != wanted->shape[added + axis]))
            return false;
    view->rank = wanted->rank;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        const bool is_kept = axis >= added && view->shape[axis - added] == wanted->shape[axis];
        view->strides[axis] = is_kept ? view->strides[axis - added] : 0;
        view->shape[axis] = wanted->shape[axis];
    }
    return true;
}

void layout_make_contiguous(clatch_operand *view)
{
    int64_t stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = stride;
        stride *= view->shape[axis];
    }
}

bool layout_is_contiguous(const clatch_operand *view)
{
    clatch_operand packed = *view;
    layout_make_contiguous(&packed);
    return layout_equal(view, &packed);
}

bool layout_equal(const clatch_operand *a, const clatch_operand *b)
{
    if (a->byte_offset != b->byte_offset || a->dtype != b->dtype || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis] ||
            (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

bool layout_reshape(const clatch_operand *from, clatch_operand *to)
{
    /* From the innermost axis outwards: `left` evenly spaced elements are yet to be handed out. */
    int source = from->rank - 1;
    int64_t left = 1, stride = 1;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        const int64_t length = to->shape[axis];
        for (; left % length; source--) {
            if (left == 1)
                stride = from->strides[source];
            else if (from->shape[source] > 1 && from->strides[source] != stride * left)
                return false;
            left *= from->shape[source];
        }
        to->strides[axis] = stride;
        stride *= length;
        left /= length;
    }
    return true;
}

void layout_as_bytes(clatch_operand *view)
{
    const int last = view->rank - 1;
    for (int axis = 0; axis < last; axis++)
        view->strides[axis] = dtype_bytes(view->dtype, view->strides[axis]);
    view->shape[last] = dtype_bytes(view->dtype, view->shape[last]);
    view->dtype = CLATCH_U8;
}

void layout_take_part(clatch_operand *view, clatch_part part)
{
    view->dtype = dtype_of_parts(view->dtype);
    if (!layout_is_empty(view))
        view->byte_offset += dtype_bytes(view->dtype, part);
    for (int axis = 0; axis < view->rank; axis++)
        view->strides[axis] *= 2;
}

bool layout_may_overlap_itself(const clatch_operand *view)
{
    int order[CLATCH_MAX_RANK];
    int64_t reach = 0;
    for (int at = layout_order_axes(view, view->rank, order) - 1; at >= 0; at--) {
        const int64_t stride = imaxabs(view->strides[order[at]]);
        if (stride <= reach)
            return !layout_is_empty(view);
        reach += stride * (view->shape[order[at]] - 1);
    }
    return false;
}

struct list_text list_text(int count, const int64_t *values)
{
    struct list_text list = {"["};
    size_t length = 1;
    for (int at = 0; at < count; at++)
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%" PRId64,
                                   at ? ", " : "", values[at]);
    list.text[length] = ']';
    return list;
}
