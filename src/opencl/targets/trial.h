/* A task on seeded random data whose result the host knows, for self-tests and the tuner. */
#pragma once

#include "opencl/runtime/recipe.h"

/* Tolerances. Integer dots keep 23 bits of an input, and 16-bit inputs multiply exactly, so both
 * count as sums in f32. Outputs, scaled inputs and attention's probabilities may round to f16,
 * and decoded weights to bf16. */
#define F32_SUMS 1e-5
#define F16_ROUNDING 1e-3
#define BF16_ROUNDING 4e-3
/* Such a trial is quick to make at any size, and must not be checked. */
#define ONLY_TIMED 0

struct trial_shape {
    const struct trial_kind *kind;
    /* The types of the first input and of the others. */
    clatch_dtype input, weights;
    int64_t m, n, k;
    /* The error allowed, as a share of an output's magnitude. */
    double tolerance;
};

/* One output, and the sum of the sizes of its terms. */
struct expected {
    double value, magnitude;
};

/* `values` has the elements of each operand, and `index` counts the result's, as in memory. */
typedef struct expected trial_reference(const struct trial_shape *shape, float *const *values,
                                        int64_t index);

struct trial_kind {
    /* Its operands have no gaps, and no memory yet. Absent ones have no type. */
    clatch_task (*task)(const struct trial_shape *shape);
    trial_reference *reference;
    /* Unless it is 0, this input of 16-bit floats is not random, but follows from earlier ones. */
    int derived_place;
    trial_reference *derive;
};

/* a[m, n] + b[m, n]; a[m, k] b[n, k]^T; and the RMSNorm of x[m, n]. */
extern const struct trial_kind sum_trial, product_trial, norm_trial;
/* m rows that each choose 2 of TRIAL_CHOICES matrices [n, k]. */
extern const struct trial_kind experts_trial;
/* Indices are below this. */
#define TRIAL_CHOICES 4
/* Causal, with two heads of m queries that share n keys, all of size k. */
extern const struct trial_kind attention_trial;
/* n filters of 3 x 3 over a padded image of m x m pixels and k channels, which are last. */
extern const struct trial_kind convolution_trial;

/* The gradients of those two, by the queries and by the filters. */
extern const struct trial_kind attention_gradient_trial, filter_gradient_trial;

struct trial;

/* A model's weights come from memory, not from the cache. So a product of one or two rows takes
 * copies of its weights in turn, of up to `rotated_bytes` in all. */
clatch_status trial_create(clatch_backend_device *device, const struct trial_shape *shape,
                           int64_t rotated_bytes, struct trial **trial);
void trial_release(struct trial *trial);

/* Fails if the task cannot run this way, or with CLATCH_ERROR_UNSUPPORTED if its result is wrong.
 */
clatch_status trial_check(struct trial *trial, const struct forced *forced);

/* Those three in one. */
clatch_status trial_run(clatch_backend_device *device, const struct trial_shape *shape,
                        const struct forced *forced);

/* Orders the programs that the trial lacks. Any failure is left for the trial to find. */
void trial_order(struct workshop *workshop, const struct trial_shape *shape,
                 const struct forced *forced);

/* The median time of one run. */
clatch_status trial_time(struct trial *trial, const struct forced *forced, double *seconds);
