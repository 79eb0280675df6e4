/* Products of one row with weights that follow each other in memory, such as those for queries,
 * keys and values, become one. Their temporaries become the two parts of one. */
#include "base/dtype.h"
#include "core/graph/passes.h"

/* Whether the op is a product of one row that fills a temporary of its own. */
static bool is_candidate(const struct recording *recording, const struct op *op)
{
    if (!is_bare_product(op) || !has_one_row(op))
        return false;
    const struct temporary *temporary = temporary_at(recording, op, CLATCH_OPERAND_OUT);
    const clatch_operand *out = &op->task.operands[CLATCH_OPERAND_OUT];
    return temporary && temporary->writes == 1 && out->strides[1] == 1 &&
           dtype_bytes(out->dtype, out->shape[1]) == temporary->bytes;
}

static bool continues(const struct op *first, const struct op *second)
{
    const clatch_operand *above = &first->task.operands[CLATCH_MATMUL_B];
    const clatch_operand *below = &second->task.operands[CLATCH_MATMUL_B];
    const clatch_matmul_params *params = &first->task.params.matmul;
    return first->storages[CLATCH_MATMUL_B] == second->storages[CLATCH_MATMUL_B] &&
           above->dtype == below->dtype && above->strides[0] == below->strides[0] &&
           above->strides[1] == below->strides[1] &&
           below->byte_offset - above->byte_offset ==
               dtype_bytes(above->dtype, above->shape[0] * above->strides[0]) &&
           op_same_view(first, CLATCH_OPERAND_IN, second, CLATCH_OPERAND_IN) &&
           first->task.operands[0].dtype == second->task.operands[0].dtype &&
           params->alpha == second->task.params.matmul.alpha &&
           params->precision == second->task.params.matmul.precision;
}

/* The end of the ops that hold every read of the writer's temporary, or NO_OP if that is far. A
 * view of a wider type could lose its alignment in the move, so it counts as far too. */
static int end_of_reads(const struct recording *recording, int writer)
{
    const struct op *ops = recording->ops;
    int left = temporary_at(recording, &ops[writer], CLATCH_OPERAND_OUT)->reads, end = writer + 1;
    for (; left > 0 && end < recording->op_count && end - writer <= FUSION_WINDOW; end++)
        for (int place = 0; place < ops[end].task.operand_count; place++)
            left -= ops[end].storages[place] == ops[writer].storages[CLATCH_OPERAND_OUT] &&
                    ops[end].task.operands[place].dtype == ops[writer].task.operands[0].dtype;
    return left == 0 ? end : NO_OP;
}

static int join(struct recording *recording, int first, int second)
{
    const int end = end_of_reads(recording, second);
    struct temporary *whole = temporary_at(recording, &recording->ops[first], CLATCH_OPERAND_OUT);
    struct temporary *part = temporary_at(recording, &recording->ops[second], CLATCH_OPERAND_OUT);
    const int64_t added = recording->ops[second].task.operands[CLATCH_MATMUL_B].shape[0];
    struct op fused;
    op_copy(&fused, &recording->ops[first]);
    fused.task.operands[CLATCH_OPERAND_OUT].shape[1] += added;
    fused.task.operands[CLATCH_MATMUL_B].shape[0] += added;
    const int index =
        end == NO_OP ? NO_OP : replace_ops(recording, (const int[]){first, second}, 2, &fused);
    if (index == NO_OP)
        return NO_OP;

    for (struct op *op = &recording->ops[second]; op < recording->ops + end; op++)
        for (int place = 0; place < op->task.operand_count; place++)
            if (op->storages[place] == part->storage) {
                op->storages[place] = whole->storage;
                op->task.operands[place].byte_offset += whole->bytes;
            }
    whole->bytes += part->bytes;
    whole->reads += part->reads;
    part->reads = 0;
    return index;
}

int fuse_sibling_products(struct recording *recording, int consumer, int place)
{
    const struct op *ops = recording->ops;
    if (place != CLATCH_MATMUL_B || !is_candidate(recording, &ops[consumer]))
        return NO_OP;
    int fused = NO_OP;
    for (int other = consumer - 1;
         fused == NO_OP && other >= 0 && consumer - other <= FUSION_WINDOW; other--)
        if (is_candidate(recording, &ops[other]))
            fused = continues(&ops[other], &ops[consumer])   ? join(recording, other, consumer)
                    : continues(&ops[consumer], &ops[other]) ? join(recording, consumer, other)
                                                             : NO_OP;
    return fused;
}
