/* Which nodes of a graph Clatch takes, and in which groups. */
#ifndef CLATCH_ONNXRUNTIME_PARTITION_H
#define CLATCH_ONNXRUNTIME_PARTITION_H

#include "host.h"

OrtStatus *partition_graph(const OrtGraph *graph, const clatch_device *device,
                           const OrtLogger *logger, OrtEpGraphSupportInfo *claims);

#endif
