/* How a mixture picks its experts becomes one op: a top-k, and the gather of a score for each place
 * that it gives; the softmax before them; and what then makes the scores into shares. */
#include "base/dtype.h"
#include "core/graph/passes.h"

#include <math.h>

enum {
    /* A group ranks each score against all the others, in local memory. */
    MOST_SCORES = 1024
};

/* Whether two operands are the same rows, whatever axes of length 1 they have. */
static bool same_rows(const struct op *a, int a_place, const struct op *b, int b_place)
{
    clatch_operand views[] = {a->task.operands[a_place], b->task.operands[b_place]};
    for (int which = 0; which < 2; which++)
        for (int axis = views[which].rank - 1; axis >= 0; axis--)
            if (views[which].shape[axis] == 1)
                layout_remove_axis(&views[which], axis);
    return a->storages[a_place] == b->storages[b_place] && layout_equal(&views[0], &views[1]);
}

/* Gives the route an operand of one row for each of its `rows`. */
static bool take_rows(struct op *route, int place, const struct op *from, int from_place,
                      int64_t rows)
{
    take_operand(route, place, from, from_place);
    clatch_operand *view = &route->task.operands[place];
    clatch_operand matrix = {.rank = 2, .shape = {rows, layout_count(view) / rows}};
    if (layout_count(view) % rows || !layout_reshape(view, &matrix))
        return false;
    view->rank = 0;
    for (int axis = 0; axis < 2; axis++)
        layout_append_axis(view, matrix.shape[axis], matrix.strides[axis]);
    return true;
}

/* The top-k whose places the gather takes as its indices, if nothing else writes them. */
static int find_top_k(const struct recording *recording, int gather)
{
    const struct op *ops = recording->ops;
    const struct temporary *places = temporary_at(recording, &ops[gather], CLATCH_ROWS_INDICES);
    for (int index = gather - 1;
         places && places->writes == 1 && index >= 0 && gather - index <= FUSION_WINDOW; index--)
        if (ops[index].task.kind == CLATCH_TASK_TOP_K &&
            ops[index].storages[CLATCH_TOP_K_PLACES] == places->storage)
            return index;
    return NO_OP;
}

/* Whether the top-k's values are never read, and of its places only the route's choices. */
static bool serves_only_choices(const struct recording *recording, int top_k,
                                const struct op *route)
{
    const struct op *ops = recording->ops;
    const struct temporary *values = temporary_at(recording, &ops[top_k], CLATCH_OPERAND_OUT);
    int left = temporary_at(recording, route, CLATCH_ROUTE_CHOICES)->reads;
    for (int index = top_k + 1; index < recording->op_count && index - top_k <= FUSION_WINDOW;
         index++)
        for (int place = CLATCH_OPERAND_IN; place < ops[index].task.operand_count; place++)
            left -= ops[index].storages[place] &&
                    same_rows(&ops[index], place, route, CLATCH_ROUTE_CHOICES);
    return left == 0 && values && values->reads == 0;
}

