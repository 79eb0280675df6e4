/* A copy between floats goes away if its producer can write that layout and type itself. */
#include "core/graph/passes.h"

int fuse_copy(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    if (!is_float_copy(&recording->ops[consumer]) ||
        !begin_absorption(recording, consumer, place, (clatch_task_kind)0, &absorption))
        return NO_OP;
    /* A fill's value is already in its type's bits. */
    if (absorption.fused.task.kind == CLATCH_TASK_FILL || op_scatters(&absorption.fused))
        return NO_OP;
    return end_absorption(recording, &absorption);
}
