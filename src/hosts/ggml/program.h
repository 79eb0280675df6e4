/* A ggml graph, recorded for replay. That is one Clatch graph, unless some nodes need the host's
 * help: those run anew each time, with a Clatch graph for each run of nodes between them. */
#ifndef CLATCH_GGML_PROGRAM_H
#define CLATCH_GGML_PROGRAM_H

#include "detour.h"

#include <clatch/graph.h>

struct engine;

struct program {
    struct stage *stages;
    size_t stage_count;
    /* What its temporaries and constants take. */
    uint64_t device_bytes;
    /* Of the last ggml graph that matched, or 0. The host gives each rebuilt graph a new one. */
    uint64_t uid;
    /* False once a launch under this uid has found nothing to lend. */
    bool may_lend;
    /* The engine's cache, and launches, which let go of the engine's lock. */
    int holders;
};

/* Holds the graph's program from the engine's cache, which it records first if it is new. The graph
 * has at least one node. Failures are logged. */
clatch_status program_find(struct engine *engine, const struct ggml_cgraph *cgraph,
                           struct program **program);

/* `cgraph` must equal the one that was recorded. The engine's lock is let go during a detour. */
clatch_status program_launch(const struct program *program, struct engine *engine,
                             const struct ggml_cgraph *cgraph, const struct early_copies *copies);

void program_release(void *held);

#endif
