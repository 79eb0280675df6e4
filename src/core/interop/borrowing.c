/* Trading OpenCL objects with the host. The core passes handles on, and never calls a driver. */
#include "core/ops/call.h"
#include "core/stream/event.h"

#include <clatch/opencl.h>

#include <inttypes.h>

clatch_status clatch_opencl_adopt_context(const clatch_context_options *options,
                                          cl_context host_context, clatch_context **context)
{
    return API_RESULT(
        host_context ? context_create(
                           options, &(clatch_backend_config){.host_context = host_context}, context)
                     : REFUSE("host_context is NULL"));
}

static clatch_status get_handles(clatch_device *device, clatch_device_handles *handles)
{
    TRY(require_interop(device));
    device_note_use(device);
    return device_result(device, device->backend->interop->device_handles(device->handle, handles));
}

static clatch_status create_sub_devices(const clatch_context_options *options,
                                        clatch_device *device, size_t count,
                                        const uint32_t *compute_units, clatch_context **context)
{
    clatch_device_handles handles;
    TRY(get_handles(device, &handles));
    REQUIRE(compute_units);
    const clatch_device_info *info = device->info;
    if (info->max_sub_devices == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s (%s) cannot be partitioned", info->id,
                    info->name);
    if (count < 1 || count > info->max_sub_devices)
        return REFUSE("count is %zu, but %s makes 1 to %" PRIu32 " sub-devices", count, info->id,
                      info->max_sub_devices);
    uint64_t total = 0;
    for (size_t i = 0; i < count; total += compute_units[i++])
        if (compute_units[i] == 0)
            return REFUSE("sub-device %zu would have no compute unit", i);
    if (total > info->compute_units)
        return REFUSE("the sub-devices need %" PRIu64 " compute units, but %s has %" PRIu32, total,
                      info->id, info->compute_units);
    const clatch_backend_config parts = {
        .parent_device = handles.device, .part_count = count, .part_compute_units = compute_units};
    return context_create(options, &parts, context);
}

clatch_status clatch_context_create_sub_devices(const clatch_context_options *options,
                                                clatch_device *device, size_t count,
                                                const uint32_t *compute_units,
                                                clatch_context **context)
{
    return API_RESULT(create_sub_devices(options, device, count, compute_units, context));
}

static clatch_status adopt_queue(clatch_context *context, cl_command_queue queue,
                                 clatch_stream **stream)
{
    REQUIRE(context);
    REQUIRE(queue);
    REQUIRE(stream);
    for (clatch_device *device = context->devices; device->is_opencl; device++) {
        TRY(require_interop(device));
        clatch_queue *adopted;
        const clatch_status status =
            device->backend->interop->queue_adopt(device->handle, queue, &adopted);
        if (status == CLATCH_OK)
            return stream_open(device, adopted, stream);
        if (status != CLATCH_ERROR_NO_DEVICE)
            return device_result(device, status);
    }
    return REFUSE("queue is not of this context's OpenCL context and devices; "
                  "clatch_opencl_adopt_context makes a context for it");
}

clatch_status clatch_opencl_adopt_queue(clatch_context *context, cl_command_queue queue,
                                        clatch_stream **stream)
{
    return API_RESULT(adopt_queue(context, queue, stream));
}

static clatch_status wrap(clatch_device *device, clatch_memory_kind kind, void *handle,
                          size_t bytes, clatch_tensor **tensor)
{
    TRY(require_interop(device));
    TRY(device_check_memory_kind(device, kind));
    REQUIRE(tensor);
    struct storage *storage;
    TRY(storage_adopt(device, kind, handle, bytes, &storage));
    clatch_operand view;
    clatch_status status = tensor_describe(CLATCH_U8, 1, &storage->bytes, &view);
    if (status == CLATCH_OK)
        status = tensor_wrap(storage, &view, tensor);
    storage_release(storage);
    return status;
}

