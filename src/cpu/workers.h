/* The thread pool. Threads start with the first job that is worth sharing. */
#pragma once

#include <clatch/status.h>

#include <stddef.h>
#include <stdint.h>

struct workers {
    /* The calling thread counts as one. */
    int thread_count;
    _Atomic(struct crew *) crew;
};

/* Items run in any order on any thread, so what an item computes must follow from its number. */
struct job {
    int64_t item_count;
    /* About how many elements an item touches. With 0, the caller runs the items in order. */
    int64_t item_cost;
    /* Each thread gets this much memory of its own, on a multiple of 64 bytes. */
    size_t scratch_bytes;
    const void *context;
    /* Called before a thread's first item, or NULL. */
    void (*prepare)(const void *context, void *scratch);
    void (*run_item)(const void *context, int64_t item, void *scratch);
};

/* Returns when all items are done; on failure none has run. Any thread may call it, and one that
 * finds the pool busy does its job alone. */
clatch_status workers_run(struct workers *workers, const struct job *job);

void workers_stop(struct workers *workers);
