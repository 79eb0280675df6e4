/* A job is a workload with its tensors on a device. */
#ifndef CLATCH_CLI_JOB_H
#define CLATCH_CLI_JOB_H

#include "cli/workload.h"

#include <clatch/graph.h>

struct job {
    const struct workload *workload;
    clatch_stream *stream;
    /* Each tensor is a view into the image of the same index. */
    clatch_tensor *images[WORKLOAD_MAX_OPERANDS];
    clatch_tensor *tensors[WORKLOAD_MAX_OPERANDS];
    clatch_graph *graph;
};

/* Makes `count` jobs with the same contents in different memory. They must be released also
 * after a failure. */
clatch_status jobs_create(struct job *jobs, size_t count, const struct workload *workload,
                          clatch_stream *stream, uint32_t seed);
void jobs_release(struct job *jobs, size_t count);

/* Enqueues the call. */
clatch_status job_run(const struct job *job);

/* From now on the job computes only the last rows of a workload that has separable rows. */
clatch_status job_keep_last_rows(struct job *job, int64_t rows);

/* Waits for the output and gives its elements, which the caller frees. `*contained` tells whether
 * the memory round them is untouched. */
clatch_status job_read_output(const struct job *job, void **elements, bool *contained);

#endif
