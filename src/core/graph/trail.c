#include "core/graph/trail.h"

void trail_start(struct trail *trail, const struct recording *recording, int first)
{
    trail->recording = recording;
    trail->members[0] = first;
    trail->count = 1;
    op_copy(&trail->op, &recording->ops[first]);
}

bool trail_step_to_map(struct trail *trail, int reader, int place, clatch_operand view)
{
    const int index = find_private_producer(trail->recording, reader, place, 1);
    if (index == NO_OP || !is_float_map(&trail->recording->ops[index]))
        return false;
    trail->members[trail->count++] = index;
    return reindex_op(&trail->recording->ops[index], CLATCH_OPERAND_OUT, &view, &trail->op);
}

bool trail_step_back(struct trail *trail, int place)
{
    return trail_step_to_map(trail, trail_newest(trail), place, trail->op.task.operands[place]);
}

bool trail_step_to_mean(struct trail *trail, int place, clatch_operand means, int64_t row_length)
{
    const int index = find_private_producer(trail->recording, trail_newest(trail), place, 1);
    if (index == NO_OP)
        return false;
    struct op mean;
    op_copy(&mean, &trail->recording->ops[index]);
    clatch_operand *rows = &mean.task.operands[CLATCH_OPERAND_IN];
    if (mean.task.kind != CLATCH_TASK_REDUCE ||
        mean.task.params.reduce.reduction != CLATCH_REDUCE_MEAN ||
        rows->rank != mean.task.batch_rank + 1 || inner_length(rows, 0) != row_length)
        return false;
    trail->members[trail->count++] = index;
    const int64_t stride = rows->strides[--rows->rank];
    if (!reindex_op(&mean, CLATCH_OPERAND_OUT, &means, &trail->op))
        return false;
    layout_append_axis(&trail->op.task.operands[CLATCH_OPERAND_IN], row_length, stride);
    return true;
}

bool drop_row_axis(clatch_operand *view, int64_t *row_length)
{
    if (view->rank == 0 || (inner_length(view, 0) > 1 && inner_stride(view, 0) != 0))
        return false;
    *row_length = view->shape[--view->rank];
    return true;
}
