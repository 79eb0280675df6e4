/* The memory for the temporaries of all graphs of a stream. They run one at a time, so it need only
 * be as large as the largest of them asks. */
#pragma once

#include "base/os/threads.h"
#include "core/memory/storage.h"

#include <clatch/graph.h>

enum {
    ARENA_MAX_CHUNKS = 32
};

struct arena {
    /* Guards the arena and its tenants. */
    struct mutex lock;
    /* Each is one allocation. When one moves, its tenants lose their plans. */
    struct storage *chunks[ARENA_MAX_CHUNKS];
    clatch_graph *tenants;
};

/* What a graph needs of it. A temporary lies in chunk `address / chunk_span`, at the remainder. */
struct placement {
    int64_t chunk_span;
    int chunk_count;
    int64_t bytes[ARENA_MAX_CHUNKS];
};

/* Sets the address of every temporary that an op uses. */
struct recording;
clatch_status place_temporaries(struct recording *recording, uint64_t max_chunk_bytes,
                                struct placement *placement);

/* For these, the arena of the graph's stream is locked and the stream is not. */
clatch_status arena_reserve(const clatch_graph *graph);
void arena_unsettle(clatch_graph *graph);
void arena_leave(clatch_graph *graph);
