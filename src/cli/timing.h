/* Times a call, taking copies of its tensors in turn so that none is found in a cache. */
#ifndef CLATCH_CLI_TIMING_H
#define CLATCH_CLI_TIMING_H

#include "cli/job.h"

struct timing {
    /* Of one call: the median, the best and the worst over the rounds. */
    double seconds, fastest_seconds, slowest_seconds;
    size_t rounds, calls_per_round, copies;
};

/* How many copies of the workload's tensors outgrow the device's caches. */
size_t copies_past_cache(const struct workload *workload, const clatch_device *device);

/* Warms up and measures. The first job has always run afterwards. */
clatch_status time_jobs(const struct job *jobs, size_t count, struct timing *timing);

#endif
