/* A graph records ops once, fuses them, and replays them with little work on the host.
 *
 * Between clatch_graph_begin and clatch_graph_end, the stream's ops are checked and recorded
 * instead of run; transfers, events and waits on that stream are refused. A graph reads and writes
 * the memory of the tensors it recorded, and keeps that memory alive. */
#ifndef CLATCH_GRAPH_H
#define CLATCH_GRAPH_H

#include <clatch/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct clatch_graph clatch_graph;

/* Starts a recording on a stream that has none. */
CLATCH_API clatch_status clatch_graph_begin(clatch_stream *stream);

/* A contiguous tensor for an intermediate result of the graph that is being recorded. It has no
 * memory of its own, and only that graph's ops can use it and its views. The graph may reuse its
 * place or fuse it away. Arithmetic within f16 or bf16 may then skip its rounding, but a cast never
 * does. The same goes for a value in any other tensor that a later op of the graph overwrites. */
CLATCH_API clatch_status clatch_graph_temporary(clatch_stream *stream, clatch_dtype dtype, int rank,
                                                const int64_t *shape, clatch_tensor **tensor);

/* A read-only, contiguous tensor with a copy of `data`, for the graph that is being recorded.
 * Constants of one recording that have the same bytes share their memory. */
CLATCH_API clatch_status clatch_graph_constant(clatch_stream *stream, clatch_dtype dtype, int rank,
                                               const int64_t *shape, const void *data,
                                               clatch_tensor **tensor);

/* Ends the recording, also when it fails. A NULL `graph` discards what was recorded. */
CLATCH_API clatch_status clatch_graph_end(clatch_stream *stream, clatch_graph **graph);

/* Enqueues the graph on the stream that recorded it. */
CLATCH_API clatch_status clatch_graph_launch(clatch_graph *graph);

/* How many ops are left after fusion. */
CLATCH_API size_t clatch_graph_op_count(const clatch_graph *graph);

/* Launches in flight still finish. */
CLATCH_API void clatch_graph_release(clatch_graph *graph);

/* Keeps values by keys of any bytes, and drops the least recently used beyond its capacity. A value
 * is a graph, or with `release` whatever the caller keeps its graphs in. One thread at a time may
 * use a cache, and not from its callbacks. */
typedef struct clatch_graph_cache clatch_graph_cache;

CLATCH_API clatch_status clatch_graph_cache_create(size_t capacity, void (*release)(void *value),
                                                   clatch_graph_cache **cache);

/* Copies the key, and on success owns the value, which replaces any other of that key. */
CLATCH_API clatch_status clatch_graph_cache_add(clatch_graph_cache *cache, const void *key,
                                                size_t key_bytes, void *value);

/* The key's value, which is now the most recently used, or NULL. */
CLATCH_API void *clatch_graph_cache_find(clatch_graph_cache *cache, const void *key,
                                         size_t key_bytes);

/* What a visitor says of a value. */
typedef enum clatch_cache_verdict {
    CLATCH_CACHE_KEEP = 0,
    CLATCH_CACHE_DROP = 1,
    /* Ends the visit, as if the value had been found. */
    CLATCH_CACHE_CHOOSE = 2,
} clatch_cache_verdict;

/* `key` is aligned for any type. */
typedef clatch_cache_verdict (*clatch_graph_cache_visitor)(void *user_data, const void *key,
                                                           size_t key_bytes, void *value);

/* Goes from the most to the least recently used. Returns the chosen value, or NULL. */
CLATCH_API void *clatch_graph_cache_visit(clatch_graph_cache *cache,
                                          clatch_graph_cache_visitor visitor, void *user_data);

/* Releases the values too. */
CLATCH_API void clatch_graph_cache_release(clatch_graph_cache *cache);

#ifdef __cplusplus
}
#endif

#endif
