/* Two matmuls of one `a`, and the SwiGLU or product of their results, become a gated matmul. */
#include "core/graph/passes.h"

static bool add_up(struct op *gate, const struct op *up)
{
    const clatch_matmul_params *params = &gate->task.params.matmul;
    if (gate->storages[CLATCH_MATMUL_UP] || !is_bare_product(up) ||
        params->alpha != up->task.params.matmul.alpha ||
        params->precision != up->task.params.matmul.precision ||
        !op_same_view(gate, CLATCH_OPERAND_IN, up, CLATCH_OPERAND_IN))
        return false;
    return take_twin(gate, CLATCH_MATMUL_UP, up, CLATCH_MATMUL_B);
}

int fuse_gated_matmul(struct recording *recording, int consumer, int place)
{
    const clatch_op op = single_map_op(&recording->ops[consumer]);
    if (op != CLATCH_OP_MULTIPLY && (op != CLATCH_OP_SWIGLU || place != CLATCH_OPERAND_IN))
        return NO_OP;
    const int up_index = find_private_producer(recording, consumer, other_input(place), 1);
    struct absorption absorption;
    if (up_index == NO_OP ||
        !begin_absorption(recording, consumer, place, CLATCH_TASK_MATMUL, &absorption))
        return NO_OP;
    const struct op *up = &recording->ops[up_index];
    struct op *gate = &absorption.fused;
    if (!op_same_view(&absorption.consumer, other_input(place), up, CLATCH_OPERAND_OUT) ||
        !add_up(gate, up))
        return NO_OP;
    if (op == CLATCH_OP_SWIGLU) {
        if (gate->task.params.matmul.activation != CLATCH_OP_NONE)
            return NO_OP;
        gate->task.params.matmul.activation = CLATCH_OP_SILU;
    }
    return replace_ops(recording, (const int[]){consumer, absorption.members[1], up_index}, 3,
                       gate);
}
