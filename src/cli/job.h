/* A job is a workload with its tensors on a device, to be run, timed and judged. */
#pragma once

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

struct timing {
    /* Of one call: the median, the best and the worst over the rounds. */
    double seconds, fastest_seconds, slowest_seconds;
    size_t rounds, calls_per_round, copies;
};

/* How many copies of the workload's tensors outgrow the device's caches. */
size_t copies_past_cache(const struct workload *workload, const clatch_device *device);

/* Warms up and measures, taking the jobs in turn so that none is found in a cache. The first has
 * always run afterwards. */
clatch_status time_jobs(const struct job *jobs, size_t count, struct timing *timing);

struct verdict {
    /* The largest |result - reference| / (|reference| + the reference's root mean square), or NaN
     * if it could not be taken. */
    double error;
    /* What went wrong, or NULL. */
    const char *failure;
};

/* Runs the workload on the reference, op by op, and compares. With `sample`, only the last rows
 * of a large product are compared, and the rest have to be finite. */
clatch_status judge_job(const struct job *job, clatch_stream *reference, uint32_t seed, bool sample,
                        struct verdict *verdict);
