/* The memory for the temporaries of all graphs of a stream. They run one at a time, so it need only
 * be as large as the largest of them asks. */
#ifndef CLATCH_CORE_GRAPH_ARENA_H
#define CLATCH_CORE_GRAPH_ARENA_H

#include "base/os/threads.h"
#include "core/memory/storage.h"

#include <clatch/plugin.h>

enum {
    ARENA_MAX_CHUNKS = 32
};

/* A chunk is one allocation. */
struct arena_size {
    int chunk_count;
    int64_t bytes[ARENA_MAX_CHUNKS];
};

/* Tasks that follow each other, and are planned together. */
struct segment {
    const clatch_task *tasks;
    size_t count;
    bool has_parameters, is_planned;
    /* NULL if its tasks run one at a time. */
    clatch_plan *plan;
};

/* A graph, as the arena knows it. When a chunk moves, its tenants lose their plans. */
struct arena_tenant {
    struct arena_tenant *next;
    struct arena_size size;
    /* Whether its tasks point at the present chunks and parameters. */
    bool is_settled;
    struct segment *segments;
    size_t segment_count;
};

struct arena {
    /* Guards the arena and its tenants. */
    struct mutex lock;
    struct storage *chunks[ARENA_MAX_CHUNKS];
    struct arena_tenant *tenants;
};

/* For all of these, the stream's arena is locked and the stream is not. */
void arena_join(clatch_stream *stream, struct arena_tenant *tenant);
void arena_leave(clatch_stream *stream, struct arena_tenant *tenant);
void arena_unsettle(clatch_stream *stream, struct arena_tenant *tenant, bool only_parameters);
clatch_status arena_reserve(clatch_stream *stream, const struct arena_size *size);

#endif
