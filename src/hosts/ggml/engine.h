/* The one Clatch device that the adapter offers.
 *
 * All buffers and backends share one stream. Each therefore sees the others' work with no event
 * and no wait, and an upload never has to block. */
#ifndef CLATCH_GGML_ENGINE_H
#define CLATCH_GGML_ENGINE_H

#include "graph_cache.h"

#include <clatch/clatch.h>

#include <pthread.h>

struct engine {
    clatch_device *device;
    const clatch_device_info *info;
    /* Guards everything below. A stream that is recording can serve nobody else. */
    pthread_mutex_t lock;
    clatch_stream *stream;
    struct graph_cache graphs;
    size_t buffer_count;
    /* A graph was launched, and nothing has waited for it yet. */
    bool computing;
    /* Some buffer holds wrong data. Graphs are refused until all buffers are freed. */
    bool damaged;
};

/* Fails, and logs why, if there is no device to offer. An engine lasts as long as the process. */
bool engine_open(struct engine *engine);

/* For ggml's calls that cannot return a failure: logs it, and makes later graphs report it. */
void engine_check(struct engine *engine, const char *action, clatch_status status);

#endif
