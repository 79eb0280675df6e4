/* Judges a job's output by the CPU device's. */
#ifndef CLATCH_CLI_VERDICT_H
#define CLATCH_CLI_VERDICT_H

#include "cli/job.h"
#include "cli/target.h"

struct verdict {
    /* The largest |result - reference| / (|reference| + the reference's root mean square), or NaN
     * if it could not be taken. */
    double error;
    /* What went wrong, or NULL. The holder frees it. */
    char *failure;
};

/* Opens the CPU device that judges `target`. */
clatch_status reference_open(struct target *reference, const struct target *target);

/* The verdict on a job that the library refused or lost. */
struct verdict verdict_of_last_error(void);

/* Runs the workload on the reference, op by op, and compares. With `sample`, only the last rows
 * of a large product are compared, and the rest have to be finite. */
struct verdict verdict_of_job(const struct job *job, const struct target *reference, uint32_t seed,
                              bool sample);

void verdict_write(struct json *json, const struct verdict *verdict,
                   const struct workload *workload);

#endif
