/* The execution provider of one session. */
#pragma once

#include "base/os/threads.h"
#include "host.h"

struct provider {
    OrtEp table;
    clatch_device *device;
    const OrtLogger *logger;
    OrtSessionOptions *options;
    /* Why it takes no nodes, or NULL. */
    const char *abstention;
    /* It takes even the groups that do not repay their copies. */
    bool takes_islands;
    /* Otherwise it uses the process's, whose tensors are always on the device. */
    bool has_own_allocator;
    /* The host's nodes get Clatch's tensors as they are, so those must lie in the host's memory.
     * Partitioning finds that out, before the first is allocated. */
    bool shares_tensors;
    /* Concurrent runs take turns to record and enqueue on the stream, and wait together. */
    struct mutex lock;
    clatch_stream *stream;
};

OrtStatus *provider_create(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made);
void provider_release(OrtEpFactory *factory, OrtEp *table);

/* Says which nodes of a graph the provider takes, and in which groups. */
OrtStatus *partition_graph(OrtEp *table, const OrtGraph *graph, OrtEpGraphSupportInfo *claims);

/* A subgraph is such a group, which the host runs as one. */
OrtStatus *subgraph_create(struct provider *provider, const OrtGraph *graph,
                           const OrtNode *fused_node, OrtNodeComputeInfo **made);
void subgraph_release(OrtNodeComputeInfo *table);
