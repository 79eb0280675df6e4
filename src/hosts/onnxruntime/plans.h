/* A subgraph's recorded graphs: one for each recent set of input shapes. */
#ifndef CLATCH_ONNXRUNTIME_PLANS_H
#define CLATCH_ONNXRUNTIME_PLANS_H

#include "alarms.h"

struct plan {
    clatch_graph *graph;
    /* Where the graph reads each input, and then where it leaves each output. An input whose
     * elements are part of the key has none. */
    clatch_tensor **ends;
    struct alarms alarms;
    char *key;
    size_t key_bytes;
    struct plan *older;
};

struct plans {
    struct model model;
    struct value_list inputs, outputs;
    /* The memory under each end. All plans share it, so it follows only the largest shapes. */
    clatch_tensor **staging;
    struct plan *newest;
};

/* `plans` starts zeroed, and needs plans_free also after a failure. */
OrtStatus *plans_load(struct plans *plans, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device);
void plans_free(struct plans *plans);

/* The plan for these inputs, recorded if it is new. It lasts until the next call. With
 * `widens_all`, it holds no result in f16. */
OrtStatus *plans_find(struct plans *plans, clatch_stream *stream, const struct host_tensor *inputs,
                      bool widens_all, const struct plan **found);

#endif
