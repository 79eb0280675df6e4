/* A device's released memory, kept for reuse because drivers allocate slowly. */
#pragma once

#include "base/os/threads.h"
#include "core/memory/storage.h"

enum {
    POOL_CLASSES_PER_DOUBLING = 8,
    POOL_CLASS_COUNT = 64 * POOL_CLASSES_PER_DOUBLING,
};

struct pool {
    /* No other lock of the core is taken while this one is held. */
    struct mutex lock;
    struct storage *classes[POOL_CLASS_COUNT];
    uint64_t limit;
    atomic_uint_fast64_t bytes_in_use, bytes_pooled;
};

/* `pool` starts zeroed. */
void pool_init(struct pool *pool, uint64_t device_bytes);

/* Storage whose memory, kind, capacity and former users are set. */
clatch_status pool_take(clatch_device *device, clatch_memory_kind kind, int64_t bytes,
                        struct storage **storage);
void pool_give(struct pool *pool, struct storage *storage, bool worth_keeping);

void pool_set_limit(struct pool *pool, uint64_t bytes);
void pool_trim(struct pool *pool);
