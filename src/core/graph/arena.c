#include "core/graph/graph.h"

void arena_unsettle(clatch_graph *graph)
{
    for (size_t index = 0; index < graph->segment_count; index++)
        graph_drop_plan(graph, &graph->segments[index]);
    graph->is_settled = false;
}

void arena_leave(clatch_graph *graph)
{
    struct arena *arena = &graph->stream->arena;
    arena_unsettle(graph);
    clatch_graph **link = &arena->tenants;
    while (*link != graph)
        link = &(*link)->next_tenant;
    *link = graph->next_tenant;
    for (int chunk = 0; !arena->tenants && chunk < ARENA_MAX_CHUNKS; chunk++) {
        storage_release(arena->chunks[chunk]);
        arena->chunks[chunk] = NULL;
    }
}

/* The old chunk goes first, so that the device never has to hold both. */
static clatch_status grow(clatch_stream *stream, int chunk, int64_t bytes)
{
    struct arena *arena = &stream->arena;
    for (clatch_graph *tenant = arena->tenants; tenant; tenant = tenant->next_tenant)
        if (chunk < tenant->placement.chunk_count)
            arena_unsettle(tenant);
    storage_discard(arena->chunks[chunk]);
    arena->chunks[chunk] = NULL;
    return storage_create(stream->device, bytes, &arena->chunks[chunk]);
}

clatch_status arena_reserve(const clatch_graph *graph)
{
    struct storage **chunks = graph->stream->arena.chunks;
    for (int chunk = 0; chunk < graph->placement.chunk_count; chunk++) {
        if (!chunks[chunk] || chunks[chunk]->capacity < graph->placement.bytes[chunk])
            TRY(grow(graph->stream, chunk, graph->placement.bytes[chunk]));
        TRY(stream_claim(graph->stream, chunks[chunk]));
    }
    return CLATCH_OK;
}
