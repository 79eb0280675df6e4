/* The calls that start and end a stream's recording, and make its temporaries. */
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
