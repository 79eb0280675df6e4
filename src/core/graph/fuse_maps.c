/* A chain of elementwise ops and casts becomes one map. */
#include "core/graph/passes.h"
#include "core/ops/promotion.h"
#include "core/task/map.h"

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
    if (count > CLATCH_MAP_MAX_INPUTS)
        return 0;
    take_operand(fused, count, map, place);
    return count;
}

/* Appends the steps of a map, or the none of a copy, and gives the number of its result, or 0 if
 * there is no room. Its inputs that are the output of `before` take `value`. */
static int append(struct op *fused, const struct op *map, const struct op *before, int value)
{
    uint8_t renumbered[VALUE_COUNT] = {0};
    for (int place = CLATCH_OPERAND_IN; place < map->task.operand_count; place++) {
        const bool is_passed_on = before && op_same_view(map, place, before, CLATCH_OPERAND_OUT);
        renumbered[place] = (uint8_t)(is_passed_on ? value : share_input(fused, map, place));
        if (!renumbered[place])
            return 0;
    }
    if (map->task.kind == CLATCH_TASK_COPY)
        return renumbered[CLATCH_OPERAND_IN];
    clatch_map_params *to = &fused->task.params.map;
    const clatch_map_params *from = &map->task.params.map;
    if (to->step_count + from->step_count > CLATCH_MAP_MAX_STEPS ||
        to->constant_count + from->constant_count > CLATCH_MAP_MAX_CONSTANTS)
        return 0;
    for (int at = 0; at < from->constant_count; at++)
        renumbered[CLATCH_MAP_FIRST_CONSTANT + at] =
            (uint8_t)map_add_constant(to, from->constants[at]);
    for (int at = 0; at < from->step_count; at++) {
        const clatch_map_step step = from->steps[at];
        renumbered[CLATCH_MAP_FIRST_STEP + at] =
            (uint8_t)map_add_step(to, (clatch_op)step.op, (clatch_dtype)step.dtype,
                                  renumbered[step.a], renumbered[step.b], renumbered[step.c]);
    }
    return map_last_value(to);
}

static clatch_dtype type_of_value(const clatch_task *map, int value)
{
    if (value < CLATCH_MAP_FIRST_STEP)
        return map->operands[value].dtype;
    const clatch_map_step *step = &map->params.map.steps[value - CLATCH_MAP_FIRST_STEP];
    return op_result_type((clatch_op)step->op, (clatch_dtype)step->dtype);
}

/* Does to a value what storing it would, short of rounding to 16 bits. 0 if there is no room. */
static int append_cast(clatch_task *map, int value, clatch_dtype stored)
{
    const clatch_dtype carried = carried_type(stored);
    if (!value || carried_type(type_of_value(map, value)) == carried)
        return value;
    return map->params.map.step_count < CLATCH_MAP_MAX_STEPS
               ? map_add_step(&map->params.map, CLATCH_OP_NONE, carried, value, value, value)
               : 0;
}

/* The two have the same indices. Two copies with no cast between them make no step, and no map. */
static bool chain(const struct op *first, const struct op *second, struct op *fused)
{
    op_init(fused, CLATCH_TASK_MAP);
    fused->task.batch_rank = second->task.batch_rank;
    fused->task.params.map = (clatch_map_params){0};
    take_operand(fused, CLATCH_OPERAND_OUT, second, CLATCH_OPERAND_OUT);
    const int passed_on = append_cast(&fused->task, append(fused, first, NULL, 0),
                                      first->task.operands[CLATCH_OPERAND_OUT].dtype);
    return passed_on && append(fused, second, first, passed_on) >= CLATCH_MAP_FIRST_STEP;
}

static bool is_elementwise(const clatch_task *task)
{
    return task->kind == CLATCH_TASK_MAP ||
           (task->kind == CLATCH_TASK_COPY &&
            !dtype_is_quantised(task->operands[CLATCH_OPERAND_IN].dtype));
}

int fuse_maps(struct recording *recording, int consumer, int place)
{
    const struct op *second = &recording->ops[consumer];
    const int producer = find_map_producer(recording, consumer, place);
    if (producer == NO_OP || !is_elementwise(&recording->ops[producer].task) ||
        !is_elementwise(&second->task))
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

/* The op of one input that gives a map this input, or else NULL. */
static const struct op *function_before(const struct recording *recording, int consumer, int place)
{
    const int index = find_map_producer(recording, consumer, place);
    const clatch_task *task = index == NO_OP ? NULL : &recording->ops[index].task;
    return task && is_elementwise(task) && task->operand_count == 2 ? &recording->ops[index] : NULL;
}

int fuse_maps_of_one_source(struct recording *recording, int consumer, int place)
{
    const struct op *map = &recording->ops[consumer],
                    *function = function_before(recording, consumer, place);
    if (!function)
        return NO_OP;
    for (int other = CLATCH_OPERAND_IN; other < map->task.operand_count; other++) {
        const struct op *before = function_before(recording, consumer, other);
        if (!op_same_view(function, CLATCH_OPERAND_IN, before ? before : map,
                          before ? CLATCH_OPERAND_IN : other))
            return NO_OP;
    }
    return fuse_maps(recording, consumer, place);
}
