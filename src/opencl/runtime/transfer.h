/* Uploads and downloads. They pass through pinned memory, which a GPU reaches at the speed of its
 * bus, and which lets an upload return before the queue gets to it. */
#pragma once

#include "opencl/runtime/device.h"

enum {
    STAGING_LANES = 8
};

struct staging_slot {
    cl_mem buffer;
    unsigned char *bytes;
    /* The last upload from this slot, once the slot is full. */
    cl_event drained;
};

/* One thread's two slots: it fills one while the device drains the other. */
struct staging_lane {
    struct staging_slot slots[2];
    int current;
    size_t used;
};

clatch_status transfer_write(clatch_queue *queue, clatch_memory *memory, size_t offset,
                             const void *data, size_t bytes);
clatch_status transfer_read(clatch_queue *queue, clatch_memory *memory, size_t offset, void *data,
                            size_t bytes);

/* These leave out the staging, and so need `data` until the queue has got past them. */
clatch_status transfer_write_async(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                   const void *data, size_t bytes);
clatch_status transfer_read_async(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                  void *data, size_t bytes);

/* A buffer in the host's memory, which stays mapped at `*data`. */
clatch_status pinned_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory,
                            void **data);

/* The caller then finishes the queue. */
void staging_release(clatch_queue *queue);
