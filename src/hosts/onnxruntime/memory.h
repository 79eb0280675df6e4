/* Device memory for the host's tensors. The host does arithmetic on pointers, and a buffer has
 * none, so each block gets a range of addresses that no real memory can have. */
#pragma once

#include "host.h"

/* From malloc, or NULL. `info` must outlive the allocator. While `*uses_host_memory`, which may be
 * NULL, it hands out the host's own memory, for tensors that the host reads in place. */
OrtAllocator *allocator_create(clatch_device *device, const OrtMemoryInfo *info,
                               const bool *uses_host_memory);

/* The device that holds an address, or NULL if it is the host's own memory. */
clatch_device *memory_device(const void *address);

/* The packed tensor that starts at a device's address. */
OrtStatus *memory_view(const struct host_tensor *tensor, clatch_tensor **view);

/* The host goes on with a tensor whose allocation failed. This says why this thread's last did. */
OrtStatus *memory_check_allocated(const struct host_tensor *tensor);
