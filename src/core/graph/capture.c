/* The calls that start and end a stream's recording, and make its own tensors. */
#include "base/dtype.h"
#include "core/graph/graph.h"
#include "core/ops/checks.h"

#include <stdlib.h>

clatch_status take_spare_recording(clatch_stream *stream, struct recording **recording)
{
    *recording = stream->spare_recording ? stream->spare_recording : calloc(1, sizeof **recording);
    stream->spare_recording = NULL;
    REQUIRE_MEMORY(*recording);
    static atomic_uint_fast64_t last_serial;
    (*recording)->serial = ++last_serial;
    (*recording)->device = stream->device;
    return CLATCH_OK;
}

clatch_status clatch_graph_begin(clatch_stream *stream)
{
    API_CALL;
    TRY(stream_enter(stream));
    return stream_leave(stream, take_spare_recording(stream, &stream->recording));
}

clatch_status enter_recording(clatch_stream *stream)
{
    TRY(check_stream(stream));
    mutex_lock(&stream->lock);
    if (!stream->recording)
        return stream_leave(stream,
                            REFUSE("the stream is not recording; call clatch_graph_begin first"));
    return CLATCH_OK;
}

clatch_status clatch_graph_temporary(clatch_stream *stream, clatch_dtype dtype, int rank,
                                     const int64_t *shape, clatch_tensor **tensor)
{
    API_CALL;
    TRY(enter_recording(stream));
    mutex_unlock(&stream->lock);
    return result_create_like(stream, dtype, rank, shape, NULL, tensor);
}

/* The stream is locked. */
static clatch_status add_parameter(struct recording *recording, const clatch_tensor *tensor)
{
    REQUIRE(tensor);
    struct storage *storage = tensor->storage;
    if (storage->recording != recording->serial || storage->parameter)
        return REFUSE("tensor is %s", storage->parameter ? "a parameter already"
                                                         : "no temporary of this recording");
    const int step = tensor->script == recording->serial ? tensor->step : NO_STEP;
    TRY(recording_add_parameter(
        recording,
        (struct parameter){.view = tensor->view, .temporary = storage->temporary, .step = step}));
    storage->parameter = recording->parameter_count;
    return CLATCH_OK;
}

clatch_status clatch_graph_parameter(clatch_stream *stream, const clatch_tensor *tensor)
{
    API_CALL;
    TRY(enter_recording(stream));
    return stream_leave(stream, add_parameter(stream->recording, tensor));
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
        TRY(CALL_BACKEND(stream->device, write, stream->queue, storage->memory, 0, data, bytes));
    constant = malloc(sizeof *constant + bytes);
    REQUIRE_MEMORY(constant);
    *constant = (struct constant){stream->recording->constants, storage};
    memcpy(constant->data, data, bytes);
    refcount_take(&storage->references);
    stream->recording->constants = constant;
    storage->is_read_only = true;
    return tensor_wrap(storage, view, tensor);
}

clatch_status clatch_graph_constant(clatch_stream *stream, clatch_dtype dtype, int rank,
                                    const int64_t *shape, const void *data, clatch_tensor **tensor)
{
    API_CALL;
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

void keep_as_spare(clatch_stream *stream, struct recording *recording)
{
    recording_clear(recording);
    mutex_lock(&stream->lock);
    struct recording *older = stream->spare_recording;
    stream->spare_recording = recording;
    mutex_unlock(&stream->lock);
    recording_free(older);
}

static clatch_status finish(clatch_stream *stream, struct recording *recording,
                            clatch_graph **graph)
{
    if (recording->script)
        TRY(script_finish(recording->script, recording));
    log_line(&stream->device->context->settings.logger, CLATCH_LOG_DEBUG,
             "a recording of %d ops has ended", recording->op_count);
    return graph_build(stream, recording, recording->script, graph);
}

clatch_status clatch_graph_end(clatch_stream *stream, clatch_graph **graph)
{
    API_CALL;
    TRY(enter_recording(stream));
    struct recording *recording = stream->recording;
    stream->recording = NULL;
    mutex_unlock(&stream->lock);
    const clatch_status status = graph ? finish(stream, recording, graph) : CLATCH_OK;
    keep_as_spare(stream, recording);
    return status;
}
