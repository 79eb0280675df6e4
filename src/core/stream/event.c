/* Events: the public face of a backend's fences. */
#include "base/os/clocks.h"
#include "core/stream/stream.h"

#include <stdlib.h>

clatch_status clatch_stream_record_event(clatch_stream *stream, clatch_event **event)
{
    API_CALL;
    REQUIRE(event);
    TRY(stream_enter(stream));
    clatch_device *device = stream->device;
    clatch_fence *fence;
    TRY(stream_leave(stream, CALL_BACKEND(device, fence_create, stream->queue, &fence)));
    clatch_event *made = malloc(sizeof *made);
    if (!made) {
        device->backend->fence_release(fence);
        return FAIL_NO_HOST_MEMORY();
    }
    *made = (clatch_event){device, fence, clock_nanoseconds()};
    refcount_take(&device->context->references);
    *event = made;
    return CLATCH_OK;
}

static clatch_status synchronize(clatch_event *event)
{
    REQUIRE(event);
    TRY(device_check(event->device));
    return CALL_BACKEND(event->device, fence_wait, event->fence);
}

clatch_status clatch_event_synchronize(clatch_event *event)
{
    API_CALL;
    return synchronize(event);
}

static clatch_status enqueue_wait(clatch_stream *stream, clatch_event *event)
{
    clatch_device *device = stream->device;
    if (event->device == device || devices_share_context(event->device, device))
        return CALL_BACKEND(device, queue_wait, stream->queue, event->fence);
    if (event->device->backend != device->backend || !device->backend->interop)
        return synchronize(event);
    TRY(device_check(event->device));
    return CALL_BACKEND(device, interop->queue_wait_across, stream->queue, event->fence);
}

clatch_status clatch_stream_wait_event(clatch_stream *stream, clatch_event *event)
{
    API_CALL;
    REQUIRE(event);
    TRY(stream_enter(stream));
    return stream_leave(stream, enqueue_wait(stream, event));
}

clatch_status clatch_event_query(clatch_event *event, int *done)
{
    API_CALL;
    REQUIRE(event);
    REQUIRE(done);
    TRY(device_check(event->device));
    return CALL_BACKEND(event->device, fence_query, event->fence, done);
}

static clatch_status completion_time(clatch_event *event, int64_t *time)
{
    const clatch_backend_interop *interop = event->device->backend->interop;
    TRY(synchronize(event));
    *time = event->host_time;
    return interop ? device_result(event->device, interop->fence_time(event->fence, time))
                   : CLATCH_OK;
}

clatch_status clatch_event_elapsed(clatch_event *start, clatch_event *end, double *seconds)
{
    API_CALL;
    REQUIRE(start);
    REQUIRE(end);
    REQUIRE(seconds);
    if (start->device != end->device)
        return REFUSE("the events are of two devices, whose clocks differ");
    int64_t first, second;
    TRY(completion_time(start, &first));
    TRY(completion_time(end, &second));
    *seconds = (double)(second - first) * 1e-9;
    return CLATCH_OK;
}

void clatch_event_release(clatch_event *event)
{
    if (!event)
        return;
    if (!device_lost_to_fork(event->device))
        event->device->backend->fence_release(event->fence);
    clatch_context_release(event->device->context);
    free(event);
}
