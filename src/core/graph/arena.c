#include "core/graph/arena.h"

#include "core/stream/stream.h"

void arena_unsettle(clatch_stream *stream, struct arena_tenant *tenant, bool only_parameters)
{
    mutex_lock(&stream->lock);
    for (size_t index = 0; index < tenant->segment_count; index++) {
        struct segment *segment = &tenant->segments[index];
        if (only_parameters && !segment->has_parameters)
            continue;
        if (segment->plan)
            stream->device->backend->plan_release(segment->plan);
        segment->plan = NULL;
        segment->is_planned = false;
    }
    mutex_unlock(&stream->lock);
    tenant->is_settled = false;
}

void arena_join(clatch_stream *stream, struct arena_tenant *tenant)
{
    tenant->next = stream->arena.tenants;
    stream->arena.tenants = tenant;
}

void arena_leave(clatch_stream *stream, struct arena_tenant *tenant)
{
    struct arena *arena = &stream->arena;
    arena_unsettle(stream, tenant, false);
    struct arena_tenant **link = &arena->tenants;
    while (*link != tenant)
        link = &(*link)->next;
    *link = tenant->next;
    for (int chunk = 0; !arena->tenants && chunk < ARENA_MAX_CHUNKS; chunk++) {
        storage_release(arena->chunks[chunk]);
        arena->chunks[chunk] = NULL;
    }
}

/* The old chunk goes first, so that the device never has to hold both. */
static clatch_status grow(clatch_stream *stream, int chunk, int64_t bytes)
{
    struct arena *arena = &stream->arena;
    for (struct arena_tenant *tenant = arena->tenants; tenant; tenant = tenant->next)
        if (chunk < tenant->size.chunk_count)
            arena_unsettle(stream, tenant, false);
    storage_discard(arena->chunks[chunk]);
    arena->chunks[chunk] = NULL;
    return storage_create(stream->device, bytes, &arena->chunks[chunk]);
}

clatch_status arena_reserve(clatch_stream *stream, const struct arena_size *size)
{
    struct storage **chunks = stream->arena.chunks;
    for (int chunk = 0; chunk < size->chunk_count; chunk++) {
        if (!chunks[chunk] || chunks[chunk]->capacity < size->bytes[chunk])
            TRY(grow(stream, chunk, size->bytes[chunk]));
        TRY(stream_claim(stream, chunks[chunk]));
    }
    return CLATCH_OK;
}
