#include "transfer.h"

#include "engine.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

static clatch_stream *stream_for(const clatch_tensor *tensor, clatch_stream *preferred)
{
    const clatch_device *device = clatch_tensor_device(tensor);
    return clatch_stream_device(preferred) == device ? preferred : engine_stream(device);
}

static OrtStatus *copy(clatch_stream *stream, clatch_tensor *to, const clatch_tensor *from)
{
    clatch_stream *writer = stream_for(to, stream), *reader = stream_for(from, stream);
    if (writer == reader)
        return host_status(clatch_copy(writer, to, from));
    const size_t bytes = clatch_tensor_byte_count(from);
    void *passing = malloc(bytes);
    ORT_REQUIRE_MEMORY(passing);
    clatch_status status = clatch_tensor_read(reader, from, passing, bytes);
    if (status == CLATCH_OK)
        status = clatch_tensor_write(writer, to, passing, bytes);
    free(passing);
    return host_status(status == CLATCH_OK ? clatch_stream_synchronize(writer) : status);
}

OrtStatus *transfer(clatch_stream *stream, clatch_tensor *own, enum direction direction,
                    const struct host_tensor *other)
{
    if (!other->bytes)
        return NULL;
    ORT_TRY(memory_check_allocated(other));
    if (!memory_device(other->data))
        return host_status(
            direction == FROM_HOST
                ? clatch_tensor_write(stream, own, other->data, other->bytes)
                : clatch_tensor_read(stream, own, (void *)other->data, other->bytes));
    clatch_tensor *view;
    ORT_TRY(memory_view(other, &view));
    OrtStatus *status = direction == FROM_HOST ? copy(stream, own, view) : copy(stream, view, own);
    clatch_tensor_release(view);
    return status;
}

OrtStatus *transfer_to_cpu(void *elements, const struct host_tensor *from)
{
    if (!from->bytes)
        return NULL;
    ORT_TRY(memory_check_allocated(from));
    if (!memory_device(from->data)) {
        memcpy(elements, from->data, from->bytes);
        return NULL;
    }
    clatch_tensor *view;
    ORT_TRY(memory_view(from, &view));
    const clatch_status status =
        clatch_tensor_read(engine_stream(clatch_tensor_device(view)), view, elements, from->bytes);
    clatch_tensor_release(view);
    return host_status(status);
}

static OrtStatus *copy_value(const OrtValue *source, const OrtValue *destination)
{
    struct host_tensor from, to;
    ORT_TRY(host_describe_bytes(source, &from));
    ORT_TRY(host_describe_bytes(destination, &to));
    if (from.bytes != to.bytes)
        return host_error(ORT_INVALID_ARGUMENT, "Clatch: a copy of %zu bytes goes into %zu bytes",
                          from.bytes, to.bytes);
    if (!from.bytes)
        return NULL;
    ORT_TRY(memory_check_allocated(&to));
    if (!memory_device(to.data))
        return transfer_to_cpu((void *)to.data, &from);
    clatch_tensor *view;
    ORT_TRY(memory_view(&to, &view));
    clatch_stream *stream = engine_stream(clatch_tensor_device(view));
    OrtStatus *status = transfer(stream, view, FROM_HOST, &from);
    clatch_tensor_release(view);
    return status ? status : host_status(clatch_stream_synchronize(stream));
}

static OrtStatus *copy_values(OrtDataTransferImpl *table, const OrtValue **sources,
                              OrtValue **destinations, OrtSyncStream **streams, size_t count)
{
    (void)table;
    (void)streams;
    for (size_t index = 0; index < count; index++)
        ORT_TRY(copy_value(sources[index], destinations[index]));
    return NULL;
}

static bool is_ours(const OrtMemoryDevice *device)
{
    return ort_ep->MemoryDevice_GetVendorId(device) == MEMORY_VENDOR;
}

static bool is_reachable(const OrtMemoryDevice *device)
{
    return is_ours(device) ||
           ort_ep->MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
}

static bool can_copy(const OrtDataTransferImpl *table, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to)
{
    (void)table;
    return (is_ours(from) || is_ours(to)) && is_reachable(from) && is_reachable(to);
}

static void keep_table(OrtDataTransferImpl *table)
{
    (void)table;
}

OrtDataTransferImpl transfer_table = {.ort_version_supported = HOST_API_VERSION,
                                      .Release = keep_table,
                                      .CanCopy = can_copy,
                                      .CopyTensors = copy_values};
