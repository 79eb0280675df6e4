/* A task on seeded random data whose result the host knows, for self-tests and the tuner. */
#ifndef CLATCH_OPENCL_TRIAL_H
#define CLATCH_OPENCL_TRIAL_H

#include "opencl/runtime/recipe.h"

/* out[m, n] = a[m, k] b[n, k]^T with weights of f32, f16, q4_0 or q4_K, or with k = 0, the f32 sum
 * a[m, n] + b[m, n]. */
struct trial_shape {
    clatch_dtype weights;
    int64_t m, n, k;
};

struct trial;

/* Timing takes `copies` of `b` in turn, so that they need not all stay in the cache. */
clatch_status trial_create(clatch_backend_device *device, struct trial_shape shape, int64_t copies,
                           struct trial **trial);
void trial_release(struct trial *trial);

/* Fails if the task cannot run this way, or if its result is wrong. */
clatch_status trial_check(struct trial *trial, const struct forced *forced);

/* The median time of one run. */
clatch_status trial_time(struct trial *trial, const struct forced *forced, double *seconds);

#endif
