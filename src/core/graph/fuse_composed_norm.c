/* x * rsqrt(mean(x * x) + epsilon), or x / sqrt(...), written op by op, becomes an RMSNorm. */
#include "core/graph/passes.h"

enum {
    /* The square, mean, add, root and two multiplies. */
    MAX_MEMBERS = 6
};

/* A walk from the last multiply back to x. */
struct trail {
    const struct recording *recording;
    int members[MAX_MEMBERS];
    int count;
    /* The newest member, with the indices of the first. */
    struct op op;
};

static void add_member(struct trail *trail, int index)
{
    trail->members[trail->count++] = index;
}

/* Goes on to the map that alone gives `view` to the input at `place` of the op at `reader`. */
static bool step_to_map(struct trail *trail, int reader, int place, clatch_operand view)
{
    const int index = find_private_producer(trail->recording, reader, place, 1);
    if (index == NO_OP || !is_float_map(&trail->recording->ops[index]))
        return false;
    add_member(trail, index);
    return reindex_op(&trail->recording->ops[index], CLATCH_OPERAND_OUT, &view, &trail->op);
}

static int newest(const struct trail *trail)
{
    return trail->members[trail->count - 1];
}

static bool step_back(struct trail *trail)
{
    return step_to_map(trail, newest(trail), CLATCH_OPERAND_IN,
                       trail->op.task.operands[CLATCH_OPERAND_IN]);
}

static bool step_back_to_mean(struct trail *trail, int64_t row_length)
{
    const int index = find_private_producer(trail->recording, newest(trail), CLATCH_OPERAND_IN, 1);
    if (index == NO_OP)
        return false;
    struct op mean;
    op_copy(&mean, &trail->recording->ops[index]);
    clatch_operand *rows = &mean.task.operands[CLATCH_OPERAND_IN];
    if (mean.task.kind != CLATCH_TASK_REDUCE ||
        mean.task.params.reduce.reduction != CLATCH_REDUCE_MEAN ||
        rows->rank != mean.task.batch_rank + 1 || inner_length(rows, 0) != row_length)
        return false;
    add_member(trail, index);
    const int64_t stride = rows->strides[--rows->rank];
    const clatch_operand means = trail->op.task.operands[CLATCH_OPERAND_IN];
    if (!reindex_op(&mean, CLATCH_OPERAND_OUT, &means, &trail->op))
        return false;
    layout_append_axis(&trail->op.task.operands[CLATCH_OPERAND_IN], row_length, stride);
    return true;
}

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
    clatch_operand factors = trail->recording->ops[newest(trail)].task.operands[place];
    if (factors.rank == 0 || (inner_length(&factors, 0) > 1 && inner_stride(&factors, 0) != 0))
        return false;
    const int64_t row_length = factors.shape[--factors.rank];
    return step_to_map(trail, newest(trail), place, factors) && single_map_op(&trail->op) == root &&
           step_back(trail) && adds_epsilon(&trail->op.task, epsilon) &&
           step_back_to_mean(trail, row_length) && step_back(trail) && is_square(&trail->op);
}

/* The weight may come before the factor, as in x * weight * rsqrt(...). */
static bool take_early_weight(struct trail *trail, int place, struct op *norm)
{
    const int reader = trail->members[0];
    if (!step_to_map(trail, reader, place, trail->recording->ops[reader].task.operands[place]) ||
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
    trail.recording = recording;
    trail.count = 0;
    add_member(&trail, consumer);
    struct op norm;
    op_init(&norm, CLATCH_TASK_RMS_NORM);
    if (!follow_factor(&trail, place, op == CLATCH_OP_DIVIDE ? CLATCH_OP_SQRT : CLATCH_OP_RSQRT,
                       &norm.task.params.norm_epsilon))
        return NO_OP;
    norm.task.batch_rank = last->task.batch_rank - 1;
    take_operand(&norm, CLATCH_OPERAND_OUT, last, CLATCH_OPERAND_OUT);
    take_operand(&norm, CLATCH_OPERAND_IN, &trail.op, CLATCH_OPERAND_IN);
    const bool scales_x = op_same_view(&norm, CLATCH_OPERAND_IN, last, other_input(place)) &&
                          find_producer(recording, consumer, other_input(place)) < newest(&trail);
    if (!scales_x && !take_early_weight(&trail, other_input(place), &norm))
        return NO_OP;
    return replace_ops(recording, trail.members, trail.count, &norm);
}
