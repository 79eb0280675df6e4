/* RMSNorm becomes the gain of the product that alone reads it. That saves a launch for one row, and
 * for more where the device would pass over them anyway, to fit them to f16. */
#include "core/context/device.h"
#include "core/graph/passes.h"

/* A norm's operand as a product's [M, K]. */
static void take_rows(struct op *product, int place, const struct op *norm, int norm_place)
{
    take_operand(product, place, norm, norm_place);
    clatch_operand *rows = &product->task.operands[place];
    if (rows->rank == 1) {
        layout_append_axis(rows, 1, 0);
        layout_swap_axes(rows, 0, 1);
    }
}

static bool is_fitted_to_f16(const struct recording *recording, const clatch_task *product)
{
    return product->batch_rank == 0 && product->operands[CLATCH_OPERAND_IN].dtype == CLATCH_F32 &&
           device_input_type(recording->device, product) == CLATCH_F16;
}

int fuse_norm_into_product(struct recording *recording, int consumer, int place)
{
    const struct op *product = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN || product->storages[CLATCH_MATMUL_GAIN] ||
        !(has_one_row(product) || is_fitted_to_f16(recording, &product->task)))
        return NO_OP;
    const int index = find_private_producer(recording, consumer, place, 1);
    if (index == NO_OP)
        return NO_OP;
    const struct op *norm = &recording->ops[index];
    if (norm->task.kind != CLATCH_TASK_RMS_NORM || norm->task.batch_rank != !has_one_row(product) ||
        !norm->storages[CLATCH_NORM_WEIGHT] || norm->storages[CLATCH_NORM_RESIDUAL])
        return NO_OP;

    struct op fused;
    op_copy(&fused, product);
    take_rows(&fused, place, norm, CLATCH_OPERAND_OUT);
    if (!op_same_view(&fused, place, product, place))
        return NO_OP;
    take_rows(&fused, place, norm, CLATCH_OPERAND_IN);
    take_rows(&fused, CLATCH_MATMUL_GAIN, norm, CLATCH_NORM_WEIGHT);
    if (fused.task.operands[CLATCH_MATMUL_GAIN].strides[0] != 0)
        return NO_OP;
    fused.task.params.matmul.norm_epsilon = norm->task.params.norm_epsilon;
    return replace_ops(recording, (const int[]){consumer, index}, 2, &fused);
}
