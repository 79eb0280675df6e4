/* An add or an activation after a matmul becomes its bias, addend or activation. */
#include "core/graph/passes.h"

/* Both places take any layout, but kernels expect one row as the bias. */
static bool add_term(struct op *matmul, const struct op *add, int term)
{
    const clatch_operand *view = &add->task.operands[term];
    const bool suits_bias = varies_only_along(view, view->rank - 1) &&
                            !op_same_view(add, term, add, CLATCH_OPERAND_OUT);
    const bool has_bias = matmul->storages[CLATCH_MATMUL_BIAS];
    if (!matmul->storages[CLATCH_MATMUL_ADDEND] && (has_bias || !suits_bias)) {
        take_operand(matmul, CLATCH_MATMUL_ADDEND, add, term);
        matmul->task.params.matmul.beta = 1;
        return true;
    }
    if (!has_bias)
        take_operand(matmul, CLATCH_MATMUL_BIAS, add, term);
    return !has_bias;
}

int fuse_matmul_epilogue(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    const clatch_op op =
        begin_epilogue(recording, consumer, place, CLATCH_TASK_MATMUL, &absorption);
    struct op *matmul = &absorption.fused;
    if (op == CLATCH_OP_NONE || matmul->task.params.matmul.activation != CLATCH_OP_NONE ||
        matmul->storages[CLATCH_MATMUL_UP])
        return NO_OP;
    if (op != CLATCH_OP_ADD)
        matmul->task.params.matmul.activation = op;
    else if (!add_term(matmul, &absorption.consumer, other_input(place)))
        return NO_OP;
    return end_absorption(recording, &absorption);
}
