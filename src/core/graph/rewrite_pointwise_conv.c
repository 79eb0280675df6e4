/* A 1 x 1 convolution with its channels last is a matmul, which can also take a residual. */
#include "core/graph/passes.h"

enum {
    CHANNELS = 1,
    ROWS = 2,
    IMAGE_RANK = 4,
};

static bool is_pointwise(const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    for (int side = 0; side < 2; side++)
        if (window->stride[side] != 1 || window->padding_before[side] ||
            window->padding_after[side])
            return false;
    return conv->params.conv.groups == 1 &&
           operand_span(&conv->operands[CLATCH_CONV_FILTERS], ROWS, IMAGE_RANK) == 1 &&
           conv->operands[CLATCH_OPERAND_OUT].strides[CHANNELS] == 1;
}

/* Gives a view the first axes of `out`, along which it repeats, and keeps its first `kept` axes. */
static void repeat_over_pixels(clatch_operand *view, int kept, const clatch_operand *out)
{
    const clatch_operand old = *view;
    view->rank = 0;
    while (view->rank < IMAGE_RANK - kept)
        layout_append_axis(view, out->shape[view->rank], 0);
    for (int axis = 0; axis < kept; axis++)
        layout_append_axis(view, old.shape[axis], old.strides[axis]);
}

int rewrite_pointwise_conv(struct recording *recording, int consumer, int place)
{
    const struct op *conv = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN || !is_pointwise(&conv->task))
        return NO_OP;
    struct op matmul;
    op_init(&matmul, CLATCH_TASK_MATMUL);
    matmul.task.batch_rank = IMAGE_RANK - 2;
    matmul.task.params.matmul =
        (clatch_matmul_params){.alpha = 1,
                               .activation = conv->task.params.conv.activation,
                               .precision = conv->task.params.conv.precision};
    clatch_operand *operands = matmul.task.operands;
    for (int image = CLATCH_OPERAND_OUT; image <= CLATCH_OPERAND_IN; image++) {
        take_operand(&matmul, image, conv, image);
        layout_move_axis_last(&operands[image], CHANNELS);
    }
    take_operand(&matmul, CLATCH_MATMUL_B, conv, CLATCH_CONV_FILTERS);
    repeat_over_pixels(&operands[CLATCH_MATMUL_B], 2, &operands[CLATCH_OPERAND_OUT]);
    if (conv->storages[CLATCH_CONV_BIAS]) {
        take_operand(&matmul, CLATCH_MATMUL_BIAS, conv, CLATCH_CONV_BIAS);
        repeat_over_pixels(&operands[CLATCH_MATMUL_BIAS], 1, &operands[CLATCH_OPERAND_OUT]);
    }
    return replace_ops(recording, &consumer, 1, &matmul);
}
