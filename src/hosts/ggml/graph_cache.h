/* Finds the program that was recorded for a ggml graph, or records it. */
#ifndef CLATCH_GGML_GRAPH_CACHE_H
#define CLATCH_GGML_GRAPH_CACHE_H

#include "fingerprint.h"
#include "program.h"

/* A model with ops that stay on the CPU runs as a few graphs a layer, and all of them must fit. */
#define GRAPH_CACHE_CAPACITY 256

struct cached_graph {
    /* Of the last ggml graph that matched, or 0. The host gives each rebuilt graph a new one. */
    uint64_t uid;
    struct fingerprint fingerprint;
    struct program program;
    /* False once a launch under this uid has found nothing to lend. */
    bool may_lend;
};

struct graph_cache {
    /* The most recently used comes first. */
    struct cached_graph *entries[GRAPH_CACHE_CAPACITY];
    size_t count;
};

/* Takes the graph's entry out of the engine's cache, so that it lasts while the lock is let go.
 * The graph has at least one node. Failures are logged. */
clatch_status graph_cache_take(struct engine *engine, const struct ggml_cgraph *cgraph,
                               struct cached_graph **entry);
void graph_cache_put_back(struct graph_cache *cache, struct cached_graph *entry);

/* Drops the programs that would keep the buffer's memory alive. */
void graph_cache_forget_buffer(struct graph_cache *cache, ggml_backend_buffer_t buffer);

#endif
