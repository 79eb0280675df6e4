/* RMSNorm becomes the gain of the product that alone reads it. That saves a launch for few rows,
 * and for more where the device would pass over them anyway, to fit them to f16. Few rows are so
 * cheap to normalise that several products may each do it. */
#include "core/context/device.h"
#include "core/graph/passes.h"

enum {
    MOST_FEW_ROWS = 8
};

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

static bool is_narrowed_to(const struct recording *recording, const clatch_task *product,
                           clatch_dtype type)
{
    return product->batch_rank == 0 && product->operands[CLATCH_OPERAND_IN].dtype == CLATCH_F32 &&
           device_input_type(recording->device, product) == type;
}

/* More than one only where tensor cores take them together. */
static bool has_few_rows(const struct recording *recording, const struct op *product)
{
    return has_one_row(product) ||
           (product->task.operands[CLATCH_OPERAND_OUT].shape[0] <= MOST_FEW_ROWS &&
            is_narrowed_to(recording, &product->task, CLATCH_BF16));
}

/* False if the product does not read just what the norm has written. */
static bool take_norm(struct op *fused, const struct op *product, const struct op *norm)
{
    if (product->task.kind != CLATCH_TASK_MATMUL || product->storages[CLATCH_MATMUL_GAIN] ||
        norm->task.batch_rank != !has_one_row(product))
        return false;
    op_copy(fused, product);
    take_rows(fused, CLATCH_OPERAND_IN, norm, CLATCH_OPERAND_OUT);
    if (!op_same_view(fused, CLATCH_OPERAND_IN, product, CLATCH_OPERAND_IN))
        return false;
    take_rows(fused, CLATCH_OPERAND_IN, norm, CLATCH_OPERAND_IN);
    take_rows(fused, CLATCH_MATMUL_GAIN, norm, CLATCH_NORM_WEIGHT);
    fused->task.params.matmul.norm_epsilon = norm->task.params.norm_epsilon;
    return fused->task.operands[CLATCH_MATMUL_GAIN].strides[0] == 0;
}

/* Whether every reader that the norm has left could take it. */
static bool suits_all_readers(const struct recording *recording, int index)
{
    const struct op *norm = &recording->ops[index];
    const struct temporary *normed = temporary_at(recording, norm, CLATCH_OPERAND_OUT);
    if (!normed || normed->writes != 1 || normed->last_use - index > FUSION_WINDOW ||
        !inputs_last_until(recording, index, normed->last_use))
        return false;
    int takers = 0;
    struct op fused;
    for (int reader = index + 1; reader <= normed->last_use; reader++)
        takers += take_norm(&fused, &recording->ops[reader], norm);
    return takers == normed->reads;
}

int fuse_norm_into_product(struct recording *recording, int consumer, int place)
{
    const struct op *product = &recording->ops[consumer];
    if (place != CLATCH_OPERAND_IN)
        return NO_OP;
    const bool are_few = has_few_rows(recording, product);
    if (!are_few && !is_narrowed_to(recording, &product->task, CLATCH_F16))
        return NO_OP;
    const int index = find_producer(recording, consumer, place);
    struct op fused;
    if (index == NO_OP || !is_weighted_rms_norm(&recording->ops[index]) ||
        !take_norm(&fused, product, &recording->ops[index]))
        return NO_OP;
    if (is_private(recording, index, consumer, 1))
        return replace_ops(recording, (const int[]){consumer, index}, 2, &fused);
    return are_few && suits_all_readers(recording, index)
               ? replace_ops(recording, &consumer, 1, &fused)
               : NO_OP;
}
