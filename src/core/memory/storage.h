/* The memory under a tensor and its views. */
#pragma once

#include "core/api/refcount.h"

#include <clatch/task.h>

struct storage {
    atomic_size_t references;
    clatch_device *device;
    /* NULL for a graph's temporary. */
    clatch_memory *memory;
    /* Where the memory lies, if it is the host's own. Otherwise NULL. */
    char *address;
    clatch_memory_kind kind;
    /* As in clatch_memory_info. */
    const void *root;
    uint64_t origin;
    atomic_bool is_mapped;
    /* What was asked for, and what was allocated. */
    int64_t bytes, capacity;

    /* The marks of the streams that have used this storage, and of those that used its memory
     * before it went through the pool, and may not be done with it. */
    atomic_uint_fast64_t users;
    uint64_t former_users;
    struct storage *next_pooled;

    /* Wrapped memory belongs to someone else, so it may lie over that of any other storage. */
    bool is_wrapped, is_read_only;
    /* If set, it gets `lender` when the memory is no longer used. */
    void (*give_back)(void *lender);
    void *lender;

    /* For a temporary: the serial number of its recording, and its number in there. If it is a
     * parameter, also its number among those, from 1. */
    uint64_t recording;
    int temporary, parameter;
};

static inline bool storage_is_temporary(const struct storage *storage)
{
    return !storage->memory;
}

/* Whether a byte could belong to both. Either may be NULL. */
static inline bool storages_may_meet(const struct storage *a, const struct storage *b)
{
    return a && b &&
           (a == b ||
            ((a->is_wrapped || b->is_wrapped) && a->memory && b->memory && a->root == b->root));
}

clatch_status storage_check_size(const clatch_device *device, int64_t bytes);

/* All keep the device's context alive. */
clatch_status storage_create(clatch_device *device, int64_t bytes, struct storage **storage);
clatch_status storage_create_in(clatch_device *device, clatch_memory_kind kind, int64_t bytes,
                                struct storage **storage);
clatch_status storage_create_temporary(clatch_device *device, int64_t bytes,
                                       struct storage **storage);
clatch_status storage_wrap(clatch_device *cpu, void *data, int64_t bytes, bool is_read_only,
                           struct storage **storage);
clatch_status storage_adopt(clatch_device *device, clatch_memory_kind kind, void *handle,
                            size_t bytes, struct storage **storage);
/* For adopted memory, which it releases if it fails. */
clatch_status storage_take_over(clatch_device *device, clatch_memory *memory,
                                struct storage **storage);

/* False if it was in that state already. */
bool storage_set_mapped(struct storage *storage, bool is_mapped);

void storage_release(struct storage *storage);

/* Frees storage that has one reference and whose size is not worth keeping in the pool. */
void storage_discard(struct storage *storage);
