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
};

/* Failures are logged. The program starts zeroed, and needs releasing even after a failure. */
clatch_status program_record(struct program *program, struct engine *engine,
                             const struct ggml_cgraph *cgraph);

/* `cgraph` must equal the one that was recorded. The engine's lock is let go during a detour. */
clatch_status program_launch(const struct program *program, struct engine *engine,
                             const struct ggml_cgraph *cgraph, const struct early_copies *copies);

void program_release(struct program *program);

static inline clatch_status program_lacks_host_memory(void)
{
    host_log(GGML_LOG_LEVEL_ERROR, "could not record a graph: out of host memory");
    return CLATCH_ERROR_OUT_OF_MEMORY;
}

#endif
