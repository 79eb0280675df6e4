/* x * rsqrt(mean(x * x) + epsilon), or x / sqrt(...), written op by op, becomes an RMSNorm. */
#include "core/graph/passes.h"

/* Whether the map adds a constant to its one input, as clatch_scale does with a factor of 1. */
static bool adds_epsilon(const clatch_task *task, float *epsilon)
{
    const clatch_map_params *map = &task->params.map;
    const int last = map->step_count - 1;
    if (task->operand_count != 2 || last > 1 || map->constant_count != map->step_count)
        return false;
    *epsilon = map->constants[last].f32;
    return map->steps[last].op == CLATCH_OP_ADD && *epsilon >= 0 &&
           (last == 0 || (map->steps[0].op == CLATCH_OP_MULTIPLY && map->constants[0].f32 == 1));
}

static bool is_square(const struct op *map)
{
    return single_map_op(map) == CLATCH_OP_SQUARE ||
           (single_map_op(map) == CLATCH_OP_MULTIPLY &&
            op_same_view(map, CLATCH_OPERAND_IN, map, other_input(CLATCH_OPERAND_IN)));
}

/* Follows the factor of each row to the square, whose input is then x. */
static bool follow_factor(struct trail *trail, int place, clatch_op root, float *epsilon)
{
    const int in = CLATCH_OPERAND_IN;
    clatch_operand factors = trail->op.task.operands[place];
    int64_t row_length;
    return drop_row_axis(&factors, &row_length) &&
           trail_step_to_map(trail, trail_newest(trail), place, factors) &&
           single_map_op(&trail->op) == root && trail_step_back(trail, in) &&
           adds_epsilon(&trail->op.task, epsilon) &&
           trail_step_to_mean(trail, in, trail->op.task.operands[in], row_length) &&
           trail_step_back(trail, in) && is_square(&trail->op);
}

/* The weight may come before the factor, as in x * weight * rsqrt(...). */
static bool take_early_weight(struct trail *trail, int place, struct op *norm)
{
    const int reader = trail->members[0];
    if (!trail_step_to_map(trail, reader, place,
                           trail->recording->ops[reader].task.operands[place]) ||
        single_map_op(&trail->op) != CLATCH_OP_MULTIPLY)
        return false;
    const int x = op_same_view(&trail->op, CLATCH_OPERAND_IN, norm, CLATCH_OPERAND_IN)
                      ? CLATCH_OPERAND_IN
                      : other_input(CLATCH_OPERAND_IN);
    take_operand(norm, CLATCH_NORM_WEIGHT, &trail->op, other_input(x));
    return op_same_view(&trail->op, x, norm, CLATCH_OPERAND_IN);
}

int fuse_composed_norm(struct recording *recording, int consumer, int place)
{
    const struct op *last = &recording->ops[consumer];
    const clatch_op op = single_map_op(last);
    if (op != CLATCH_OP_MULTIPLY && (op != CLATCH_OP_DIVIDE || place == CLATCH_OPERAND_IN))
        return NO_OP;
    struct trail trail;
    trail_start(&trail, recording, consumer);
    struct op norm;
    op_init(&norm, CLATCH_TASK_RMS_NORM);
    if (!follow_factor(&trail, place, op == CLATCH_OP_DIVIDE ? CLATCH_OP_SQRT : CLATCH_OP_RSQRT,
                       &norm.task.params.norm_epsilon))
        return NO_OP;
    norm.task.batch_rank = last->task.batch_rank - 1;
    take_operand(&norm, CLATCH_OPERAND_OUT, last, CLATCH_OPERAND_OUT);
    take_operand(&norm, CLATCH_OPERAND_IN, &trail.op, CLATCH_OPERAND_IN);
    const bool scales_x =
        op_same_view(&norm, CLATCH_OPERAND_IN, last, other_input(place)) &&
        find_writer(recording, consumer, other_input(place)) < trail_newest(&trail);
    if (!scales_x && !take_early_weight(&trail, other_input(place), &norm))
        return NO_OP;
    return replace_ops(recording, trail.members, trail.count, &norm);
}
