/* Device memory of every kind: making, adopting, mapping and freeing it. */
#pragma once

#include "opencl/runtime/device.h"

struct clatch_memory {
    clatch_memory_info info;
    /* Borrowed SVM or USM is the host's to free. */
    bool is_borrowed, is_hidden_from_host;
    /* A sub-buffer of Clatch's own, which must be released through the buffer guard. */
    bool is_guarded;
    /* Its part of the device's `allocated_bytes`. */
    int64_t allocated_bytes;
    /* What the host was given, while the memory is mapped. */
    void *mapping;
    /* Once SVM or USM is released: the work that must end before it is freed. */
    clatch_memory *next_retired;
    cl_event *last_uses;
    cl_uint last_use_count;
};

/* In the device's default kind. */
clatch_status memory_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory);
clatch_status memory_create_in(clatch_backend_device *device, clatch_memory_kind kind, size_t bytes,
                               clatch_memory **memory);
clatch_status memory_adopt(clatch_backend_device *device, clatch_memory_kind kind, void *handle,
                           size_t bytes, clatch_memory **memory);

/* A range of a buffer, for one device of its context. */
clatch_status sub_buffer_create(clatch_backend_device *device, const void *root, size_t origin,
                                size_t bytes, int is_read_only, clatch_memory **memory);

/* Accepts NULL. The memory lasts until the work that uses it is done. */
void memory_release(clatch_backend_device *device, clatch_memory *memory);

/* Frees the released memory that is no longer in use, or with `waits` all of it. */
void memory_collect(clatch_backend_device *device, bool waits);

clatch_status memory_map(clatch_queue *queue, clatch_memory *memory, size_t offset, size_t bytes,
                         clatch_access access, void **data);
clatch_status memory_unmap(clatch_queue *queue, clatch_memory *memory);

/* Sets a kernel's argument to a buffer, or to an address. A NULL `handle` is a null pointer. */
clatch_status set_memory_argument(const clatch_backend_device *device, cl_kernel kernel,
                                  cl_uint index, clatch_memory_kind kind, const void *handle);
