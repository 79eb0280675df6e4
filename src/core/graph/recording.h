/* The ops of a graph, from clatch_graph_begin until they are fused and placed. */
#ifndef CLATCH_CORE_GRAPH_RECORDING_H
#define CLATCH_CORE_GRAPH_RECORDING_H

#include "core/task/op.h"

struct temporary {
    struct storage *storage;
    /* How many operands of the recording's ops read it and write it. */
    int reads, writes;
    /* What narrowing makes of it: 0 while undecided, CLATCH_F32 if it stays as it is. */
    clatch_dtype narrowed;
    bool may_pass_f16;
    int64_t bytes;
    /* No later op uses it. Placement makes this exact, and sets the rest. */
    int last_use;
    bool is_live;
    int64_t address;
};

/* Host data on the device, with a copy to compare later constants with. */
struct constant {
    struct constant *older;
    struct storage *storage;
    char data[];
};

struct recording {
    /* Unique in the process, so that a temporary cannot be taken for one of a later recording. */
    uint64_t serial;
    /* An op that was fused into another stays in its place, with no operands. */
    struct op *ops;
    int op_count, op_capacity;
    struct temporary *temporaries;
    int temporary_count, temporary_capacity;
    struct constant *constants;
    /* A reference for each use of real memory. */
    struct storage **held;
    int held_count, held_capacity;
};

static inline bool op_is_removed(const struct op *op)
{
    return op->task.operand_count == 0;
}

/* NULL if the operand is absent or is real memory. */
static inline struct temporary *temporary_at(const struct recording *recording, const struct op *op,
                                             int place)
{
    const struct storage *storage = op->storages[place];
    return storage && storage_is_temporary(storage) ? &recording->temporaries[storage->temporary]
                                                    : NULL;
}

/* Starts a recording that is zeroed or cleared. */
void recording_start(struct recording *recording);
/* Drops its references but keeps its arrays, which are slow to grow again. */
void recording_clear(struct recording *recording);
void recording_free(struct recording *recording);

/* The recording holds the one reference to the new storage. */
clatch_status recording_add_temporary(struct recording *recording, clatch_device *device,
                                      int64_t bytes, struct storage **storage);
clatch_status recording_add_op(struct recording *recording, const struct op *op);

/* These keep the counts of reads and writes right. */
void recording_remove_op(struct recording *recording, int index);
void recording_put_op(struct recording *recording, int index, const struct op *op,
                      bool ends_in_cast);

#endif
