/* A group of claimed nodes, which the host runs as one. */
#ifndef CLATCH_ONNXRUNTIME_SUBGRAPH_H
#define CLATCH_ONNXRUNTIME_SUBGRAPH_H

#include "base/os/threads.h"
#include "host.h"

/* A session's stream. Concurrent runs take turns to record and enqueue, and wait together. */
struct lane {
    clatch_stream *stream;
    struct mutex lock;
};

OrtStatus *subgraph_create(struct lane *lane, const OrtGraph *graph, const OrtNode *fused_node,
                           OrtNodeComputeInfo **made);
void subgraph_release(OrtNodeComputeInfo *table);

#endif