clatch_status clatch_opencl_wrap_buffer(clatch_device *device, cl_mem buffer,
                                        clatch_tensor **tensor)
{
    return API_RESULT(buffer ? wrap(device, CLATCH_MEMORY_BUFFER, buffer, 0, tensor)
                             : REFUSE("buffer is NULL"));
}

static clatch_status wrap_pointer(clatch_device *device, clatch_memory_kind kind, void *pointer,
                                  size_t bytes, clatch_tensor **tensor)
{
    REQUIRE(pointer);
    if (kind < CLATCH_MEMORY_COARSE_SVM || kind > CLATCH_MEMORY_USM)
        return REFUSE("kind is %d, which is neither SVM nor USM", (int)kind);
    if (bytes > TENSOR_MAX_ELEMENTS)
        return REFUSE("bytes is %zu, which is more than 2^56", bytes);
    return wrap(device, kind, pointer, bytes, tensor);
}

clatch_status clatch_opencl_wrap_pointer(clatch_device *device, clatch_memory_kind kind,
                                         void *pointer, size_t bytes, clatch_tensor **tensor)
{
    return API_RESULT(wrap_pointer(device, kind, pointer, bytes, tensor));
}

static clatch_status wait_for_events(clatch_stream *stream, size_t count, const cl_event *events)
{
    REQUIRE(stream);
    clatch_device *device = stream->device;
    TRY(require_interop(device));
    if (count > 0)
        REQUIRE(events);
    TRY(stream_enter(stream));
    stream->busy = true;
    return stream_leave(stream,
                        device_result(device, device->backend->interop->queue_wait_for_handles(
                                                  stream->queue, count, (void *const *)events)));
}

clatch_status clatch_opencl_wait_for_events(clatch_stream *stream, size_t count,
                                            const cl_event *events)
{
    return API_RESULT(wait_for_events(stream, count, events));
}

clatch_status clatch_opencl_get_device(clatch_device *device, const clatch_cl_api **api,
                                       cl_context *context, cl_device_id *id)
{
    clatch_device_handles handles;
    TRY(API_RESULT(get_handles(device, &handles)));
    if (api)
        *api = handles.api;
    if (context)
        *context = handles.context;
    if (id)
        *id = handles.device;
    return CLATCH_OK;
}

clatch_status clatch_opencl_get_queue(const clatch_stream *stream, cl_command_queue *queue)
{
    TRY(API_RESULT(stream ? require_interop(stream->device) : REFUSE("stream is NULL")));
    if (queue)
        *queue = stream->device->backend->interop->queue_handle(stream->queue);
    return CLATCH_OK;
}

clatch_status clatch_opencl_get_event(const clatch_event *event, cl_event *handle)
{
    TRY(API_RESULT(event ? require_interop(event->device) : REFUSE("event is NULL")));
    if (handle)
        *handle = event->device->backend->interop->fence_handle(event->fence);
    return CLATCH_OK;
}

static clatch_status get_memory(const clatch_tensor *tensor, cl_mem *buffer, void **pointer,
                                size_t *offset)
{
    REQUIRE(tensor);
    const struct storage *storage = tensor->storage;
    TRY(require_interop(storage->device));
    TRY(check_has_memory(tensor));
    /* The host's commands would not wait for the work of whoever had the memory before. */
    if (!storage->users)
        TRY(streams_finish(storage->device, storage->former_users));
    void *handle = storage->device->backend->interop->memory_info(storage->memory)->handle;
    const bool is_buffer = storage->kind == CLATCH_MEMORY_BUFFER;
    if (buffer)
        *buffer = is_buffer ? handle : NULL;
    if (pointer)
        *pointer = is_buffer ? NULL : handle;
    if (offset)
        *offset = (size_t)tensor->view.byte_offset;
    return CLATCH_OK;
}

clatch_status clatch_opencl_get_memory(const clatch_tensor *tensor, cl_mem *buffer, void **pointer,
                                       size_t *offset)
{
    return API_RESULT(get_memory(tensor, buffer, pointer, offset));
}
