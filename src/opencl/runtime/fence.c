#include "opencl/runtime/queue.h"

#include <stdlib.h>

clatch_status fence_create(clatch_queue *queue, clatch_fence **fence)
{
    clatch_fence *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    made->device = queue->device;
    clatch_status status = queue_mark(queue, &made->event);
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
    return event_wait(fence->device, fence->event);
}

clatch_status fence_query(clatch_fence *fence, int *done)
{
    return event_query(fence->device, fence->event, done);
}

clatch_status fence_time(const clatch_fence *fence, int64_t *time)
{
    const cl_int error = fence->device->api->clGetEventProfilingInfo(
        fence->event, CL_PROFILING_COMMAND_END, sizeof *time, time, NULL);
    if (error == CL_PROFILING_INFO_NOT_AVAILABLE)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "the event's stream is not timed; make it with clatch_stream_create_timed");
    return check_cl("clGetEventProfilingInfo", error);
}

void *fence_handle(const clatch_fence *fence)
{
    return fence->event;
}

clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence)
{
    return queue_wait_for_handles(queue, 1, (void *[]){fence->event});
}
