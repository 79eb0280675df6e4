/* Trading OpenCL objects with the host. The core passes handles on, and never calls a driver. */
#include "core/ops/call.h"

#include <clatch/opencl.h>

#include <inttypes.h>

clatch_status clatch_opencl_adopt_context(const clatch_context_options *options,
                                          cl_context host_context, clatch_context **context)
{
    API_CALL;
    REQUIRE(host_context);
    return context_create(options, &(clatch_backend_config){.host_context = host_context}, context);
}

static clatch_status get_handles(clatch_device *device, clatch_device_handles *handles)
{
    TRY(require_interop(device));
    device_note_use(device);
    return CALL_BACKEND(device, interop->device_handles, device->handle, handles);
}

clatch_status clatch_context_create_sub_devices(const clatch_context_options *options,
                                                clatch_device *device, size_t count,
                                                const uint32_t *compute_units,
                                                clatch_context **context)
{
    API_CALL;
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

clatch_status clatch_opencl_adopt_queue(clatch_context *context, cl_command_queue queue,
                                        clatch_stream **stream)
{
    API_CALL;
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

static clatch_status wrap(clatch_device *device, clatch_memory_kind kind, void *handle,
                          size_t bytes, clatch_tensor **tensor)
{
    TRY(require_interop(device));
    TRY(device_check_memory_kind(device, kind));
    REQUIRE(tensor);
    struct storage *storage;
    TRY(storage_adopt(device, kind, handle, bytes, &storage));
    const clatch_operand all = {
        .dtype = CLATCH_U8, .rank = 1, .shape = {storage->bytes}, .strides = {1}};
    return tensor_adopt(storage, &all, tensor);
}

clatch_status clatch_opencl_wrap_buffer(clatch_device *device, cl_mem buffer,
                                        clatch_tensor **tensor)
{
    API_CALL;
    REQUIRE(buffer);
    return wrap(device, CLATCH_MEMORY_BUFFER, buffer, 0, tensor);
}

clatch_status clatch_opencl_wrap_pointer(clatch_device *device, clatch_memory_kind kind,
                                         void *pointer, size_t bytes, clatch_tensor **tensor)
{
    API_CALL;
    REQUIRE(pointer);
    if (kind < CLATCH_MEMORY_COARSE_SVM || kind > CLATCH_MEMORY_USM)
        return REFUSE("kind is %d, which is neither SVM nor USM", (int)kind);
    if (bytes > TENSOR_MAX_ELEMENTS)
        return REFUSE("bytes is %zu, which is more than 2^56", bytes);
    return wrap(device, kind, pointer, bytes, tensor);
}

clatch_status clatch_opencl_wait_for_events(clatch_stream *stream, size_t count,
                                            const cl_event *events)
{
    API_CALL;
    REQUIRE(stream);
    clatch_device *device = stream->device;
    TRY(require_interop(device));
    if (count > 0)
        REQUIRE(events);
    TRY(stream_enter(stream));
    stream->busy = true;
    return stream_leave(stream, CALL_BACKEND(device, interop->queue_wait_for_handles, stream->queue,
                                             count, (void *const *)events));
}

clatch_status clatch_opencl_get_device(clatch_device *device, const clatch_cl_api **api,
                                       cl_context *context, cl_device_id *id)
{
    API_CALL;
    clatch_device_handles handles;
    TRY(get_handles(device, &handles));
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
    API_CALL;
    REQUIRE(stream);
    TRY(require_interop(stream->device));
    if (queue)
        *queue = stream->device->backend->interop->queue_handle(stream->queue);
    return CLATCH_OK;
}

clatch_status clatch_opencl_get_event(const clatch_event *event, cl_event *handle)
{
    API_CALL;
    REQUIRE(event);
    TRY(require_interop(event->device));
    if (handle)
        *handle = event->device->backend->interop->fence_handle(event->fence);
    return CLATCH_OK;
}

clatch_status clatch_opencl_get_memory(const clatch_tensor *tensor, cl_mem *buffer, void **pointer,
                                       size_t *offset)
{
    API_CALL;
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