static int join_top_k(struct recording *recording, int consumer)
{
    const struct op *gather = &recording->ops[consumer];
    const clatch_operand *out = &gather->task.operands[CLATCH_OPERAND_OUT];
    const int index = find_top_k(recording, consumer);
    if (index == NO_OP || inner_length(out, 0) != 1 || !dtype_is_float(out->dtype))
        return NO_OP;
    const struct op *top_k = &recording->ops[index];
    const int64_t rows = task_batch_count(&gather->task), count = inner_length(out, 1);
    struct op route;
    op_init(&route, CLATCH_TASK_ROUTE);
    route.task.batch_rank = 1;
    route.task.params.route = (clatch_route_params){.scale = 1};
    if (top_k->task.params.wants_smallest || task_batch_count(&top_k->task) != rows ||
        !take_rows(&route, CLATCH_OPERAND_OUT, gather, CLATCH_OPERAND_OUT, rows) ||
        !take_rows(&route, CLATCH_OPERAND_IN, gather, CLATCH_OPERAND_IN, rows) ||
        !take_rows(&route, CLATCH_ROUTE_CHOICES, top_k, CLATCH_TOP_K_PLACES, rows) ||
        !take_rows(&route, CLATCH_ROUTE_KEYS, top_k, CLATCH_OPERAND_IN, rows))
        return NO_OP;
    clatch_operand *operands = route.task.operands;
    if (operands[CLATCH_ROUTE_CHOICES].shape[1] < count ||
        !dtype_is_float(operands[CLATCH_ROUTE_KEYS].dtype) ||
        operands[CLATCH_ROUTE_KEYS].shape[1] != operands[CLATCH_OPERAND_IN].shape[1] ||
        operands[CLATCH_ROUTE_KEYS].shape[1] > MOST_SCORES)
        return NO_OP;
    operands[CLATCH_ROUTE_CHOICES].shape[1] = count;
    if (!same_rows(&route, CLATCH_ROUTE_CHOICES, gather, CLATCH_ROWS_INDICES) ||
        !serves_only_choices(recording, index, &route))
        return NO_OP;
    if (op_same_view(&route, CLATCH_ROUTE_KEYS, &route, CLATCH_OPERAND_IN)) {
        route.storages[CLATCH_ROUTE_KEYS] = NULL;
        route.task.operand_count = CLATCH_ROUTE_KEYS;
    }
    return replace_ops(recording, (const int[]){index, consumer}, 2, &route);
}

/* A softmax of nothing but rows of that length. */
static bool is_plain_softmax(const struct op *op, int64_t length)
{
    return op->task.kind == CLATCH_TASK_SOFTMAX && !op->storages[CLATCH_SOFTMAX_MASK] &&
           op->task.params.softmax_scale == 1 &&
           inner_length(&op->task.operands[CLATCH_OPERAND_OUT], 0) == length;
}

static int join_scoring(struct recording *recording, int consumer)
{
    struct op route;
    op_copy(&route, &recording->ops[consumer]);
    const int index = find_private_producer(recording, consumer, CLATCH_OPERAND_IN, 1);
    if (index == NO_OP || route.storages[CLATCH_ROUTE_KEYS])
        return NO_OP;
    const struct op *scoring = &recording->ops[index];
    const int64_t *shape = recording->ops[consumer].task.operands[CLATCH_OPERAND_IN].shape;
    /* Keys that were rounded to 16 bits would tie where these do not. */
    if (!is_plain_softmax(scoring, shape[1]) ||
        scoring->task.operands[CLATCH_OPERAND_OUT].dtype != CLATCH_F32 ||
        route.task.params.route.takes_logits ||
        !same_rows(scoring, CLATCH_OPERAND_OUT, &route, CLATCH_OPERAND_IN) ||
        !take_rows(&route, CLATCH_OPERAND_IN, scoring, CLATCH_OPERAND_IN, shape[0]))
        return NO_OP;
    route.task.params.route.takes_logits = 1;
    return replace_ops(recording, (const int[]){index, consumer}, 2, &route);
}

int fuse_route(struct recording *recording, int consumer, int place)
{
    const int route = place == CLATCH_ROWS_INDICES ? join_top_k(recording, consumer) : NO_OP;
    const int scored = route == NO_OP ? NO_OP : join_scoring(recording, route);
    return scored == NO_OP ? route : scored;
}

/* Whether the op only keeps a total from below a constant. If so, the route does that. */
static bool absorb_floor(const struct op *op, clatch_route_params *params)
{
    const clatch_map_params *map = &op->task.params.map;
    if (!is_float_map(op) || map->step_count != 1 || op->task.operand_count != 2)
        return false;
    const clatch_map_step *step = &map->steps[0];
    if (step->op != CLATCH_OP_CLIP || step->a != CLATCH_OPERAND_IN ||
        step->b < CLATCH_MAP_FIRST_CONSTANT || step->c < CLATCH_MAP_FIRST_CONSTANT)
        return false;
    params->least_total = map->constants[step->b - CLATCH_MAP_FIRST_CONSTANT].f32;
    return map->constants[step->c - CLATCH_MAP_FIRST_CONSTANT].f32 == INFINITY &&
           isfinite(params->least_total);
}

