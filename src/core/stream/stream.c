#include "core/stream/stream.h"

#include "base/os/clocks.h"
#include "core/context/trace.h"
#include "core/graph/recording.h"

#include <stdlib.h>

static void add_to_device(clatch_stream *stream)
{
    clatch_device *device = stream->device;
    LOCK_SCOPE(&device->streams_lock);
    uint64_t taken = 0;
    for (const clatch_stream *other = device->streams; other; other = other->next_of_device)
        taken |= other->mark;
    const uint64_t lowest_free = ~taken & (taken + 1);
    stream->mark = lowest_free ? lowest_free : STREAM_SHARED_MARK;
    stream->next_of_device = device->streams;
    device->streams = stream;
}

static void remove_from_device(clatch_stream *stream)
{
    clatch_device *device = stream->device;
    LOCK_SCOPE(&device->streams_lock);
    clatch_stream **link = &device->streams;
    while (*link != stream)
        link = &(*link)->next_of_device;
    *link = stream->next_of_device;
}

clatch_status stream_open(clatch_device *device, clatch_queue *queue, clatch_stream **stream)
{
    clatch_stream *made = calloc(1, sizeof *made);
    if (!made) {
        device->backend->queue_release(queue);
        return FAIL_NO_HOST_MEMORY();
    }
    device_note_use(device);
    made->queue = queue;
    atomic_init(&made->references, 1);
    made->device = device;
    add_to_device(made);
    refcount_take(&device->context->references);
    *stream = made;
    return CLATCH_OK;
}

static clatch_status create(clatch_device *device, bool is_timed, clatch_stream **stream)
{
    TRY(device_check(device));
    REQUIRE(stream);
    const clatch_backend *backend = device->backend;
    clatch_queue *queue;
    TRY(device_result(device, is_timed && backend->interop
                                  ? backend->interop->queue_create_timed(device->handle, &queue)
                                  : backend->queue_create(device->handle, &queue)));
    return stream_open(device, queue, stream);
}

clatch_status clatch_stream_create(clatch_device *device, clatch_stream **stream)
{
    API_CALL;
    return create(device, false, stream);
}

clatch_status clatch_stream_create_timed(clatch_device *device, clatch_stream **stream)
{
    API_CALL;
    return create(device, true, stream);
}

static clatch_status finish(clatch_stream *stream)
{
    TRY(CALL_BACKEND(stream->device, queue_finish, stream->queue));
    stream->busy = false;
    return CLATCH_OK;
}

clatch_status streams_finish(clatch_device *device, uint64_t marks)
{
    LOCK_SCOPE(&device->streams_lock);
    for (clatch_stream *stream = device->streams; stream; stream = stream->next_of_device)
        if (stream->mark & marks) {
            mutex_lock(&stream->lock);
            TRY(stream_leave(stream, stream->busy ? finish(stream) : CLATCH_OK));
        }
    return CLATCH_OK;
}

void clatch_stream_release(clatch_stream *stream)
{
    if (!stream || device_lost_to_fork(stream->device) || !refcount_drop(&stream->references))
        return;
    clatch_device *device = stream->device;
    /* Once the stream is off the list, nobody can wait for its work on pooled memory. */
    mutex_lock(&stream->lock);
    if (stream_leave(stream, finish(stream)) != CLATCH_OK)
        log_line(&device->context->settings.logger, CLATCH_LOG_ERROR,
                 "the work of a released stream failed: %s", error_message());
    remove_from_device(stream);
    device->backend->queue_release(stream->queue);
    recording_free(stream->recording);
    recording_free(stream->spare_recording);
    free(stream);
    clatch_context_release(device->context);
}

clatch_device *clatch_stream_device(const clatch_stream *stream)
{
    return stream ? stream->device : NULL;
}

clatch_status stream_enter(clatch_stream *stream)
{
    REQUIRE(stream);
    TRY(device_check(stream->device));
    mutex_lock(&stream->lock);
    if (stream->recording)
        return stream_leave(stream, REFUSE("the stream is recording a graph"));
    return CLATCH_OK;
}

clatch_status clatch_stream_synchronize(clatch_stream *stream)
{
    API_CALL;
    TRY(stream_enter(stream));
    return stream_leave(stream, finish(stream));
}

clatch_status stream_run(clatch_stream *stream, const clatch_task *task)
{
    clatch_device *device = stream->device;
    stream->busy = true;
    /* The plugin reports its own commands, since only it knows when they ran. */
    struct trace *trace = device->is_opencl ? NULL : device->context->trace;
    const int64_t start = trace ? clock_nanoseconds() : 0;
    const clatch_status status = CALL_BACKEND(device, run, stream->queue, task);
    if (trace)
        trace_span(trace, device->info->id, stream->queue, task_kinds[task->kind].name, start,
                   clock_nanoseconds());
    return device->is_opencl && backend_declined(status) ? fall_back_to_cpu(stream, task, status)
                                                         : status;
}

static clatch_status order_after(clatch_stream *stream, clatch_stream *other)
{
    clatch_device *device = stream->device;
    clatch_fence *fence = NULL;
    mutex_lock(&other->lock);
    if (!other->busy)
        return stream_leave(other, CLATCH_OK);
    TRY(stream_leave(other, CALL_BACKEND(device, fence_create, other->queue, &fence)));
    mutex_lock(&stream->lock);
    /* Whoever reuses the memory next waits for this stream alone, so it must not look idle. */
    stream->busy = true;
    const clatch_status status = CALL_BACKEND(device, queue_wait, stream->queue, fence);
    device->backend->fence_release(fence);
    return stream_leave(stream, status);
}

clatch_status stream_claim_first_time(clatch_stream *stream, struct storage *storage)
{
    if (storage->former_users & (~stream->mark | STREAM_SHARED_MARK)) {
        LOCK_SCOPE(&stream->device->streams_lock);
        for (clatch_stream *other = stream->device->streams; other; other = other->next_of_device)
            if (other != stream && other->mark & storage->former_users)
                TRY(order_after(stream, other));
    }
    storage->users |= stream->mark;
    return CLATCH_OK;
}
