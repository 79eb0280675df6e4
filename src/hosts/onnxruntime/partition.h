/* Which nodes of a graph Clatch takes, and in which groups. */
#ifndef CLATCH_ONNXRUNTIME_PARTITION_H
#define CLATCH_ONNXRUNTIME_PARTITION_H

#include "host.h"

struct session {
    clatch_device *device;
    const OrtLogger *logger;
    OrtSessionOptions *options;
    /* Otherwise it uses the process's, whose tensors are always on the device. */
    bool has_own_allocator;
    /* The host's nodes get Clatch's tensors as they are, so those must lie in the host's memory.
     * Partitioning finds that out, before the first is allocated. */
    bool shares_tensors;
};

OrtStatus *partition_graph(struct session *session, const OrtGraph *graph,
                           OrtEpGraphSupportInfo *claims);

#endif
