/* RoPE whose rows are only scattered, as into a key cache, writes them there itself. */
#include "core/graph/passes.h"

/* Gives a scatter's table and indices the shape of its rows: each element of the rows then has an
 * index, and the place in the table that it goes to when that index is 0. */
static void spread_over_rows(const struct op *scatter, struct op *spread)
{
    op_copy(spread, scatter);
    const clatch_operand *rows = &scatter->task.operands[CLATCH_OPERAND_IN];
    clatch_operand *table = &spread->task.operands[CLATCH_OPERAND_OUT];
    table->shape[table->rank - 2] = inner_length(rows, 1);
    table->strides[table->rank - 2] = 0;
    layout_append_axis(&spread->task.operands[CLATCH_ROWS_INDICES], inner_length(rows, 0), 0);
}

int fuse_rope_scatter(struct recording *recording, int consumer, int place)
{
    const int producer =
        place == CLATCH_OPERAND_IN ? find_private_producer(recording, consumer, place, 1) : NO_OP;
    if (producer == NO_OP)
        return NO_OP;
    const struct op *rope = &recording->ops[producer], *scatter = &recording->ops[consumer];
    if (rope->task.kind != CLATCH_TASK_ROPE || rope->storages[CLATCH_ROPE_INDICES])
        return NO_OP;
    struct op spread, reindexed, fused;
    spread_over_rows(scatter, &spread);
    if (!reindex_op(&spread, place, &rope->task.operands[CLATCH_OPERAND_OUT], &reindexed))
        return NO_OP;
    /* A rotated row must lie within one scattered row. */
    if (inner_stride(&reindexed.task.operands[CLATCH_ROWS_INDICES], 0) != 0 ||
        inner_stride(&reindexed.task.operands[CLATCH_OPERAND_OUT], 0) == 0)
        return NO_OP;

    op_copy(&fused, rope);
    take_operand(&fused, CLATCH_OPERAND_OUT, &reindexed, CLATCH_OPERAND_OUT);
    take_operand(&fused, CLATCH_ROPE_INDICES, &reindexed, CLATCH_ROWS_INDICES);
    fused.task.operands[CLATCH_ROPE_INDICES].rank--;
    const clatch_operand *table = &scatter->task.operands[CLATCH_OPERAND_OUT];
    fused.task.params.rope.index_stride = inner_stride(table, 1);
    fused.task.params.rope.index_limit = inner_length(table, 1);
    return replace_ops(recording, (const int[]){consumer, producer}, 2, &fused);
}
