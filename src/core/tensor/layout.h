/* Arithmetic on shapes and strides. */
#pragma once

#include "base/task.h"

#include <stdbool.h>

static inline bool layout_same_shape(const clatch_operand *a, const clatch_operand *b)
{
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

void layout_remove_axis(clatch_operand *view, int axis);
void layout_move_axis_last(clatch_operand *view, int axis);

/* Makes the shape of `view` the one that it and another broadcast to, if there is one. */
void layout_widen(clatch_operand *view, int rank, const int64_t *shape);

/* Repeats `view` to the shape of `wanted`. False, with no change, if it does not broadcast. */
bool layout_broadcast(clatch_operand *view, const clatch_operand *wanted);

void layout_make_contiguous(clatch_operand *view);
bool layout_is_contiguous(const clatch_operand *view);

/* Whether two views of one storage have the same type and the same element at each index. */
bool layout_equal(const clatch_operand *a, const clatch_operand *b);

/* Gives `to`, whose shape has as many elements as that of `from` and at least one, the strides
 * that visit them in the same order. False if there are none. */
bool layout_reshape(const clatch_operand *from, clatch_operand *to);

/* Makes a view of a quantised type one of its bytes. */
void layout_as_bytes(clatch_operand *view);

/* Makes a view of a complex type one of that part of each element. */
void layout_take_part(clatch_operand *view, clatch_part part);

/* False only if that is certain. */
bool layout_may_overlap_itself(const clatch_operand *view);

/* Such as "[2, 3]". The text lasts until the end of the statement. */
#define LIST_TEXT(count, values) (list_text((count), (values)).text)
#define SHAPE_TEXT(view) LIST_TEXT((view)->rank, (view)->shape)

struct list_text {
    char text[CLATCH_MAX_RANK * sizeof "-9223372036854775808, " + sizeof "[]"];
};
struct list_text list_text(int count, const int64_t *values);
