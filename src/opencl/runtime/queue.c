#include "opencl/runtime/queue.h"

#include "opencl/runtime/launch.h"
#include "opencl/runtime/memory.h"

#include <stdlib.h>

struct clatch_fence {
    const clatch_backend_device *device;
    cl_event event;
};

clatch_status queue_create(clatch_backend_device *device, clatch_queue **queue)
{
    TRY(device_activate(device));
    clatch_queue *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    cl_int error;
    made->device = device;
    made->handle = device->api->clCreateCommandQueue(device->context, device->id, 0, &error);
    const clatch_status status = check_cl("clCreateCommandQueue", error);
    if (status == CLATCH_OK)
        *queue = made;
    else
        free(made);
    return status;
}

void queue_release(clatch_queue *queue)
{
    staging_release(queue);
    queue->device->api->clFinish(queue->handle);
    kernels_release(queue);
    memory_release(queue->device, queue->scratch);
    recipe_free(&queue->recipe);
    queue->device->api->clReleaseCommandQueue(queue->handle);
    free(queue);
}

clatch_status queue_finish(clatch_queue *queue)
{
    return CALL_CL(queue->device, clFinish, queue->handle);
}

clatch_status fence_create(clatch_queue *queue, clatch_fence **fence)
{
    clatch_fence *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    made->device = queue->device;
    clatch_status status =
        CALL_CL(queue->device, clEnqueueMarkerWithWaitList, queue->handle, 0, NULL, &made->event);
    /* Queries and other queues would wait for ever on work that was never submitted. */
    if (status == CLATCH_OK)
        status = CALL_CL(queue->device, clFlush, queue->handle);
    if (status == CLATCH_OK)
        *fence = made;
    else
        fence_release(made);
    return status;
}

void fence_release(clatch_fence *fence)
{
    if (fence->event)
        fence->device->api->clReleaseEvent(fence->event);
    free(fence);
}

clatch_status fence_wait(clatch_fence *fence)
{
    return CALL_CL(fence->device, clWaitForEvents, 1, &fence->event);
}

clatch_status fence_query(clatch_fence *fence, int *done)
{
    cl_int state;
    TRY(CALL_CL(fence->device, clGetEventInfo, fence->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                sizeof state, &state, NULL));
    *done = state == CL_COMPLETE;
    return state < 0 ? check_cl("the work before the event", state) : CLATCH_OK;
}

clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence)
{
    return CALL_CL(queue->device, clEnqueueBarrierWithWaitList, queue->handle, 1, &fence->event,
                   NULL);
}
