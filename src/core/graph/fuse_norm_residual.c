/* An add before a norm becomes its residual. The norm writes the sum if anyone can see it. */
#include "core/graph/passes.h"

int fuse_norm_residual(struct recording *recording, int consumer, int place)
{
    const struct op *norm = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN || norm->storages[CLATCH_NORM_RESIDUAL])
        return NO_OP;
    const clatch_operand *sum = &norm->task.operands[place];
    const int producer = find_producer(recording, consumer, place);
    struct op add, fused;
    if (producer == NO_OP || single_map_op(&recording->ops[producer]) != CLATCH_OP_ADD ||
        !reindex_op(&recording->ops[producer], CLATCH_OPERAND_OUT, sum, &add))
        return NO_OP;
    /* The fused norm sees the sum before rounding, so a sum that lasts must need none. */
    const bool is_seen = !is_private(recording, producer, consumer, 1);
    if (is_seen && !temporary_at(recording, norm, place) && sum->dtype != CLATCH_F32)
        return NO_OP;

    op_copy(&fused, norm);
    take_operand(&fused, CLATCH_OPERAND_IN, &add, CLATCH_OPERAND_IN);
    take_operand(&fused, CLATCH_NORM_RESIDUAL, &add, other_input(CLATCH_OPERAND_IN));
    if (is_seen)
        take_operand(&fused, CLATCH_NORM_SUM, &add, CLATCH_OPERAND_OUT);
    return replace_ops(recording, (const int[]){consumer, producer}, 2, &fused);
}
