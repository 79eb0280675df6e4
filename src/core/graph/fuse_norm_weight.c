/* A multiply after a norm becomes its weight, and an add after a LayerNorm its bias. */
#include "core/graph/passes.h"

int fuse_norm_weight(struct recording *recording, int consumer, int place)
{
    const clatch_op op = single_map_op(&recording->ops[consumer]);
    struct absorption absorption;
    struct op *norm = &absorption.fused;
    if ((op != CLATCH_OP_MULTIPLY && op != CLATCH_OP_ADD) ||
        !begin_absorption(recording, consumer, place, (clatch_task_kind)0, &absorption))
        return NO_OP;
    const int slot = op == CLATCH_OP_ADD ? CLATCH_NORM_BIAS : CLATCH_NORM_WEIGHT;
    const bool has_slot = norm->task.kind == CLATCH_TASK_LAYER_NORM ||
                          (norm->task.kind == CLATCH_TASK_RMS_NORM && slot == CLATCH_NORM_WEIGHT);
    if (!has_slot || norm->storages[slot] || norm->storages[CLATCH_NORM_BIAS])
        return NO_OP;
    take_operand(norm, slot, &absorption.consumer, other_input(place));
    return end_absorption(recording, &absorption);
}
