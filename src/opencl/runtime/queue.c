#include "opencl/runtime/queue.h"

#include "opencl/runtime/custom.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/replay.h"

#include <stdlib.h>

/* Takes over one reference to `handle`. */
static clatch_status open_queue(clatch_backend_device *device, cl_command_queue handle,
                                cl_command_queue_properties properties, clatch_queue **queue)
{
    clatch_queue *made = calloc(1, sizeof *made);
    if (!made) {
        device->api->clReleaseCommandQueue(handle);
        return FAIL_NO_HOST_MEMORY();
    }
    made->device = device;
    made->handle = handle;
    made->has_properties = properties != 0;
    made->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    made->is_traced = device->config->trace && properties & CL_QUEUE_PROFILING_ENABLE;
    if (device->config->trace && !made->is_traced)
        device_log(device, CLATCH_LOG_WARNING,
                   "a queue without profiling is left out of the trace");
    LOCK_SCOPE(&device->queues_lock);
    made->next_of_device = device->queues;
    device->queues = made;
    *queue = made;
    return CLATCH_OK;
}

static clatch_status create(clatch_backend_device *device, bool is_timed, clatch_queue **queue)
{
    TRY(device_activate(device));
    const cl_command_queue_properties properties = is_timed ? CL_QUEUE_PROFILING_ENABLE : 0;
    cl_int error;
    cl_command_queue handle =
        device->api->clCreateCommandQueue(device->context, device->id, properties, &error);
    TRY(check_cl("clCreateCommandQueue", error));
    return open_queue(device, handle, properties, queue);
}

clatch_status queue_create(clatch_backend_device *device, clatch_queue **queue)
{
    return create(device, device->config->trace != NULL, queue);
}

clatch_status queue_create_timed(clatch_backend_device *device, clatch_queue **queue)
{
    return create(device, true, queue);
}

clatch_status queue_adopt(clatch_backend_device *device, void *handle, clatch_queue **queue)
{
    cl_context context = NULL;
    cl_device_id id = NULL;
    if (is_of_driver(device, handle)) {
        TRY(QUERY_CL(context, device, clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT));
        TRY(QUERY_CL(id, device, clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE));
    }
    /* PoCL lists a context's sub-devices as their parent. */
    while (id && id != device->id)
        TRY(QUERY_CL(id, device, clGetDeviceInfo, id, CL_DEVICE_PARENT_DEVICE));
    if (!id || context != device->context)
        return FAIL(CLATCH_ERROR_NO_DEVICE, "queue is of another OpenCL context or device");
    cl_command_queue_properties properties;
    TRY(QUERY_CL(properties, device, clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES));
    TRY(CALL_CL(device, clRetainCommandQueue, handle));
    return open_queue(device, handle, properties, queue);
}

void queue_release(clatch_queue *queue)
{
    clatch_backend_device *device = queue->device;
    staging_release(queue);
    queue_finish(queue);
    replays_collect(queue, true);
    bridges_collect(queue, true);
    turns_release(queue);
    mutex_lock(&device->queues_lock);
    clatch_queue **link = &device->queues;
    while (*link != queue)
        link = &(*link)->next_of_device;
    *link = queue->next_of_device;
    mutex_unlock(&device->queues_lock);
    timeline_release(queue);
    kernels_release(queue);
    memory_release(device, queue->scratch);
    memory_release(device, queue->counter);
    recipe_free(&queue->recipe);
    device->api->clReleaseCommandQueue(queue->handle);
    free(queue);
}

/* Takes over the reference to `event`, which may be NULL. */
static void set_last(clatch_queue *queue, cl_event event)
{
    if (queue->last)
        queue->device->api->clReleaseEvent(queue->last);
    queue->last = event;
}

void keep_event(clatch_queue *queue, const char *name, cl_event event)
{
    if (queue->is_traced)
        timeline_add(queue, name, event);
    if (queue->is_out_of_order)
        set_last(queue, event);
    else
        queue->device->api->clReleaseEvent(event);
}

clatch_status queue_flush(clatch_queue *queue)
{
    TRY(CALL_CL(queue->device, clFlush, queue->handle));
    queue->unflushed_work = 0;
    return CLATCH_OK;
}

clatch_status queue_await(clatch_queue *queue, cl_event event)
{
    const cl_int error = queue->device->api->clFlush(queue->handle);
    /* A sleeping wait would never see the end of work that was not submitted. */
    if (error != CL_SUCCESS)
        queue->device->api->clWaitForEvents(1, &event);
    TRY(event_wait(queue->device, event));
    return check_cl("clFlush", error);
}

/* clFinish does not report a command that failed, but a marker behind that command does. */
static clatch_status await_marker(clatch_queue *queue)
{
    cl_event marker;
    TRY(queue_mark(queue, &marker));
    const clatch_status status = queue_await(queue, marker);
    queue->device->api->clReleaseEvent(marker);
    return status;
}

clatch_status queue_finish(clatch_queue *queue)
{
    clatch_status status = CLATCH_OK;
    if (!queue->is_out_of_order)
        status = await_marker(queue);
    else if (queue->last)
        status = queue_await(queue, queue->last);
    if (status != CLATCH_OK && !queue->is_out_of_order)
        finish_blindly(queue->device, queue->handle);
    queue->unflushed_work = 0;
    lane_leave(queue);
    set_last(queue, NULL);
    timeline_report(queue);
    replays_collect(queue, false);
    if (queue->device->retired)
        memory_collect(queue->device, false);
    return status;
}

clatch_status queue_mark(clatch_queue *queue, cl_event *event)
{
    return CALL_CL(queue->device, clEnqueueMarkerWithWaitList, queue->handle, WAIT_LIST(queue),
                   event);
}

static clatch_status wait_for(clatch_queue *queue, cl_event event)
{
    if (!queue->is_out_of_order)
        return CALL_CL(queue->device, clEnqueueBarrierWithWaitList, queue->handle, 1, &event, NULL);
    /* A barrier would hold up the host's own commands too. */
    cl_event both;
    TRY(CALL_CL(queue->device, clEnqueueMarkerWithWaitList, queue->handle, queue->last ? 2 : 1,
                (cl_event[]){event, queue->last}, &both));
    set_last(queue, both);
    return CLATCH_OK;
}

clatch_status queue_wait_for_handles(clatch_queue *queue, size_t count, void *const *handles)
{
    for (size_t i = 0; i < count; i++) {
        cl_context context = NULL;
        if (handles[i] && is_of_driver(queue->device, handles[i]))
            TRY(QUERY_CL(context, queue->device, clGetEventInfo, handles[i], CL_EVENT_CONTEXT));
        if (context != queue->device->context)
            return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "event %zu is %s", i,
                        handles[i] ? "of another OpenCL context" : "NULL");
    }
    for (size_t i = 0; i < count; i++)
        TRY(wait_for(queue, handles[i]));
    return CLATCH_OK;
}
