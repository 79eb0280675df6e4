/* A constant factor on an input of a matmul becomes part of its alpha. */
#include "core/graph/passes.h"

int fuse_scale_into_matmul(struct recording *recording, int consumer, int place)
{
    struct trail trail;
    trail_start(&trail, recording, consumer);
    if (place > CLATCH_MATMUL_B || !trail_step_back(&trail, place))
        return NO_OP;
    struct op matmul;
    op_copy(&matmul, &recording->ops[consumer]);
    /* With another type, the map is also a cast that tensor cores may need. */
    if (!absorb_constant_factor(&trail.op, &matmul.task.params.matmul.alpha) ||
        trail.op.task.operands[CLATCH_OPERAND_IN].dtype != matmul.task.operands[place].dtype)
        return NO_OP;
    take_operand(&matmul, place, &trail.op, CLATCH_OPERAND_IN);
    return replace_ops(recording, trail.members, trail.count, &matmul);
}
