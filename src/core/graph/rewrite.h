/* What the fusion passes share: finding an operand's producer, and replacing ops safely. */
#pragma once

#include "core/graph/lifetime.h"

/* Copies an op whose operands all have one shape, reindexed so that the operand at `place` becomes
 * `to`. False if that is impossible, as when the two are not the same elements. */
bool reindex_op(const struct op *op, int place, const clatch_operand *to, struct op *result);

/* Whether the op is a copy from floats to floats. */
bool is_float_copy(const struct op *op);

/* The private producer of what a map reads at `place`, and perhaps at other places too. NO_OP also
 * if the map needs its inputs rounded. */
int find_map_producer(const struct recording *recording, int consumer, int place);

/* Whether the op is a map with nothing but floats and f32 arithmetic, as other kinds have. */
bool is_float_map(const struct op *op);

/* The op of such a map that is one step on its inputs, with no constant. Otherwise CLATCH_OP_NONE.
 */
clatch_op single_map_op(const struct op *op);

/* Whether the op is such a map that multiplies or divides its one input by a constant. If so, it
 * does the same to `*factor`, which must come out as a normal number. */
bool absorb_constant_factor(const struct op *op, float *factor);

/* Whether the op is a matmul with no epilogue. */
bool is_bare_product(const struct op *op);

/* Whether the op is an RMSNorm with a weight and no residual, which another op can take as a gain.
 */
bool is_weighted_rms_norm(const struct op *op);

/* Whether the view repeats along all its other axes. */
bool varies_only_along(const clatch_operand *view, int axis);

/* Whether a normalised matmul has one row of `a` in all. */
static inline bool has_one_row(const struct op *product)
{
    return product->task.batch_rank == 0 && product->task.operands[CLATCH_OPERAND_IN].shape[0] == 1;
}

/* The place of the other input of such a map of two inputs. */
static inline int other_input(int place)
{
    return place == CLATCH_OPERAND_IN ? CLATCH_OPERAND_IN + 1 : CLATCH_OPERAND_IN;
}

static inline void take_operand(struct op *op, int place, const struct op *from, int from_place)
{
    *op_add_operand(op, place, from->storages[from_place]) = from->task.operands[from_place];
}

/* Takes the operand of `from` if it lies like the one that `op` has in that place, but for its
 * start.
 */
bool take_twin(struct op *op, int place, const struct op *from, int from_place);

/* An op of some kind and the elementwise op that alone reads its output, on their way to be one. */
struct absorption {
    int members[2];
    /* The producer, already writing to the consumer's output. */
    struct op fused;
    /* The consumer, with the producer's indices. */
    struct op consumer;
};

/* False unless the operand at `place` comes from a private producer of that kind (or with 0, of
 * any kind) that can write the consumer's output well. */
bool begin_absorption(const struct recording *recording, int consumer, int place,
                      clatch_task_kind kind, struct absorption *absorption);

/* The same if the consumer is an add or an activation, which it returns. Or CLATCH_OP_NONE. */
clatch_op begin_epilogue(const struct recording *recording, int consumer, int place,
                         clatch_task_kind kind, struct absorption *absorption);

/* Whether the op at `first` would still find the same inputs in the place of a later op. */
bool inputs_last_until(const struct recording *recording, int first, int later);

/* Replaces the member ops by `fused`, in the place of one of them, and returns that place. Returns
 * NO_OP and changes nothing if that could change what any op reads or leaves in memory. */
int replace_ops(struct recording *recording, const int *members, int count, const struct op *fused);

static inline int end_absorption(struct recording *recording, const struct absorption *absorption)
{
    return replace_ops(recording, absorption->members, 2, &absorption->fused);
}
