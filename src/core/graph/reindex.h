/* A producer and its consumer may see one intermediate through different reshapes and
 * permutations. To be fused, one of them has to take over the other's indices. */
#ifndef CLATCH_CORE_GRAPH_REINDEX_H
#define CLATCH_CORE_GRAPH_REINDEX_H

#include "core/task/op.h"

/* `view` has the shape of `from`. Gives it the shape of `to`, such that each of its elements still
 * goes with the same element of the intermediate. False if strides cannot express that. */
bool reindex_view(const clatch_operand *from, const clatch_operand *to, clatch_operand *view);

/* Copies an op whose operands all have one shape, reindexed so that the operand at `place` becomes
 * `to`. False if that is impossible, as when the two are not the same elements. */
bool reindex_op(const struct op *op, int place, const clatch_operand *to, struct op *result);

#endif
