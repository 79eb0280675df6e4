/* The inside of a graph, and making one from a finished recording. */
#ifndef CLATCH_CORE_GRAPH_GRAPH_H
#define CLATCH_CORE_GRAPH_GRAPH_H

#include "core/graph/recording.h"
#include "core/stream/stream.h"

#include <clatch/graph.h>

/* An operand of a task. It lies in held storage, or a parameter, or else that chunk of the arena.
 */
struct use {
    clatch_task *task;
    int place, chunk;
    const struct storage *held;
    struct parameter *parameter;
};

/* The arena's lock guards the tenant, the tasks and the parameters. */
struct clatch_graph {
    clatch_stream *stream;
    struct arena_tenant tenant;
    clatch_task *tasks;
    /* In the order of their tasks. */
    struct use *uses;
    size_t task_count, use_count;
    struct storage **held;
    struct parameter *parameters;
    int held_count, parameter_count;
    /* Whether the tasks that use parameters are in segments of their own. */
    bool is_split;
    /* NULL without varying lengths. `values` are its terms', or NULL for the recorded ones. */
    struct script *script;
    int64_t *values;
};

/* Locks a stream that is recording, or refuses. */
clatch_status enter_recording(clatch_stream *stream);

/* Recordings are reused for their arrays. The stream is locked for the first, but not the second.
 */
clatch_status take_spare_recording(clatch_stream *stream, struct recording **recording);
void keep_as_spare(clatch_stream *stream, struct recording *recording);

/* Leaves the recording, which is fused, fit only to be cleared. The stream is not locked. */
clatch_status graph_build(clatch_stream *stream, struct recording *recording, struct script *script,
                          clatch_graph **graph);

/* Drops the plans that know the parameters' memory. The arena is locked. */
void graph_forget_parameters(clatch_graph *graph);

#endif
