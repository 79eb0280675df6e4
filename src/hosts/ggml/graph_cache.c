#include "graph_cache.h"

#include "fingerprint.h"
#include "program.h"

#include <stdlib.h>

/* What older programs may hold in temporaries when a new one is recorded. That is room for many
 * single-token graphs, while one prompt's graph makes way for the next. */
#define KEPT_DEVICE_BYTES (UINT64_C(64) << 20)

struct cached_graph {
    /* Of the last ggml graph that matched, or 0. The host gives each rebuilt graph a new one. */
    uint64_t uid;
    struct fingerprint fingerprint;
    struct program program;
};

static void destroy_entry(struct cached_graph *entry)
{
    fingerprint_release(&entry->fingerprint);
    program_release(&entry->program);
    free(entry);
}

static struct cached_graph *take_entry(struct graph_cache *cache, size_t index)
{
    struct cached_graph *entry = cache->entries[index];
    for (cache->count--; index < cache->count; index++)
        cache->entries[index] = cache->entries[index + 1];
    return entry;
}

static void put_first(struct graph_cache *cache, struct cached_graph *entry)
{
    for (size_t index = cache->count++; index > 0; index--)
        cache->entries[index] = cache->entries[index - 1];
    cache->entries[0] = entry;
}

static void make_room(struct graph_cache *cache)
{
    uint64_t kept_bytes = 0;
    for (size_t index = 0; index < cache->count;) {
        const uint64_t bytes = cache->entries[index]->program.device_bytes;
        if (index == GRAPH_CACHE_CAPACITY - 1 || kept_bytes + bytes > KEPT_DEVICE_BYTES) {
            destroy_entry(take_entry(cache, index));
        } else {
            kept_bytes += bytes;
            index++;
        }
    }
}

static struct cached_graph *take_by_uid(struct graph_cache *cache, uint64_t uid)
{
    for (size_t index = 0; uid != 0 && index < cache->count; index++)
        if (cache->entries[index]->uid == uid)
            return take_entry(cache, index);
    return NULL;
}

static clatch_status take_or_record(struct graph_cache *cache, clatch_stream *stream,
                                    const struct ggml_cgraph *cgraph, struct cached_graph **found)
{
    struct cached_graph *entry = calloc(1, sizeof *entry);
    if (!entry || !fingerprint_take(&entry->fingerprint, cgraph)) {
        free(entry);
        return program_lacks_host_memory();
    }
    for (size_t index = 0; index < cache->count; index++) {
        if (fingerprint_equals(&cache->entries[index]->fingerprint, &entry->fingerprint)) {
            destroy_entry(entry);
            *found = take_entry(cache, index);
            return CLATCH_OK;
        }
    }

    make_room(cache);
    const clatch_status status = program_record(&entry->program, stream, cgraph);
    if (status == CLATCH_OK)
        *found = entry;
    else
        destroy_entry(entry);
    return status;
}

clatch_status graph_cache_run(struct graph_cache *cache, clatch_stream *stream,
                              const struct ggml_cgraph *cgraph)
{
    if (cgraph->n_nodes == 0)
        return CLATCH_OK;
    struct cached_graph *entry = take_by_uid(cache, cgraph->uid);
    const clatch_status status = entry ? CLATCH_OK : take_or_record(cache, stream, cgraph, &entry);
    if (!entry)
        return status;
    entry->uid = cgraph->uid;
    put_first(cache, entry);
    return program_launch(&entry->program, stream, cgraph);
}

void graph_cache_forget_buffer(struct graph_cache *cache, ggml_backend_buffer_t buffer)
{
    for (size_t index = cache->count; index-- > 0;)
        if (fingerprint_uses(&cache->entries[index]->fingerprint, buffer))
            destroy_entry(take_entry(cache, index));
}
