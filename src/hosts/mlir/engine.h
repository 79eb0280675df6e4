/* An engine is one device in one OpenCL context. Streams on the same pair share it. */
#pragma once

#include "failure.h"

#include <clatch/opencl.h>

struct clatch_mlir_stream {
    /* NULL if the stream could not be opened. */
    struct engine *engine;
    clatch_stream *stream;
    cl_command_queue queue;
};

struct engine {
    struct engine *next;
    /* What the host lent. With neither, the engine is Clatch's own, and is never closed. */
    cl_device_id host_device;
    cl_context host_context;
    /* Streams and allocations. */
    size_t users;

    clatch_device *device;
    const clatch_device_info *info;
    const clatch_cl_api *api;
    cl_context context;
    cl_device_id id;
    /* Whether kernels may use any memory of the host's. */
    bool reaches_host_memory;
    /* It also keeps the device's context alive. */
    clatch_mlir_stream default_stream;
};

void engine_set_default(int32_t index);
void engine_retain(struct engine *engine);
void engine_release(struct engine *engine);

static inline bool engine_is_borrowed(const struct engine *engine)
{
    return engine->host_device || engine->host_context;
}

/* Never NULL, which would mean the default stream. Without handles, it is on the default device. */
clatch_mlir_stream *stream_open(cl_device_id host_device, cl_context host_context);

/* Waits, since a failure of its work would be lost with it. Leaves a default stream open. */
void stream_close(clatch_mlir_stream *stream);

/* Turns NULL into the default stream. Returns NULL, as a failure, for a stream that is not open. */
clatch_mlir_stream *stream_resolve(clatch_mlir_stream *stream);

/* Never NULL. */
clatch_mlir_stream *stream_default(void);
