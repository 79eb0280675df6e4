/* What follows a product with experts joins it: a gathered bias, an activation or a gate; or the
 * sum of each row's results times their shares, and then one more add. */
#include "base/dtype.h"
#include "core/graph/passes.h"

enum {
    ROWS,
    SLOTS,
    COLUMNS,
};

static clatch_operand part_of(clatch_operand view, int axis, int64_t first, int64_t count)
{
    view.byte_offset += dtype_bytes(view.dtype, first * view.strides[axis]);
    view.shape[axis] = count;
    return view;
}

/* Whether its results are still the products, perhaps with a bias. */
static bool is_linear(const struct op *op)
{
    return op->task.kind == CLATCH_TASK_EXPERTS && !op->storages[CLATCH_EXPERTS_UP] &&
           !op->storages[CLATCH_EXPERTS_SHARES] &&
           op->task.params.experts.activation == CLATCH_OP_NONE;
}

static bool is_bare(const struct op *op)
{
    return is_linear(op) && !op->storages[CLATCH_EXPERTS_BIAS];
}

/* The private producer of the consumer's other input, if that is all of its output. */
static int other_producer(const struct recording *recording, const struct absorption *absorption,
                          int place)
{
    const int other = other_input(place);
    const int index = find_private_producer(recording, absorption->members[0], other, 1);
    return index != NO_OP && op_same_view(&absorption->consumer, other, &recording->ops[index],
                                          CLATCH_OPERAND_OUT)
               ? index
               : NO_OP;
}

static int replace_three(struct recording *recording, const struct absorption *absorption,
                         int third)
{
    return replace_ops(recording,
                       (const int[]){absorption->members[0], absorption->members[1], third}, 3,
                       &absorption->fused);
}

static int add_bias(struct recording *recording, struct absorption *absorption, int place)
{
    struct op *experts = &absorption->fused;
    const int index = other_producer(recording, absorption, place);
    if (index == NO_OP || !is_bare(experts))
        return NO_OP;
    const struct op *gather = &recording->ops[index];
    const clatch_operand *table = &gather->task.operands[CLATCH_OPERAND_IN];
    if (gather->task.kind != CLATCH_TASK_GATHER || !dtype_is_float(table->dtype) ||
        !op_same_view(gather, CLATCH_ROWS_INDICES, experts, CLATCH_EXPERTS_CHOICES) ||
        (table->shape[ROWS] > 1 && table->strides[ROWS] != 0) ||
        table->shape[1] != experts->task.operands[CLATCH_EXPERTS_WEIGHTS].shape[0])
        return NO_OP;
    take_operand(experts, CLATCH_EXPERTS_BIAS, gather, CLATCH_OPERAND_IN);
    layout_remove_axis(&experts->task.operands[CLATCH_EXPERTS_BIAS], ROWS);
    return replace_three(recording, absorption, index);
}

/* A choice that is outside gives 0, so only an activation that keeps 0 can join. */
static bool keeps_zero(clatch_op op)
{
    return op == CLATCH_OP_SILU || op == CLATCH_OP_RELU || op == CLATCH_OP_GELU ||
           op == CLATCH_OP_GELU_TANH;
}

static int add_up(struct recording *recording, struct absorption *absorption, int place,
                  clatch_op op)
{
    struct op *gate = &absorption->fused;
    clatch_experts_params *params = &gate->task.params.experts;
    const int index = other_producer(recording, absorption, place);
    if (index == NO_OP || gate->storages[CLATCH_EXPERTS_UP] ||
        gate->storages[CLATCH_EXPERTS_SHARES] ||
        (op == CLATCH_OP_SWIGLU && (place != CLATCH_OPERAND_IN || !is_linear(gate))))
        return NO_OP;
    const struct op *up = &recording->ops[index];
    if (!is_bare(up) || params->precision != up->task.params.experts.precision ||
        !op_same_view(gate, CLATCH_OPERAND_IN, up, CLATCH_OPERAND_IN) ||
        !op_same_view(gate, CLATCH_EXPERTS_CHOICES, up, CLATCH_EXPERTS_CHOICES) ||
        !take_twin(gate, CLATCH_EXPERTS_UP, up, CLATCH_EXPERTS_WEIGHTS))
        return NO_OP;
    if (op == CLATCH_OP_SWIGLU)
        params->activation = CLATCH_OP_SILU;
    return replace_three(recording, absorption, index);
}

