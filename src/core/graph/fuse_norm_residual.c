/* An add before an RMSNorm becomes its residual. The norm writes the sum if anyone can see it. */
#include "core/graph/passes.h"

int fuse_norm_residual(struct recording *recording, int consumer, int place)
{
    const struct op *norm = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN || norm->storages[CLATCH_NORM_RESIDUAL])
        return NO_OP;
    /* The fused norm sees the sum before rounding, which only a temporary may skip. */
    const struct temporary *temporary = temporary_at(recording, norm, place);
    const clatch_operand *sum = &norm->task.operands[place];
    if (!temporary && sum->dtype != CLATCH_F32)
        return NO_OP;
    const int producer = find_producer(recording, consumer, place);
    struct op add, fused;
    if (producer == NO_OP || single_map_op(&recording->ops[producer]) != CLATCH_OP_ADD ||
        !reindex_op(&recording->ops[producer], CLATCH_OPERAND_OUT, sum, &add))
        return NO_OP;

    op_copy(&fused, norm);
    take_operand(&fused, CLATCH_OPERAND_IN, &add, CLATCH_OPERAND_IN);
    take_operand(&fused, CLATCH_NORM_RESIDUAL, &add, other_input(CLATCH_OPERAND_IN));
    const bool is_private = temporary && temporary->reads == 1;
    if (!is_private && !op_same_view(norm, CLATCH_OPERAND_OUT, norm, place))
        take_operand(&fused, CLATCH_NORM_SUM, &add, CLATCH_OPERAND_OUT);
    return replace_ops(recording, (const int[]){consumer, producer}, 2, &fused);
}
