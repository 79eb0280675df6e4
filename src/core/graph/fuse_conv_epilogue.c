/* An add of one value for each channel, or an activation, becomes part of a convolution. */
#include "core/graph/passes.h"

enum {
    CHANNELS = 1
};

static bool add_bias(struct op *conv, const struct op *add, int term)
{
    const clatch_operand *view = &add->task.operands[term];
    if (!varies_only_along(view, CHANNELS) || conv->storages[CLATCH_CONV_BIAS])
        return false;
    take_operand(conv, CLATCH_CONV_BIAS, add, term);
    clatch_operand *bias = &conv->task.operands[CLATCH_CONV_BIAS];
    bias->rank = 0;
    layout_append_axis(bias, view->shape[CHANNELS], view->strides[CHANNELS]);
    return true;
}

int fuse_conv_epilogue(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    const clatch_op op = begin_epilogue(recording, consumer, place, CLATCH_TASK_CONV, &absorption);
    struct op *conv = &absorption.fused;
    if (op == CLATCH_OP_NONE || conv->task.params.conv.activation != CLATCH_OP_NONE)
        return NO_OP;
    if (op != CLATCH_OP_ADD)
        conv->task.params.conv.activation = op;
    else if (!add_bias(conv, &absorption.consumer, other_input(place)))
        return NO_OP;
    return end_absorption(recording, &absorption);
}
