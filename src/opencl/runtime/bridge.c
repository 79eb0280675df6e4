/* Lets a queue wait for an event of another context, which OpenCL does not allow. The queue waits
 * for a user event instead, which a thread completes. Unlike a driver's callback, that thread also
 * ends when the event fails, and can be joined before the plugin is unloaded. */
#include "base/os/threads.h"
#include "opencl/runtime/queue.h"

#include <stdlib.h>

struct bridge {
    struct bridge *next;
    struct thread thread;
    /* Of the waiting queue. The event's device may be closed meanwhile, but not its driver. */
    clatch_backend_device *device;
    clatch_cl_api source_api;
    cl_event source, gate;
    atomic_bool is_open;
};

static void *open_in_time(void *argument)
{
    struct bridge *bridge = argument;
    const clatch_cl_api *api = &bridge->source_api;
    const cl_int error = api->clWaitForEvents(1, &bridge->source);
    cl_int state = CL_COMPLETE;
    api->clGetEventInfo(bridge->source, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                        NULL);
    /* Drivers differ in what a failed user event does to a queue. */
    if (state < 0 || error != CL_SUCCESS)
        device_lose(bridge->device, state < 0 ? state : error);
    bridge->device->api->clSetUserEventStatus(bridge->gate, CL_COMPLETE);
    bridge->is_open = true;
    return NULL;
}

static void release(struct bridge *bridge)
{
    bridge->source_api.clReleaseEvent(bridge->source);
    if (bridge->gate)
        bridge->device->api->clReleaseEvent(bridge->gate);
    free(bridge);
}

void bridges_collect(clatch_queue *queue, bool waits)
{
    for (struct bridge **link = &queue->bridges, *bridge; (bridge = *link);) {
        if (!waits && !bridge->is_open) {
            link = &bridge->next;
            continue;
        }
        *link = bridge->next;
        thread_join(bridge->thread);
        release(bridge);
    }
}

/* NULL if it cannot be had. */
static struct bridge *start_bridge(clatch_backend_device *device, const clatch_fence *fence)
{
    struct bridge *bridge = malloc(sizeof *bridge);
    if (!bridge || fence->device->api->clRetainEvent(fence->event) != CL_SUCCESS) {
        free(bridge);
        return NULL;
    }
    *bridge = (struct bridge){
        .device = device, .source_api = *fence->device->api, .source = fence->event};
    bridge->gate = device->api->clCreateUserEvent(device->context, NULL);
    if (bridge->gate && thread_start(&bridge->thread, open_in_time, bridge))
        return bridge;
    release(bridge);
    return NULL;
}

clatch_status queue_wait_across(clatch_queue *queue, clatch_fence *fence)
{
    bridges_collect(queue, false);
    const bool is_worth_it = !queue->device->is_oclgrind && !fence->device->is_oclgrind &&
                             !has_ended(fence->device, fence->event);
    struct bridge *bridge = is_worth_it ? start_bridge(queue->device, fence) : NULL;
    if (!bridge)
        return fence_wait(fence);
    bridge->next = queue->bridges;
    queue->bridges = bridge;
    return queue_wait_for_handles(queue, 1, (void *[]){bridge->gate});
}
