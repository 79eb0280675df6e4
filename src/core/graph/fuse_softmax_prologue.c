/* An add before a softmax becomes its mask, and a constant factor its scale. */
#include "core/graph/passes.h"

int fuse_softmax_prologue(struct recording *recording, int consumer, int place)
{
    struct trail trail;
    trail_start(&trail, recording, consumer);
    if (place != CLATCH_OPERAND_IN || !trail_step_back(&trail, place))
        return NO_OP;
    struct op softmax;
    op_copy(&softmax, &recording->ops[consumer]);
    float *scale = &softmax.task.params.softmax_scale;
    int scores = CLATCH_OPERAND_IN;
    if (single_map_op(&trail.op) == CLATCH_OP_ADD && *scale == 1 &&
        !softmax.storages[CLATCH_SOFTMAX_MASK]) {
        /* Of the two terms, the mask is the one that is broadcast. */
        if (layout_may_overlap_itself(&trail.op.task.operands[scores]))
            scores = other_input(scores);
        take_operand(&softmax, CLATCH_SOFTMAX_MASK, &trail.op, other_input(scores));
    } else if (!absorb_constant_factor(&trail.op, scale)) {
        return NO_OP;
    }
    take_operand(&softmax, CLATCH_OPERAND_IN, &trail.op, scores);
    return replace_ops(recording, trail.members, trail.count, &softmax);
}
