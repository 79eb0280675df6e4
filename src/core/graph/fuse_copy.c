/* A copy between floats goes away if its producer can write that layout and type itself. */
#include "base/dtype.h"
#include "core/graph/passes.h"

/* A fill's value is already in its type's bits, and scattered rows leave others unwritten. */
static bool can_write_any_float(const struct op *op)
{
    const clatch_task_kind kind = op->task.kind;
    return kind != CLATCH_TASK_FILL && kind != CLATCH_TASK_SCATTER &&
           !(kind == CLATCH_TASK_ROPE && op->storages[CLATCH_ROPE_INDICES]);
}

int fuse_copy(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    const clatch_operand *operands = recording->ops[consumer].task.operands;
    if (!dtype_is_float(operands[place].dtype) ||
        !dtype_is_float(operands[CLATCH_OPERAND_OUT].dtype) ||
        !begin_absorption(recording, consumer, place, (clatch_task_kind)0, &absorption) ||
        !can_write_any_float(&absorption.fused))
        return NO_OP;
    return end_absorption(recording, &absorption);
}
