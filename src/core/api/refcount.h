/* Reference counts that threads can share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

static inline void refcount_take(atomic_size_t *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True if that was the last reference. */
static inline bool refcount_drop(atomic_size_t *count)
{
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}
