#include "core/graph/rewrite.h"

#include "core/ops/promotion.h"

#include <math.h>

bool is_float_copy(const struct op *op)
{
    return op->task.kind == CLATCH_TASK_COPY &&
           dtype_is_float(op->task.operands[CLATCH_OPERAND_OUT].dtype) &&
           dtype_is_float(op->task.operands[CLATCH_OPERAND_IN].dtype);
}

/* The next 16-bit float after a value that was not rounded to one is not defined. */
static bool needs_rounded_inputs(const clatch_task *task)
{
    const clatch_map_params *map = &task->params.map;
    for (int at = 0; task->kind == CLATCH_TASK_MAP && at < map->step_count; at++)
        if (map->steps[at].dtype == CLATCH_F16 || map->steps[at].dtype == CLATCH_BF16)
            return true;
    return false;
}

int find_map_producer(const struct recording *recording, int consumer, int place)
{
    const struct op *map = &recording->ops[consumer];
    int reads = 0;
    for (int other = CLATCH_OPERAND_IN; other < map->task.operand_count; other++)
        reads += op_same_view(map, other, map, place);
    return needs_rounded_inputs(&map->task)
               ? NO_OP
               : find_private_producer(recording, consumer, place, reads);
}

bool is_float_map(const struct op *op)
{
    const clatch_task *task = &op->task;
    if (task->kind != CLATCH_TASK_MAP)
        return false;
    for (int place = 0; place < task->operand_count; place++)
        if (!dtype_is_float(task->operands[place].dtype))
            return false;
    for (int at = 0; at < task->params.map.step_count; at++) {
        const clatch_map_step *step = &task->params.map.steps[at];
        if (step->dtype != CLATCH_F32 || !op_gives_floats(op_traits((clatch_op)step->op)))
            return false;
    }
    return true;
}

clatch_op single_map_op(const struct op *op)
{
    const clatch_map_params *map = &op->task.params.map;
    if (!is_float_map(op) || map->step_count != 1)
        return CLATCH_OP_NONE;
    const clatch_op step = (clatch_op)map->steps[0].op;
    return op->task.operand_count == 1 + clatch_op_arity(step) ? step : CLATCH_OP_NONE;
}

bool absorb_constant_factor(const struct op *op, float *factor)
{
    const clatch_map_params *map = &op->task.params.map;
    if (!is_float_map(op) || map->step_count != 1 || map->constant_count != 1 ||
        op->task.operand_count != 2)
        return false;
    const clatch_map_step *step = &map->steps[0];
    if (step->op == CLATCH_OP_MULTIPLY)
        *factor *= map->constants[0].f32;
    else if (step->op == CLATCH_OP_DIVIDE && step->a == CLATCH_OPERAND_IN)
        *factor /= map->constants[0].f32;
    else
        return false;
    return isnormal(*factor);
}

bool is_bare_product(const struct op *op)
{
    return op->task.kind == CLATCH_TASK_MATMUL &&
           op->task.params.matmul.activation == CLATCH_OP_NONE &&
           !op->storages[CLATCH_MATMUL_BIAS] && !op->storages[CLATCH_MATMUL_ADDEND] &&
           !op->storages[CLATCH_MATMUL_UP];
}

bool is_weighted_rms_norm(const struct op *op)
{
    return op->task.kind == CLATCH_TASK_RMS_NORM && op->storages[CLATCH_NORM_WEIGHT] &&
           !op->storages[CLATCH_NORM_RESIDUAL];
}

bool varies_only_along(const clatch_operand *view, int axis)
{
    for (int other = 0; other < view->rank; other++)
        if (other != axis && view->shape[other] > 1 && view->strides[other] != 0)
            return false;
    return true;
}

bool take_twin(struct op *op, int place, const struct op *from, int from_place)
{
    /* From the op's own, so that even the strides of axes of length 1 are the same. */
    const clatch_operand *wanted = &from->task.operands[from_place];
    clatch_operand twin = op->task.operands[from_place];
    twin.memory = wanted->memory;
    twin.byte_offset = wanted->byte_offset;
    if (!layout_equal(&twin, wanted))
        return false;
    *op_add_operand(op, place, from->storages[from_place]) = twin;
    return true;
}

enum {
    /* Fewer leave most of a product's tile empty. */
    ROWS_OF_A_TILE = 128
};

static bool rows_run_on(const clatch_operand *view)
{
    return inner_stride(view, 2) == inner_stride(view, 1) * inner_length(view, 1);
}

