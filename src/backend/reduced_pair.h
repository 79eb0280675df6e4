/* For the kinds that reduce the two axes A and B. */
#pragma once

#include "base/task.h"

/* Makes B the axis along which `x` is nearer, and all of the terms if every input allows. */
static inline clatch_task with_long_rows(const clatch_task *given)
{
    clatch_task task = *given;
    const clatch_operand *x = &task.operands[CLATCH_OPERAND_IN];
    const int a = task.batch_rank, b = a + 1;
    const bool swaps =
        x->shape[a] > 1 && (x->shape[b] == 1 || imaxabs(x->strides[a]) < imaxabs(x->strides[b]));
    bool merges = true;
    for (int place = 0; place < task.operand_count; place++) {
        clatch_operand *input = &task.operands[place];
        if (!input->memory || input->rank == a)
            continue;
        if (swaps)
            layout_swap_axes(input, a, b);
        merges &= input->strides[a] == input->strides[b] * input->shape[b];
    }
    for (int place = 0; merges && place < task.operand_count; place++) {
        clatch_operand *input = &task.operands[place];
        if (!input->memory || input->rank == a)
            continue;
        input->shape[b] *= input->shape[a];
        input->shape[a] = 1;
    }
    return task;
}
