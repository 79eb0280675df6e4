/* A multiply after an RMSNorm becomes its weight. */
#include "core/graph/passes.h"

int fuse_norm_weight(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    if (single_map_op(&recording->ops[consumer]) != CLATCH_OP_MULTIPLY ||
        !begin_absorption(recording, consumer, place, CLATCH_TASK_RMS_NORM, &absorption) ||
        absorption.fused.storages[CLATCH_NORM_WEIGHT])
        return NO_OP;
    take_operand(&absorption.fused, CLATCH_NORM_WEIGHT, &absorption.consumer, other_input(place));
    return end_absorption(recording, &absorption);
}
