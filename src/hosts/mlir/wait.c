#include "wait.h"

#include "regions.h"

static void void_results_after_failure(void)
{
    if (clatch_mlir_error())
        regions_poison();
}

void wait_for_stream(clatch_mlir_stream *stream)
{
    stream = stream_resolve(stream);
    if (stream)
        succeeded(clatch_stream_synchronize(stream->stream));
    void_results_after_failure();
}

void wait_for_event(clatch_event *event)
{
    if (event)
        succeeded(clatch_event_synchronize(event));
    void_results_after_failure();
}

void wait_and_close(clatch_mlir_stream *stream)
{
    if (stream && stream->engine && !succeeded(clatch_stream_synchronize(stream->stream)))
        regions_poison();
    stream_close(stream);
}
