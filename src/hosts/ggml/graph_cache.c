#include "graph_cache.h"

#include "engine.h"

#include <stdlib.h>

/* What older programs may hold in temporaries when a new one is recorded. That is room for many
 * single-token graphs, while one prompt's graph makes way for the next. */
#define KEPT_DEVICE_BYTES (UINT64_C(64) << 20)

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

void graph_cache_put_back(struct graph_cache *cache, struct cached_graph *entry)
{
    if (cache->count == GRAPH_CACHE_CAPACITY)
        destroy_entry(take_entry(cache, cache->count - 1));
    for (size_t index = cache->count++; index > 0; index--)
        cache->entries[index] = cache->entries[index - 1];
    cache->entries[0] = entry;
}

static void make_room(struct graph_cache *cache)
{
    uint64_t kept_bytes = 0;
    for (size_t index = 0; index < cache->count;) {
        const uint64_t bytes = cache->entries[index]->program.device_bytes;
        if (kept_bytes + bytes > KEPT_DEVICE_BYTES) {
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

static clatch_status take_or_record(struct engine *engine, const struct ggml_cgraph *cgraph,
                                    struct cached_graph **found)
{
    struct graph_cache *cache = &engine->graphs;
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
    const clatch_status status = program_record(&entry->program, engine, cgraph);
    if (status == CLATCH_OK)
        *found = entry;
    else
        destroy_entry(entry);
    return status;
}

clatch_status graph_cache_take(struct engine *engine, const struct ggml_cgraph *cgraph,
                               struct cached_graph **entry)
{
    *entry = take_by_uid(&engine->graphs, cgraph->uid);
    if (*entry)
        return CLATCH_OK;
    const clatch_status status = take_or_record(engine, cgraph, entry);
    if (*entry) {
        (*entry)->uid = cgraph->uid;
        /* Only a slice of a graph, which has no capacity, can have nodes on other backends. */
        (*entry)->may_lend = cgraph->size == 0;
    }
    return status;
}

void graph_cache_forget_buffer(struct graph_cache *cache, ggml_backend_buffer_t buffer)
{
    for (size_t index = cache->count; index-- > 0;)
        if (fingerprint_uses(&cache->entries[index]->fingerprint, buffer))
            destroy_entry(take_entry(cache, index));
}
