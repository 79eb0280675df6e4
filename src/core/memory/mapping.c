/* Handing a tensor's memory to the host and back, and keeping track of who has it. */
#include "backend/footprint.h"
#include "core/ops/call.h"

#include <clatch/memory.h>

static clatch_status map_locked(clatch_stream *stream, const clatch_tensor *tensor,
                                clatch_access access, void **data)
{
    clatch_device *device = stream->device;
    struct storage *storage = tensor->storage;
    struct footprint footprint;
    footprint_of_view(&tensor->view, &footprint);
    if (layout_is_empty(&tensor->view)) {
        *data = NULL;
    } else if (storage->address) {
        *data = storage->address + tensor->view.byte_offset;
    } else {
        TRY(require_interop(device));
        void *first;
        TRY(CALL_BACKEND(device, interop->map, stream->queue, storage->memory,
                         (size_t)footprint.start, (size_t)(footprint.end - footprint.start), access,
                         &first));
        *data = (char *)first + (tensor->view.byte_offset - footprint.start);
    }
    return CLATCH_OK;
}

clatch_status clatch_tensor_map(clatch_stream *stream, const clatch_tensor *tensor,
                                clatch_access access, void **data)
{
    API_CALL;
    TRY(check_stream(stream));
    TRY(check_tensor(stream, tensor, "tensor", ANY_TYPE));
    TRY(check_has_memory(tensor));
    REQUIRE(data);
    struct storage *storage = tensor->storage;
    if (access < CLATCH_ACCESS_READ || access > CLATCH_ACCESS_READ_WRITE)
        return REFUSE("access is %d, which is no kind of access", (int)access);
    if (access & CLATCH_ACCESS_WRITE && storage->is_read_only)
        return REFUSE("tensor is read-only");
    TRY(stream_claim(stream, storage));
    TRY(stream_enter(stream));
    if (!storage_set_mapped(storage, true))
        return stream_leave(stream, REFUSE("tensor is mapped already"));
    const clatch_status status = map_locked(stream, tensor, access, data);
    if (status != CLATCH_OK)
        storage_set_mapped(storage, false);
    return stream_leave(stream, status);
}

clatch_status clatch_tensor_unmap(clatch_stream *stream, const clatch_tensor *tensor)
{
    API_CALL;
    TRY(check_stream(stream));
    TRY(check_device(stream, tensor, "tensor"));
    struct storage *storage = tensor->storage;
    clatch_device *device = stream->device;
    if (!storage->is_mapped)
        return REFUSE("tensor is not mapped");
    TRY(stream_claim(stream, storage));
    TRY(stream_enter(stream));
    clatch_status status = CLATCH_OK;
    if (device->backend->interop) {
        stream->busy = true;
        status = CALL_BACKEND(device, interop->unmap, stream->queue, storage->memory);
    }
    if (status == CLATCH_OK)
        storage_set_mapped(storage, false);
    return stream_leave(stream, status);
}
