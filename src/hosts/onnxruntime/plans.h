/* A subgraph's graphs: one for each recent set of input shapes. An axis that has had two lengths is
 * recorded as varying, so that the graph for its next length can be made by resizing. */
#pragma once

#include "alarms.h"

/* What the plans that come from one recording share. Its lengths may be symbols. */
struct origin {
    int holders;
    struct alarms alarms;
    struct host_tensor outputs[];
};

/* The graph has a parameter for each input, and then for each output. */
struct plan {
    clatch_graph *graph;
    struct origin *origin;
};

struct plans {
    struct model model;
    struct value_list inputs, outputs;
    /* For each input: its first shape, with -1 for each length that has changed since. */
    struct host_tensor *seen;
    clatch_graph_cache *cache;
};

/* `plans` starts zeroed, and needs plans_free also after a failure. */
OrtStatus *plans_load(struct plans *plans, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device);
void plans_free(struct plans *plans);

/* The plan for these inputs, made if it is new. It lasts until the next call. With `widens_all`, it
 * holds no result in f16. */
OrtStatus *plans_find(struct plans *plans, clatch_stream *stream, const struct host_tensor *inputs,
                      bool widens_all, const struct plan **found);

/* The others are constants, or count by their elements. */
static inline bool is_read_by_graph(const struct value *input)
{
    return !input->is_needed_on_host && !input->is_constant;
}
