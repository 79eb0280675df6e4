/* Supplies the tensors that a node's translation needs, and remembers its first failure.
 *
 * The functions that return a tensor return NULL on failure. Ops refuse that, so translations
 * need no checks between their steps. The tensors last until the node ends. */
#pragma once

#include "layout.h"
#include "liveness.h"

#define RECORDER_MAX_NODE_TENSORS 48

struct recorder {
    clatch_stream *stream;
    /* NULL when ops run at once instead of being recorded. */
    const struct liveness *liveness;
    const struct ggml_tensor *node;
    /* For a translation that serves several kinds of node. */
    clatch_op op;
    clatch_status status;
    clatch_tensor *made, *node_tensors[RECORDER_MAX_NODE_TENSORS];
    int node_tensor_count;
};

/* Logs a first failure. Both return whether all is well so far. */
bool recorder_check(struct recorder *recorder, clatch_status status);
bool recorder_fail(struct recorder *recorder, clatch_status status, const char *cause);

clatch_tensor *recorder_view(struct recorder *recorder, struct layout layout);

/* The same for a layout of one of the recorder's own tensors. */
clatch_tensor *recorder_view_of(struct recorder *recorder, const clatch_tensor *base,
                                struct layout layout);

/* A tensor in its own layout. NULL gives NULL, for optional operands. */
clatch_tensor *recorder_whole(struct recorder *recorder, const struct ggml_tensor *tensor);
/* The same with only the last `rank` axes, where the others have the length 1. */
clatch_tensor *recorder_inner(struct recorder *recorder, const struct ggml_tensor *tensor,
                              int rank);

/* Contiguous room for a step's result, in the shape of `model`. */
clatch_tensor *recorder_scratch(struct recorder *recorder, clatch_dtype dtype,
                                const struct layout *model);

/* The same in whatever shape the op that writes it gives. */
clatch_tensor *recorder_result(struct recorder *recorder, clatch_dtype dtype);

/* A contiguous tensor in the shape of `model`. */
clatch_tensor *recorder_reshape(struct recorder *recorder, const clatch_tensor *tensor,
                                const struct layout *model);

/* A vector on the device. */
const clatch_tensor *recorder_constant(struct recorder *recorder, const float *values,
                                       int64_t count);

/* The same with f32 or i32 entries that follow from the node and their place. */
typedef double table_entry_fn(const struct ggml_tensor *node, int64_t place);
const clatch_tensor *recorder_table(struct recorder *recorder, clatch_dtype dtype, int64_t count,
                                    table_entry_fn *entry);

/* For a loop: releases the node's tensors but for the first `kept`. */
void recorder_release_from(struct recorder *recorder, int kept);

void recorder_end_node(struct recorder *recorder);
