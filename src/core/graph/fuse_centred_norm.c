/* An RMSNorm of x - mean(x) becomes a LayerNorm of x. */
#include "core/graph/passes.h"

int fuse_centred_norm(struct recording *recording, int consumer, int place)
{
    const int subtrahend = other_input(CLATCH_OPERAND_IN);
    struct trail trail;
    trail_start(&trail, recording, consumer);
    if (place != CLATCH_OPERAND_IN || !trail_step_back(&trail, place) ||
        single_map_op(&trail.op) != CLATCH_OP_SUBTRACT)
        return NO_OP;
    struct op norm;
    op_copy(&norm, &recording->ops[consumer]);
    norm.task.kind = CLATCH_TASK_LAYER_NORM;
    take_operand(&norm, CLATCH_OPERAND_IN, &trail.op, CLATCH_OPERAND_IN);
    clatch_operand means = trail.op.task.operands[subtrahend];
    int64_t row_length;
    if (!drop_row_axis(&means, &row_length) ||
        !trail_step_to_mean(&trail, subtrahend, means, row_length) ||
        !op_same_view(&trail.op, CLATCH_OPERAND_IN, &norm, CLATCH_OPERAND_IN))
        return NO_OP;
    return replace_ops(recording, trail.members, trail.count, &norm);
}
