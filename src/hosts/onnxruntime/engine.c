#include "engine.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static clatch_context *context;
/* One for each device. */
static clatch_stream **streams;

static OrtStatus *start(void)
{
    if (!context)
        ORT_TRY(host_status(clatch_context_create(NULL, &context)));
    const size_t count = clatch_context_device_count(context);
    if (!streams)
        streams = calloc(count, sizeof(clatch_stream *));
    if (!streams)
        return host_out_of_memory();
    for (size_t index = 0; index < count; index++)
        if (!streams[index])
            ORT_TRY(host_status(
                clatch_stream_create(clatch_context_device(context, index), &streams[index])));
    return NULL;
}

OrtStatus *engine_start(void)
{
    pthread_mutex_lock(&start_lock);
    OrtStatus *status = start();
    pthread_mutex_unlock(&start_lock);
    return status;
}

clatch_context *engine_context(void)
{
    return context;
}

clatch_device *engine_cpu(void)
{
    return clatch_context_device(context, clatch_context_device_count(context) - 1);
}

clatch_stream *engine_stream(const clatch_device *device)
{
    size_t index = 0;
    while (clatch_stream_device(streams[index]) != device)
        index++;
    return streams[index];
}