/* Whether that output would make many short products of one long one. */
static bool parts_rows(const clatch_task *product, const clatch_operand *out)
{
    return product->kind == CLATCH_TASK_MATMUL && product->batch_rank > 0 &&
           inner_length(out, 2) > 1 && inner_length(out, 1) > 1 &&
           inner_length(out, 1) < ROWS_OF_A_TILE &&
           inner_stride(&product->operands[CLATCH_MATMUL_B], 2) == 0 &&
           rows_run_on(&product->operands[CLATCH_OPERAND_IN]) &&
           rows_run_on(&product->operands[CLATCH_OPERAND_OUT]) && !rows_run_on(out);
}

/* Kernels that work on rows are slow at writing them apart, so there a copy is worth its cost. */
static bool writes_well(const clatch_task *producer, const clatch_operand *out)
{
    if (parts_rows(producer, out))
        return false;
    return producer->batch_rank == out->rank || inner_length(out, 0) == 1 ||
           inner_stride(out, 0) == 1 ||
           inner_stride(out, 0) == inner_stride(&producer->operands[CLATCH_OPERAND_OUT], 0);
}

bool begin_absorption(const struct recording *recording, int consumer, int place,
                      clatch_task_kind kind, struct absorption *absorption)
{
    const int index = find_private_producer(recording, consumer, place, 1);
    if (index == NO_OP)
        return false;
    const struct op *producer = &recording->ops[index];
    if ((kind && producer->task.kind != kind) ||
        !reindex_op(&recording->ops[consumer], place, &producer->task.operands[CLATCH_OPERAND_OUT],
                    &absorption->consumer) ||
        !writes_well(&producer->task, &absorption->consumer.task.operands[CLATCH_OPERAND_OUT]))
        return false;
    absorption->members[0] = consumer;
    absorption->members[1] = index;
    op_copy(&absorption->fused, producer);
    take_operand(&absorption->fused, CLATCH_OPERAND_OUT, &absorption->consumer, CLATCH_OPERAND_OUT);
    return true;
}

clatch_op begin_epilogue(const struct recording *recording, int consumer, int place,
                         clatch_task_kind kind, struct absorption *absorption)
{
    const clatch_op op = single_map_op(&recording->ops[consumer]);
    return (op == CLATCH_OP_ADD || op_is_activation(op)) &&
                   begin_absorption(recording, consumer, place, kind, absorption)
               ? op
               : CLATCH_OP_NONE;
}

static bool writes_into(const struct op *writer, const struct op *other)
{
    for (int output = 0; output < writer->task.operand_count; output++) {
        if (!operand_has(&writer->task, output, IS_WRITTEN) || !writer->storages[output])
            continue;
        for (int place = 0; place < other->task.operand_count; place++)
            if (op_may_overlap(writer, output, other, place))
                return true;
    }
    return false;
}

bool inputs_last_until(const struct recording *recording, int first, int later)
{
    for (int index = first + 1; index < later; index++)
        if (writes_into(&recording->ops[index], &recording->ops[first]))
            return false;
    return true;
}

static bool is_member(const int *members, int count, int index)
{
    for (int at = 0; at < count; at++)
        if (members[at] == index)
            return true;
    return false;
}

/* Whether each member is independent of the other ops that it passes on its way to `target`. */
static bool can_meet_at(const struct op *ops, const int *members, int count, int target)
{
    for (int at = 0; at < count; at++) {
        const struct op *moved = &ops[members[at]];
        const int step = members[at] < target ? 1 : -1;
        for (int index = members[at]; index != target; index += step)
            if (!is_member(members, count, index) &&
                (writes_into(moved, &ops[index]) || writes_into(&ops[index], moved)))
                return false;
    }
    return true;
}

int replace_ops(struct recording *recording, const int *members, int count, const struct op *fused)
{
    int output, other;
    if (op_find_forbidden_overlap(fused, &output, &other))
        return NO_OP;
    for (int at = 0; at < count; at++) {
        if (!can_meet_at(recording->ops, members, count, members[at]))
            continue;
        bool ends_in_cast = false;
        for (int member = 0; member < count; member++) {
            ends_in_cast |= recording->ops[members[member]].ends_in_cast;
            recording_remove_op(recording, members[member]);
        }
        recording_put_op(recording, members[at], fused, ends_in_cast);
        return members[at];
    }
    return NO_OP;
}
