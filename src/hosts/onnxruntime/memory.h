/* Device memory for the host's tensors. The host does arithmetic on pointers, and a buffer has
 * none, so each block gets a range of addresses that no real memory can have. */
#pragma once

#include "rooms.h"

/* From malloc, or NULL. `info` must outlive the allocator. While `*uses_host_memory`, which may be
 * NULL, it hands out the host's own memory, for tensors that the host reads in place. */
OrtAllocator *allocator_create(clatch_device *device, const OrtMemoryInfo *info,
                               const bool *uses_host_memory);

/* The device that holds an address, or NULL if it is the host's own memory. */
clatch_device *memory_device(const void *address);

/* The packed tensor that starts at a device's address. */
OrtStatus *memory_view(const struct host_tensor *tensor, clatch_tensor **view);

/* Has a KV cache that is a whole block give up its memory, and be the first keys of the room. It
 * moves out again when it is viewed. */
bool memory_move_into_room(const struct host_tensor *cache, struct room *room);

/* The room that a cache lies in, retained, if room_extend succeeds from its end. Otherwise NULL. */
struct room *memory_extend_room(const struct host_tensor *cache, const struct host_tensor *like,
                                int64_t length);

/* The keys of a cache that are known to hold no garbage. A view of its block forgets them. */
struct clean_span {
    int64_t start, end;
};

struct clean_span memory_clean_span(const void *address);
void memory_set_clean_span(const void *address, struct clean_span span);

/* The host goes on with a tensor whose allocation failed. This says why this thread's last did. */
OrtStatus *memory_check_allocated(const struct host_tensor *tensor);
