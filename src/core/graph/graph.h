/* Making a graph from a finished recording. */
#ifndef CLATCH_CORE_GRAPH_GRAPH_H
#define CLATCH_CORE_GRAPH_GRAPH_H

#include "core/graph/recording.h"

#include <clatch/graph.h>

/* Leaves the recording fit only to be cleared. The stream is not locked. */
clatch_status graph_build(clatch_stream *stream, struct recording *recording, clatch_graph **graph);

#endif
