/* A chain of elementwise ops becomes one map. */
#include "core/graph/passes.h"
#include "core/map.h"
#include "core/promotion.h"

enum {
    VALUE_COUNT = CLATCH_MAP_FIRST_STEP + CLATCH_MAP_MAX_STEPS
};

/* The place of that input in `fused`, where it is added if it is new; or 0 if there is no room. */
static int share_input(struct op *fused, const struct op *map, int place)
{
    const int count = fused->task.operand_count;
    for (int known = CLATCH_OPERAND_IN; known < count; known++)
        if (op_same_view(fused, known, map, place))
            return known;
    if (count == CLATCH_TASK_MAX_OPERANDS)
        return 0;
    take_operand(fused, count, map, place);
    return count;
}

/* Appends a map's steps. Its inputs in `intermediate` take the result of the steps so far. */
static bool append_map(struct op *fused, const struct op *map, const struct storage *intermediate)
{
    clatch_map_params *to = &fused->task.params.map;
    const clatch_map_params *from = &map->task.params.map;
    if (to->step_count + from->step_count > CLATCH_MAP_MAX_STEPS ||
        to->constant_count + from->constant_count > CLATCH_MAP_MAX_CONSTANTS)
        return false;
    uint8_t renumbered[VALUE_COUNT] = {0};
    for (int place = CLATCH_OPERAND_IN; place < map->task.operand_count; place++) {
        renumbered[place] = (uint8_t)(map->storages[place] == intermediate
                                          ? CLATCH_MAP_FIRST_STEP + to->step_count - 1
                                          : share_input(fused, map, place));
        if (!renumbered[place])
            return false;
    }
    for (int at = 0; at < from->constant_count; at++) {
        renumbered[CLATCH_MAP_FIRST_CONSTANT + at] =
            (uint8_t)(CLATCH_MAP_FIRST_CONSTANT + to->constant_count);
        to->constants[to->constant_count++] = from->constants[at];
    }
    for (int at = 0; at < from->step_count; at++) {
        const clatch_map_step step = from->steps[at];
        renumbered[CLATCH_MAP_FIRST_STEP + at] = (uint8_t)(CLATCH_MAP_FIRST_STEP + to->step_count);
        to->steps[to->step_count++] = (clatch_map_step){
            step.op, renumbered[step.a], renumbered[step.b], renumbered[step.c], step.dtype};
    }
    return true;
}

/* Does to the last value what storing it would, short of rounding to 16 bits. */
static bool append_cast(clatch_map_params *map, clatch_dtype stored)
{
    const clatch_map_step *last = &map->steps[map->step_count - 1];
    const clatch_dtype result = op_result_type((clatch_op)last->op, (clatch_dtype)last->dtype);
    if (carried_type(result) == carried_type(stored))
        return true;
    if (map->step_count == CLATCH_MAP_MAX_STEPS)
        return false;
    const int value = map_last_value(map);
    map_add_step(map, CLATCH_OP_NONE, carried_type(stored), value, value, value);
    return true;
}

/* The two have the same indices. */
static bool chain(const struct op *first, const struct op *second, struct op *fused)
{
    op_init(fused, CLATCH_TASK_MAP);
    fused->task.batch_rank = second->task.batch_rank;
    fused->task.params.map = (clatch_map_params){0};
    take_operand(fused, CLATCH_OPERAND_OUT, second, CLATCH_OPERAND_OUT);
    return append_map(fused, first, NULL) &&
           append_cast(&fused->task.params.map, first->task.operands[CLATCH_OPERAND_OUT].dtype) &&
           append_map(fused, second, first->storages[CLATCH_OPERAND_OUT]);
}

static int count_reads_like(const struct op *map, int place)
{
    int reads = 0;
    for (int other = CLATCH_OPERAND_IN; other < map->task.operand_count; other++)
        reads += op_same_view(map, other, map, place);
    return reads;
}

int fuse_maps(struct recording *recording, int consumer, int place)
{
    const struct op *second = &recording->ops[consumer];
    const int producer =
        find_private_producer(recording, consumer, place, count_reads_like(second, place));
    if (producer == NO_OP || recording->ops[producer].task.kind != CLATCH_TASK_MAP)
        return NO_OP;
    /* A broadcast may rule out the shape of one of them, but seldom both. */
    const struct op *first = &recording->ops[producer];
    struct op reindexed, fused;
    if (reindex_op(first, CLATCH_OPERAND_OUT, &second->task.operands[place], &reindexed))
        first = &reindexed;
    else if (reindex_op(second, place, &first->task.operands[CLATCH_OPERAND_OUT], &reindexed))
        second = &reindexed;
    else
        return NO_OP;
    if (!chain(first, second, &fused))
        return NO_OP;
    return replace_ops(recording, (const int[]){consumer, producer}, 2, &fused);
}
