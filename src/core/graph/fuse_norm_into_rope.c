/* RMSNorm of each head, as many models have it for queries and keys, becomes the gain of RoPE. */
#include "core/graph/passes.h"

int fuse_norm_into_rope(struct recording *recording, int consumer, int place)
{
    const struct op *rope = &recording->ops[consumer];
    const int index = place == CLATCH_OPERAND_IN && !rope->storages[CLATCH_ROPE_GAIN]
                          ? find_private_producer(recording, consumer, place, 1)
                          : NO_OP;
    if (index == NO_OP || !is_weighted_rms_norm(&recording->ops[index]))
        return NO_OP;
    const clatch_operand *normed = &recording->ops[index].task.operands[CLATCH_OPERAND_OUT];
    const clatch_operand *rotated = &rope->task.operands[place];
    struct op norm, fused;
    if (inner_length(normed, 0) != inner_length(rotated, 0) ||
        inner_stride(normed, 0) != inner_stride(rotated, 0) ||
        !reindex_op(&recording->ops[index], CLATCH_OPERAND_OUT, rotated, &norm))
        return NO_OP;
    op_copy(&fused, rope);
    take_operand(&fused, place, &norm, CLATCH_OPERAND_IN);
    take_operand(&fused, CLATCH_ROPE_GAIN, &norm, CLATCH_NORM_WEIGHT);
    fused.task.params.rope.norm_epsilon = norm.task.params.norm_epsilon;
    return replace_ops(recording, (const int[]){consumer, index}, 2, &fused);
}
