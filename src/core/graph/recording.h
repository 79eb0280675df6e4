/* The ops of a graph, from clatch_graph_begin until they are fused and placed. */
#pragma once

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

/* A temporary that stands for whatever tensor is bound to it. */
struct parameter {
    /* With the offset of that tensor. */
    clatch_operand view;
    /* Its number among the temporaries, and its step in the script. */
    int temporary, step;
    bool is_written;
    const struct use *first_use;
    struct storage *bound;
    /* How many launches the graph had had when it last got another tensor. */
    uint64_t moved_at;
    /* It has moved within a few launches, so its tasks are planned apart from the others. */
    bool is_restless;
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
    clatch_device *device;
    /* NULL unless lengths vary. */
    struct script *script;
    /* An op that was fused into another stays in its place, with no operands. */
    struct op *ops;
    int op_count, op_capacity;
    struct temporary *temporaries;
    int temporary_count, temporary_capacity;
    struct parameter *parameters;
    int parameter_count, parameter_capacity;
    struct constant *constants;
    /* A reference for each use of real memory. */
    struct storage **held;
    int held_count, held_capacity;
};

static inline bool op_is_removed(const struct op *op)
{
    return op->task.operand_count == 0;
}

/* NULL if the operand is absent, is real memory or will be. */
static inline struct temporary *temporary_at(const struct recording *recording, const struct op *op,
                                             int place)
{
    const struct storage *storage = op->storages[place];
    return storage && storage_is_temporary(storage) && !storage->parameter
               ? &recording->temporaries[storage->temporary]
               : NULL;
}

/* Makes room for `needed` items, a few more than there are, in the array at `*array`. */
clatch_status array_reserve(void *array, size_t item_bytes, int needed, int *capacity);

/* Drops its references but keeps its arrays, which are slow to grow again. */
void recording_clear(struct recording *recording);
void recording_free(struct recording *recording);

/* The recording takes a reference to the storage. The first also gives the caller one. */
clatch_status recording_add_temporary(struct recording *recording, int64_t bytes,
                                      struct storage **storage);
clatch_status recording_put_temporary(struct recording *recording, struct temporary temporary);
/* Refuses one that is not all of its temporary. */
clatch_status recording_add_parameter(struct recording *recording, struct parameter parameter);
/* Comes before each op is added. */
clatch_status recording_make_room(struct recording *recording);
void recording_add_op(struct recording *recording, const struct op *op);

/* These keep the counts of reads and writes right. */
void recording_remove_op(struct recording *recording, int index);
void recording_put_op(struct recording *recording, int index, const struct op *op,
                      bool ends_in_cast);
