/* The calls that start and end a stream's recording, and make its own tensors. */
#include "base/dtype.h"
#include "core/graph/graph.h"
#include "core/ops/call.h"

#include <stdlib.h>

static clatch_status begin(clatch_stream *stream)
{
    TRY(stream_enter(stream));
    stream->recording =
        stream->spare_recording ? stream->spare_recording : calloc(1, sizeof *stream->recording);
    stream->spare_recording = NULL;
    if (!stream->recording)
        return stream_leave(stream, FAIL_NO_HOST_MEMORY());
    recording_start(stream->recording);
    return stream_leave(stream, CLATCH_OK);
}

clatch_status clatch_graph_begin(clatch_stream *stream)
{
    return API_RESULT(begin(stream));
}

static clatch_status enter_recording(clatch_stream *stream)
{
    TRY(check_stream(stream));
    mutex_lock(&stream->lock);
    if (!stream->recording)
        return stream_leave(stream,
                            REFUSE("the stream is not recording; call clatch_graph_begin first"));
    return CLATCH_OK;
}

static clatch_status make_temporary(clatch_stream *stream, clatch_dtype dtype, int rank,
                                    const int64_t *shape, clatch_tensor **tensor)
{
    REQUIRE(tensor);
    clatch_operand view;
    TRY(tensor_describe(dtype, rank, shape, &view));
    TRY(enter_recording(stream));
    struct storage *storage;
    const clatch_status status = recording_add_temporary(
        stream->recording, stream->device, dtype_bytes(dtype, layout_count(&view)), &storage);
    return stream_leave(stream, status == CLATCH_OK ? tensor_wrap(storage, &view, tensor) : status);
}

clatch_status clatch_graph_temporary(clatch_stream *stream, clatch_dtype dtype, int rank,
                                     const int64_t *shape, clatch_tensor **tensor)
{
    return API_RESULT(make_temporary(stream, dtype, rank, shape, tensor));
}

/* The stream is locked. The upload is ordered before every launch, so nothing waits for it. */
static clatch_status keep_constant(clatch_stream *stream, struct storage *storage, const void *data,
                                   const clatch_operand *view, clatch_tensor **tensor)
{
    const size_t bytes = (size_t)storage->bytes;
    struct constant *constant = stream->recording->constants;
    while (constant &&
           (constant->storage->bytes != storage->bytes || memcmp(constant->data, data, bytes) != 0))
        constant = constant->older;
    if (constant)
        return tensor_wrap(constant->storage, view, tensor);
    stream->busy = true;
    if (bytes)
        TRY(device_result(stream->device, stream->device->backend->write(
                                              stream->queue, storage->memory, 0, data, bytes)));
    constant = malloc(sizeof *constant + bytes);
    if (!constant)
        return FAIL_NO_HOST_MEMORY();
    *constant = (struct constant){stream->recording->constants, storage};
    memcpy(constant->data, data, bytes);
    refcount_take(&storage->references);
    stream->recording->constants = constant;
    storage->is_read_only = true;
    return tensor_wrap(storage, view, tensor);
}

static clatch_status make_constant(clatch_stream *stream, clatch_dtype dtype, int rank,
                                   const int64_t *shape, const void *data, clatch_tensor **tensor)
{
    TRY(check_stream(stream));
    REQUIRE(tensor);
    clatch_operand view;
    TRY(tensor_describe(dtype, rank, shape, &view));
    if (!layout_is_empty(&view))
        REQUIRE(data);
    struct storage *storage;
    TRY(storage_create(stream->device, dtype_bytes(dtype, layout_count(&view)), &storage));
    clatch_status status = stream_claim(stream, storage);
    if (status == CLATCH_OK && (status = enter_recording(stream)) == CLATCH_OK)
        status =
            stream_leave(stream, keep_constant(stream, storage, data ? data : "", &view, tensor));
    storage_release(storage);
    return status;
}

clatch_status clatch_graph_constant(clatch_stream *stream, clatch_dtype dtype, int rank,
                                    const int64_t *shape, const void *data, clatch_tensor **tensor)
{
    return API_RESULT(make_constant(stream, dtype, rank, shape, data, tensor));
}

static void keep_as_spare(clatch_stream *stream, struct recording *recording)
{
    recording_clear(recording);
    mutex_lock(&stream->lock);
    struct recording *older = stream->spare_recording;
    stream->spare_recording = recording;
    mutex_unlock(&stream->lock);
    recording_free(older);
}

static clatch_status end(clatch_stream *stream, clatch_graph **graph)
{
    TRY(enter_recording(stream));
    struct recording *recording = stream->recording;
    stream->recording = NULL;
    mutex_unlock(&stream->lock);
    const clatch_status status = graph ? graph_build(stream, recording, graph) : CLATCH_OK;
    keep_as_spare(stream, recording);
    return status;
}

clatch_status clatch_graph_end(clatch_stream *stream, clatch_graph **graph)
{
    return API_RESULT(end(stream, graph));
}