/* SwiGLU of the two halves of one product's columns. */
static int split_into_gate_and_up(struct recording *recording, int consumer)
{
    const int index = find_private_producer(recording, consumer, CLATCH_OPERAND_IN, 2);
    if (index == NO_OP || !is_bare(&recording->ops[index]))
        return NO_OP;
    const struct op *both = &recording->ops[index];
    const clatch_operand *out = &both->task.operands[CLATCH_OPERAND_OUT];
    const clatch_operand *weights = &both->task.operands[CLATCH_EXPERTS_WEIGHTS];
    const int64_t half = out->shape[COLUMNS] / 2;
    const clatch_operand gate = part_of(*out, COLUMNS, 0, half),
                         up = part_of(*out, COLUMNS, half, half);
    struct op swiglu, fused;
    if (!reindex_op(&recording->ops[consumer], CLATCH_OPERAND_IN, &gate, &swiglu) ||
        swiglu.storages[CLATCH_OPERAND_IN + 1] != both->storages[CLATCH_OPERAND_OUT] ||
        !layout_equal(&swiglu.task.operands[CLATCH_OPERAND_IN + 1], &up))
        return NO_OP;
    op_copy(&fused, both);
    take_operand(&fused, CLATCH_OPERAND_OUT, &swiglu, CLATCH_OPERAND_OUT);
    fused.task.operands[CLATCH_EXPERTS_WEIGHTS] = part_of(*weights, 1, 0, half);
    *op_add_operand(&fused, CLATCH_EXPERTS_UP, both->storages[CLATCH_EXPERTS_WEIGHTS]) =
        part_of(*weights, 1, half, half);
    fused.task.params.experts.activation = CLATCH_OP_SILU;
    return replace_ops(recording, (const int[]){consumer, index}, 2, &fused);
}

/* The adds of a mix so far. Its last member has written the sum of the first `slots` to `sum`. */
struct mix {
    int members[FUSION_WINDOW + 2], count;
    int64_t slots;
    struct op terms, sum;
};

/* Whether that input of an op is the next slot of the terms, and its other one the sum so far. */
static bool adds_next_slot(const struct recording *recording, int index, int place, struct mix *mix)
{
    const clatch_operand slot =
        part_of(mix->terms.task.operands[CLATCH_OPERAND_OUT], SLOTS, mix->slots, 1);
    const int last = mix->members[mix->count - 1], other = other_input(place);
    struct op add;
    if (find_producer(recording, index, place) != mix->members[1] ||
        (mix->slots > 1 && find_private_producer(recording, index, other, 1) != last) ||
        !reindex_op(&recording->ops[index], place, &slot, &add) ||
        !op_same_view(&add, other, &mix->sum, CLATCH_OPERAND_OUT))
        return false;
    op_copy(&mix->sum, &add);
    mix->members[mix->count++] = index;
    mix->slots++;
    return true;
}

/* The results times their shares, whose slots a chain of adds then sums in order. */
static int add_shares(struct recording *recording, struct absorption *absorption, int place)
{
    const int multiply = absorption->members[0];
    struct op *experts = &absorption->fused;
    const clatch_operand *shares = &absorption->consumer.task.operands[other_input(place)];
    const int64_t slots = shares->shape[SLOTS];
    const struct temporary *terms = temporary_at(recording, experts, CLATCH_OPERAND_OUT);
    if (!is_linear(experts) || (shares->shape[COLUMNS] > 1 && shares->strides[COLUMNS] != 0) ||
        (slots > 1 && (!terms || terms->writes != 1 || terms->reads != slots)))
        return NO_OP;
    struct mix mix = {{absorption->members[1], multiply}, 2, 1, *experts, *experts};
    mix.sum.task.operands[CLATCH_OPERAND_OUT].shape[SLOTS] = 1;
    for (int index = multiply + 1;
         mix.slots < slots && index < recording->op_count && index - multiply <= FUSION_WINDOW;
         index++)
        if (single_map_op(&recording->ops[index]) == CLATCH_OP_ADD &&
            !adds_next_slot(recording, index, CLATCH_OPERAND_IN + 1, &mix))
            adds_next_slot(recording, index, CLATCH_OPERAND_IN, &mix);
    if (mix.slots < slots)
        return NO_OP;
    take_operand(experts, CLATCH_OPERAND_OUT, &mix.sum, CLATCH_OPERAND_OUT);
    take_operand(experts, CLATCH_EXPERTS_SHARES, &absorption->consumer, other_input(place));
    layout_remove_axis(&experts->task.operands[CLATCH_EXPERTS_SHARES], COLUMNS);
    return replace_ops(recording, mix.members, mix.count, experts);
}

int fuse_experts(struct recording *recording, int consumer, int place)
{
    const clatch_op op = single_map_op(&recording->ops[consumer]);
    struct absorption absorption;
    if (op == CLATCH_OP_NONE)
        return NO_OP;
    if (!begin_absorption(recording, consumer, place, CLATCH_TASK_EXPERTS, &absorption))
        return op == CLATCH_OP_SWIGLU && place == CLATCH_OPERAND_IN
                   ? split_into_gate_and_up(recording, consumer)
                   : NO_OP;
    struct op *experts = &absorption.fused;
    if (op == CLATCH_OP_SWIGLU || op == CLATCH_OP_MULTIPLY) {
        const int fused =
            op == CLATCH_OP_MULTIPLY ? add_shares(recording, &absorption, place) : NO_OP;
        return fused != NO_OP ? fused : add_up(recording, &absorption, place, op);
    }
    if (op == CLATCH_OP_ADD && !experts->storages[CLATCH_EXPERTS_SHARES])
        return add_bias(recording, &absorption, place);
    if (op == CLATCH_OP_ADD && !experts->storages[CLATCH_EXPERTS_ADDEND])
        take_operand(experts, CLATCH_EXPERTS_ADDEND, &absorption.consumer, other_input(place));
    else if (keeps_zero(op) && is_linear(experts))
        experts->task.params.experts.activation = op;
    else
        return NO_OP;
    return end_absorption(recording, &absorption);
}