/* For a consumer that divides the route's scores by their sum: adds the ops that make it to the
 * members, and returns how many there are then, or 0. */
static int find_total(const struct recording *recording, int *members, struct op *route)
{
    const struct op *ops = recording->ops;
    const int64_t *shape = route->task.operands[CLATCH_OPERAND_OUT].shape;
    int count = 2, index = find_private_producer(recording, members[1], CLATCH_OPERAND_IN + 1, 1);
    /* The divisors, each in the place of its row's first score. */
    struct op divide;
    if (index == NO_OP || !reindex_op(&ops[members[1]], CLATCH_OPERAND_IN,
                                      &route->task.operands[CLATCH_OPERAND_OUT], &divide))
        return 0;
    clatch_operand *divisors = &divide.task.operands[CLATCH_OPERAND_IN + 1];
    if (shape[1] > 1 && divisors->strides[1] != 0)
        return 0;
    divisors->shape[1] = 1;
    if (!same_rows(&divide, CLATCH_OPERAND_IN + 1, &ops[index], CLATCH_OPERAND_OUT))
        return 0;
    route->task.params.route.least_total = -INFINITY;
    if (ops[index].task.kind == CLATCH_TASK_MAP) {
        const struct op *floor = &ops[members[count++] = index];
        index = find_private_producer(recording, index, CLATCH_OPERAND_IN, 1);
        if (index == NO_OP || !absorb_floor(floor, &route->task.params.route) ||
            !same_rows(floor, CLATCH_OPERAND_IN, &ops[index], CLATCH_OPERAND_OUT))
            return 0;
    }
    const struct op *sum = &ops[members[count++] = index];
    return sum->task.kind == CLATCH_TASK_REDUCE &&
                   sum->task.params.reduce.reduction == CLATCH_REDUCE_SUM &&
                   sum->task.params.reduce.arithmetic == CLATCH_F32 &&
                   !sum->storages[CLATCH_REDUCE_FACTOR] &&
                   task_batch_count(&sum->task) == shape[0] &&
                   same_rows(sum, CLATCH_OPERAND_IN, route, CLATCH_OPERAND_OUT)
               ? count
               : 0;
}

int fuse_route_shares(struct recording *recording, int consumer, int place)
{
    int members[4] = {find_producer(recording, consumer, CLATCH_OPERAND_IN), consumer}, count = 2;
    if (place != CLATCH_OPERAND_IN || members[0] == NO_OP ||
        recording->ops[members[0]].task.kind != CLATCH_TASK_ROUTE)
        return NO_OP;
    const struct op *op = &recording->ops[consumer];
    struct op route;
    op_copy(&route, &recording->ops[members[0]]);
    clatch_route_params *params = &route.task.params.route;
    const int64_t rows = route.task.operands[CLATCH_OPERAND_OUT].shape[0];
    const bool is_raw = params->sharing == CLATCH_SHARE_SCORES && params->scale == 1;
    int reads = 1;
    if (is_raw && is_plain_softmax(op, route.task.operands[CLATCH_OPERAND_OUT].shape[1])) {
        params->sharing = CLATCH_SHARE_SOFTMAX;
    } else if (is_raw && single_map_op(op) == CLATCH_OP_DIVIDE) {
        params->sharing = CLATCH_SHARE_OF_TOTAL;
        count = find_total(recording, members, &route);
        reads = 2;
    } else if (!absorb_constant_factor(op, &params->scale)) {
        return NO_OP;
    }
    const struct temporary *scores = temporary_at(recording, &route, CLATCH_OPERAND_OUT);
    if (!count || !scores || scores->writes != 1 || scores->reads != reads ||
        !same_rows(op, CLATCH_OPERAND_IN, &route, CLATCH_OPERAND_OUT) ||
        !take_rows(&route, CLATCH_OPERAND_OUT, op, CLATCH_OPERAND_OUT, rows))
        return NO_OP;
    return replace_ops(recording, members, count, &route);
}
