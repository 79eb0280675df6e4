/* A map reads the source of a copy between floats instead of the copy. */
#include "core/graph/passes.h"

int fuse_copy_into_map(struct recording *recording, int consumer, int place)
{
    const struct op *map = &recording->ops[consumer];
    const int producer = find_map_producer(recording, consumer, place);
    struct op copy, fused;
    if (producer == NO_OP || !is_float_copy(&recording->ops[producer]) ||
        !reindex_op(&recording->ops[producer], CLATCH_OPERAND_OUT, &map->task.operands[place],
                    &copy))
        return NO_OP;
    op_copy(&fused, map);
    for (int input = CLATCH_OPERAND_IN; input < map->task.operand_count; input++)
        if (op_same_view(map, input, map, place))
            take_operand(&fused, input, &copy, CLATCH_OPERAND_IN);
    return replace_ops(recording, (const int[]){consumer, producer}, 2, &fused);
}
