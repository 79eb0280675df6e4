/* Finds the program that was recorded for a ggml graph, or records it. */
#ifndef CLATCH_GGML_GRAPH_CACHE_H
#define CLATCH_GGML_GRAPH_CACHE_H

#include "host.h"

#include <clatch/stream.h>

/* A model with ops that stay on the CPU runs as a few graphs a layer, and all of them must fit. */
#define GRAPH_CACHE_CAPACITY 256

struct graph_cache {
    /* The most recently used comes first. */
    struct cached_graph *entries[GRAPH_CACHE_CAPACITY];
    size_t count;
};

/* Enqueues the graph. Failures are logged. */
clatch_status graph_cache_run(struct graph_cache *cache, clatch_stream *stream,
                              const struct ggml_cgraph *cgraph);

/* Drops the programs that would keep the buffer's memory alive. */
void graph_cache_forget_buffer(struct graph_cache *cache, ggml_backend_buffer_t buffer);

#endif
