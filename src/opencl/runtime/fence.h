/* A fence is a marker's event. */
#ifndef CLATCH_OPENCL_FENCE_H
#define CLATCH_OPENCL_FENCE_H

#include "opencl/runtime/device.h"

clatch_status fence_create(clatch_queue *queue, clatch_fence **fence);
void fence_release(clatch_fence *fence);
clatch_status fence_wait(clatch_fence *fence);
clatch_status fence_query(clatch_fence *fence, int *done);
clatch_status fence_time(const clatch_fence *fence, int64_t *time);
void *fence_handle(const clatch_fence *fence);
clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence);

#endif
