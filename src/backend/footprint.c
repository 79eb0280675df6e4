#include "backend/footprint.h"

#include "base/dtype.h"
#include "base/task.h"

static void add_axis(struct footprint *footprint, int64_t count, int64_t step)
{
    if (count <= 1 || step == 0)
        return;
    *(step < 0 ? &footprint->start : &footprint->end) += (count - 1) * step;
    step = step < 0 ? -step : step;
    if (step == footprint->run_bytes) {
        footprint->run_bytes *= count;
    } else {
        footprint->counts[footprint->rank] = count;
        footprint->steps[footprint->rank++] = step;
    }
}

void footprint_of_view(const clatch_operand *view, struct footprint *footprint)
{
    footprint->start = footprint->end = view->byte_offset;
    footprint->run_bytes = 0;
    footprint->rank = 0;
    if (layout_is_empty(view))
        return;
    const bool in_blocks = dtype_is_quantised(view->dtype);
    footprint->run_bytes = dtype_bytes(view->dtype, in_blocks ? inner_length(view, 0) : 1);
    footprint->end += footprint->run_bytes;
    int order[CLATCH_MAX_RANK];
    for (int at = layout_order_axes(view, view->rank - in_blocks, order) - 1; at >= 0; at--)
        add_axis(footprint, view->shape[order[at]],
                 dtype_bytes(view->dtype, view->strides[order[at]]));
}

void footprint_of_operand(const clatch_task *task, int place, struct footprint *footprint)
{
    const clatch_operand *view = &task->operands[place];
    footprint_of_view(view, footprint);
    if (task->kind == CLATCH_TASK_ROPE && place == CLATCH_OPERAND_OUT &&
        task_operand(task, CLATCH_ROPE_INDICES))
        add_axis(footprint, task->params.rope.index_limit,
                 dtype_bytes(view->dtype, task->params.rope.index_stride));
}

/* Modulo `period`, the footprint lies within this many bytes from its start. */
static int64_t width_modulo(const struct footprint *footprint, int64_t period)
{
    int64_t width = footprint->run_bytes;
    for (int axis = 0; axis < footprint->rank; axis++)
        width += (footprint->counts[axis] - 1) * (footprint->steps[axis] % period);
    return width;
}

/* Column slices of one matrix are apart modulo its row size, which is a step of theirs. */
static bool apart_modulo_a_step(const struct footprint *a, const struct footprint *b)
{
    for (int axis = 0; axis < a->rank; axis++) {
        const int64_t period = a->steps[axis];
        const int64_t distance = ((b->start - a->start) % period + period) % period;
        if (width_modulo(a, period) <= distance && distance + width_modulo(b, period) <= period)
            return true;
    }
    return false;
}

bool footprints_may_overlap(const struct footprint *a, const struct footprint *b)
{
    return a->run_bytes && b->run_bytes && a->start < b->end && b->start < a->end &&
           !apart_modulo_a_step(a, b) && !apart_modulo_a_step(b, a);
}

bool footprint_covers(const struct footprint *outer, const struct footprint *inner)
{
    if (outer->rank == 0)
        return outer->start <= inner->start && inner->end <= outer->end;
    bool same = outer->start == inner->start && outer->run_bytes == inner->run_bytes &&
                outer->rank == inner->rank;
    for (int axis = 0; same && axis < outer->rank; axis++)
        same =
            outer->counts[axis] == inner->counts[axis] && outer->steps[axis] == inner->steps[axis];
    return same;
}

int64_t footprint_run_count(const struct footprint *footprint)
{
    int64_t count = 1;
    for (int axis = 0; axis < footprint->rank; axis++)
        count *= footprint->counts[axis];
    return count;
}

int64_t footprint_run_start(const struct footprint *footprint, int64_t run)
{
    int64_t start = footprint->start;
    for (int axis = 0; axis < footprint->rank; axis++) {
        start += run % footprint->counts[axis] * footprint->steps[axis];
        run /= footprint->counts[axis];
    }
    return start;
}
