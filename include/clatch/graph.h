/* A graph records ops once, fuses them, and replays them with little work on the host.
 *
 * Between clatch_graph_begin and clatch_graph_end, the stream's ops are checked and recorded
 * instead of run; transfers, events and waits on that stream are refused. A graph reads and writes
 * the memory of the tensors it recorded, and keeps that memory alive. */
#ifndef CLATCH_GRAPH_H
#define CLATCH_GRAPH_H

#include <clatch/elementwise.h>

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

/* Makes a temporary the graph's next parameter: it stands for the tensor that clatch_graph_bind
 * will give it, also in the ops that were recorded earlier. `tensor` is contiguous and all of it.
 */
CLATCH_API clatch_status clatch_graph_parameter(clatch_stream *stream, const clatch_tensor *tensor);

/* Ends the recording, also when it fails. A NULL `graph` discards what was recorded. */
CLATCH_API clatch_status clatch_graph_end(clatch_stream *stream, clatch_graph **graph);

/* Gives each parameter a contiguous tensor of its type and shape, for the launches that follow. The
 * graph keeps that memory alive, and with NULL lets go of it. It refuses tensors that overlap each
 * other or those of the recording, unless both are only read, and then changes nothing. */
CLATCH_API clatch_status clatch_graph_bind(clatch_graph *graph, size_t count,
                                           clatch_tensor *const *tensors);

/* Enqueues the graph on the stream that recorded it. */
CLATCH_API clatch_status clatch_graph_launch(clatch_graph *graph);

/* How many ops are left after fusion. */
CLATCH_API size_t clatch_graph_op_count(const clatch_graph *graph);

/* Launches in flight still finish. */
CLATCH_API void clatch_graph_release(clatch_graph *graph);

/* Declares the graph's next varying length, and gives a symbol for it. The first comes before any
 * op.
 *
 * Until the recording ends, a symbol can stand for a number in the shape of a temporary, reshape or
 * broadcast, in a slice, and in the calls below. Views and results pass symbols on. A plain number
 * never varies, and a call that turns a symbol into one, such as clatch_tensor_shape, fixes it. So
 * does an axis of 0 or 1. Symbols are odd numbers from 0x5c1a << 48 up to 0x5c1b << 48. */
CLATCH_API clatch_status clatch_graph_length(clatch_stream *stream, int64_t value, int64_t *symbol);

/* The shape, with a symbol for each length that may vary. It fixes nothing. */
CLATCH_API void clatch_tensor_lengths(const clatch_tensor *tensor, int64_t *lengths);

/* Add, subtract, multiply, floor_divide by a positive number, minimum, maximum, equal or less, on
 * symbols or plain numbers. It refuses to overflow. To branch on a test, fix its result. */
CLATCH_API clatch_status clatch_length_compute(clatch_op op, int64_t a, int64_t b, int64_t *result);

/* Nonzero for a symbol of a recording that has not ended. */
CLATCH_API int clatch_length_is_symbol(int64_t length);

/* The present value, which is then the only one that the graph can be resized to. */
CLATCH_API int64_t clatch_length_fix(int64_t length);

/* An op that fills an i64 tensor with the value that a length has in each graph. */
CLATCH_API clatch_status clatch_length_fill(clatch_stream *stream, clatch_tensor *out,
                                            int64_t length);

/* A new graph that does what the recording would have with these values of its declared lengths.
 * Its parameters are not yet bound. It refuses lengths that change anything which was fixed, make
 * an axis 0 or 1, or do not suit an op or a view; those need a new recording. */
CLATCH_API clatch_status clatch_graph_resize(const clatch_graph *graph, size_t count,
                                             const int64_t *lengths, clatch_graph **resized);

/* The value in this graph of a symbol of its recording, or of a plain number. */
CLATCH_API int64_t clatch_graph_length_value(const clatch_graph *graph, int64_t length);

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

#endif
