/* An op is a task that still knows the storage under its operands, and whose axes are not yet
 * collapsed. Eager calls and graphs both start from it. */
#pragma once

#include "backend/kinds.h"
#include "base/dtype.h"
#include "core/memory/storage.h"
#include "core/tensor/layout.h"

#include <string.h>

struct op {
    /* NULL for each absent operand, also past the task's operand count. */
    struct storage *storages[CLATCH_TASK_MAX_OPERANDS];
    clatch_task task;
    /* Only in a recording: it ends with a cast to a 16-bit float, whose rounding must stay. */
    bool ends_in_cast;
};

/* Starts an op with no operands. The rest of it stays uninitialised, for speed. */
static inline void op_init(struct op *op, clatch_task_kind kind)
{
    for (int place = 0; place < CLATCH_TASK_MAX_OPERANDS; place++)
        op->storages[place] = NULL;
    op->task.kind = kind;
    op->task.operand_count = 0;
}

/* Makes an operand present, and returns it for the caller to fill in. */
static inline clatch_operand *op_add_operand(struct op *op, int place, struct storage *storage)
{
    while (op->task.operand_count <= place)
        op->task.operands[op->task.operand_count++].memory = NULL;
    op->storages[place] = storage;
    return &op->task.operands[place];
}

/* Both skip the operands that are not in use, which are most of the bytes. */
static inline void task_copy(clatch_task *to, const clatch_task *from)
{
    memcpy(to, from,
           offsetof(clatch_task, operands) + (size_t)from->operand_count * sizeof(clatch_operand));
}

static inline void op_copy(struct op *to, const struct op *from)
{
    memcpy(to->storages, from->storages, sizeof to->storages);
    task_copy(&to->task, &from->task);
}

/* Whether two present operands are the very same view. */
bool op_same_view(const struct op *a, int a_place, const struct op *b, int b_place);

/* Whether two present operands may share a byte. */
bool op_may_overlap(const struct op *a, int a_place, const struct op *b, int b_place);

/* Makes inputs that are the output's very elements, reached through other storage, its view. */
void op_unite_aliases(struct op *op);

/* Finds the places of an output and another operand that overlap in a way that tasks forbid. */
bool op_find_forbidden_overlap(const struct op *op, int *output, int *other);

/* Backends move quantised blocks as bytes, when the output and the first input both hold them. */
void op_move_blocks_as_bytes(struct op *op);

/* An op that only moves or adds complex numbers reaches a backend as one for each part. */
static inline bool op_goes_by_parts(const struct op *op)
{
    return dtype_is_complex(op->task.operands[CLATCH_OPERAND_OUT].dtype) &&
           op->task.kind != CLATCH_TASK_COMPLEX_MAP;
}

/* With no complex input, the imaginary part is a fill with zeros. */
void op_take_part(struct op *op, clatch_part part);

/* Brings a task to the fewest axes, so that backends meet few layouts and long loops. */
void task_normalise(clatch_task *task);
