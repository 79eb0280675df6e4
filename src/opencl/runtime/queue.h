/* An in-order command queue, with its fences and what its work needs on the side. */
#ifndef CLATCH_OPENCL_QUEUE_H
#define CLATCH_OPENCL_QUEUE_H

#include "opencl/runtime/recipe.h"
#include "opencl/runtime/transfer.h"

struct clatch_queue {
    clatch_backend_device *device;
    cl_command_queue handle;
    struct staging staging;
    /* Kernel objects hold their arguments, so each queue has its own, by program number. */
    struct bound_kernel *kernels;
    size_t kernel_count;
    clatch_memory *scratch;
    int64_t scratch_bytes;
    /* Reused by every task that runs at once. */
    struct recipe recipe;
};

clatch_status queue_create(clatch_backend_device *device, clatch_queue **queue);
void queue_release(clatch_queue *queue);
clatch_status queue_finish(clatch_queue *queue);

clatch_status fence_create(clatch_queue *queue, clatch_fence **fence);
void fence_release(clatch_fence *fence);
clatch_status fence_wait(clatch_fence *fence);
clatch_status fence_query(clatch_fence *fence, int *done);
clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence);

#endif
