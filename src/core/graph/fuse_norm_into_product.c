/* RMSNorm of one row becomes the gain of the product that alone reads it. */
#include "core/graph/passes.h"

/* A norm's operand of one row, as a product's [1, K]. */
static void take_row(struct op *product, int place, const struct op *norm, int norm_place)
{
    take_operand(product, place, norm, norm_place);
    clatch_operand *row = &product->task.operands[place];
    row->rank = 2;
    row->shape[1] = row->shape[0];
    row->strides[1] = row->strides[0];
    row->shape[0] = 1;
    row->strides[0] = 0;
}

int fuse_norm_into_product(struct recording *recording, int consumer, int place)
{
    const struct op *product = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN || !has_one_row(product) ||
        product->storages[CLATCH_MATMUL_GAIN])
        return NO_OP;
    const int index = find_private_producer(recording, consumer, place, 1);
    if (index == NO_OP)
        return NO_OP;
    const struct op *norm = &recording->ops[index];
    if (norm->task.kind != CLATCH_TASK_RMS_NORM || norm->task.batch_rank != 0 ||
        !norm->storages[CLATCH_NORM_WEIGHT] || norm->storages[CLATCH_NORM_RESIDUAL])
        return NO_OP;

    struct op fused;
    op_copy(&fused, product);
    take_row(&fused, place, norm, CLATCH_OPERAND_OUT);
    if (!op_same_view(&fused, place, product, place))
        return NO_OP;
    take_row(&fused, place, norm, CLATCH_OPERAND_IN);
    take_row(&fused, CLATCH_MATMUL_GAIN, norm, CLATCH_NORM_WEIGHT);
    fused.task.params.matmul.norm_epsilon = norm->task.params.norm_epsilon;
    return replace_ops(recording, (const int[]){consumer, index}, 2, &fused);
}
