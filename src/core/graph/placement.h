/* Gives temporaries places in an arena, where those that are never live together share bytes. */
#ifndef CLATCH_CORE_GRAPH_PLACEMENT_H
#define CLATCH_CORE_GRAPH_PLACEMENT_H

#include "core/graph/arena.h"
#include "core/graph/recording.h"

/* A temporary lies in chunk `address / chunk_span`, at the remainder. */
struct placement {
    int64_t chunk_span;
    struct arena_size size;
};

/* Sets the address of every temporary that an op uses. */
clatch_status place_temporaries(struct recording *recording, uint64_t max_chunk_bytes,
                                struct placement *placement);

#endif
