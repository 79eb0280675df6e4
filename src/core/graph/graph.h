/* The inside of a graph, and making one from a finished recording. */
#pragma once

#include "core/graph/script.h"
#include "core/stream/stream.h"

/* An operand of a task. It lies in held storage, a parameter, or else that chunk of the arena. */
struct use {
    clatch_task *task;
    int place, chunk;
    struct storage *held;
    struct parameter *parameter;
    /* The next use of that parameter, or of any held storage. */
    const struct use *next;
    struct segment *segment;
};

/* Tasks that follow each other, and are planned together. */
struct segment {
    const clatch_task *tasks;
    size_t count;
    bool is_restless, is_planned;
    /* NULL if its tasks run one at a time. */
    clatch_plan *plan;
};

/* The arena's lock guards all of it that changes. */
struct clatch_graph {
    clatch_stream *stream;
    clatch_graph *next_tenant;
    struct placement placement;
    clatch_task *tasks;
    /* In the order of their tasks. */
    struct use *uses;
    const struct use *first_held_use;
    struct segment *segments;
    size_t task_count, use_count, segment_count;
    struct parameter *parameters;
    int parameter_count;
    /* Whether its tasks point at the present chunks and parameters. */
    bool is_settled;
    uint64_t launch_count;
    /* NULL without varying lengths. `values` are its terms', or NULL for the recorded ones. */
    struct script *script;
    int64_t *values;
};

/* Locks a stream that is recording, or refuses. */
clatch_status enter_recording(clatch_stream *stream);

/* Recordings are reused for their arrays. The stream is locked for the first only. */
clatch_status take_spare_recording(clatch_stream *stream, struct recording **recording);
void keep_as_spare(clatch_stream *stream, struct recording *recording);

/* Fuses the recording, and leaves it fit only to be cleared. The stream is not locked. */
clatch_status graph_build(clatch_stream *stream, struct recording *recording, struct script *script,
                          clatch_graph **graph);

/* The arena is locked, and the stream is not. */
void graph_drop_plan(clatch_graph *graph, struct segment *segment);

/* Drops the plans that know the parameter's memory. The arena is locked. */
void graph_forget_parameter(clatch_graph *graph, struct parameter *parameter);

/* One line for each task, at the debug level. */
void log_tasks(const struct logger *logger, const clatch_task *tasks, size_t count);
