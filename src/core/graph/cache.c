/* Recorded graphs by the caller's keys. A host has a few hundred at most, so this is a list. */
#include "core/api/edge.h"

#include <clatch/graph.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct entry *older;
    void *value;
    size_t key_bytes;
    max_align_t key[];
};

struct clatch_graph_cache {
    struct entry *newest;
    size_t capacity;
    void (*release)(void *value);
};

clatch_status clatch_graph_cache_create(size_t capacity, void (*release)(void *value),
                                        clatch_graph_cache **cache)
{
    API_CALL;
    REQUIRE(cache);
    if (!capacity)
        return REFUSE("capacity is 0");
    *cache = malloc(sizeof **cache);
    REQUIRE_MEMORY(*cache);
    **cache = (clatch_graph_cache){NULL, capacity, release};
    return CLATCH_OK;
}

static void drop(const clatch_graph_cache *cache, struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->older;
    if (cache->release)
        cache->release(entry->value);
    else
        clatch_graph_release(entry->value);
    free(entry);
}

static void *choose(clatch_graph_cache *cache, struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->older;
    entry->older = cache->newest;
    cache->newest = entry;
    return entry->value;
}

static bool has_key(const struct entry *entry, const void *key, size_t key_bytes)
{
    return entry->key_bytes == key_bytes && memcmp(entry->key, key, key_bytes) == 0;
}

void *clatch_graph_cache_find(clatch_graph_cache *cache, const void *key, size_t key_bytes)
{
    for (struct entry **link = cache && key ? &cache->newest : NULL; link && *link;
         link = &(*link)->older)
        if (has_key(*link, key, key_bytes))
            return choose(cache, link);
    return NULL;
}

void *clatch_graph_cache_visit(clatch_graph_cache *cache, clatch_graph_cache_visitor visitor,
                               void *user_data)
{
    for (struct entry **link = cache && visitor ? &cache->newest : NULL; link && *link;) {
        const clatch_cache_verdict verdict =
            visitor(user_data, (*link)->key, (*link)->key_bytes, (*link)->value);
        if (verdict == CLATCH_CACHE_CHOOSE)
            return choose(cache, link);
        if (verdict == CLATCH_CACHE_DROP)
            drop(cache, link);
        else
            link = &(*link)->older;
    }
    return NULL;
}

clatch_status clatch_graph_cache_add(clatch_graph_cache *cache, const void *key, size_t key_bytes,
                                     void *value)
{
    API_CALL;
    REQUIRE(cache);
    REQUIRE(key);
    REQUIRE(value);
    struct entry *entry = key_bytes < SIZE_MAX / 2 ? malloc(sizeof *entry + key_bytes) : NULL;
    REQUIRE_MEMORY(entry);
    *entry = (struct entry){cache->newest, value, key_bytes};
    memcpy(entry->key, key, key_bytes);
    cache->newest = entry;
    size_t count = 1;
    for (struct entry **link = &entry->older; *link;)
        if (has_key(*link, entry->key, key_bytes) || ++count > cache->capacity)
            drop(cache, link);
        else
            link = &(*link)->older;
    return CLATCH_OK;
}

void clatch_graph_cache_release(clatch_graph_cache *cache)
{
    while (cache && cache->newest)
        drop(cache, &cache->newest);
    free(cache);
}
