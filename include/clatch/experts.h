/* Mixtures of experts. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_EXPERTS_H
#define CLATCH_EXPERTS_H

#include <clatch/products.h>

/* The terms of the formula at clatch_experts. */
typedef struct clatch_experts_options {
    size_t size;
    /* Floats that broadcast to [E, N], or NULL. */
    const clatch_tensor *bias;
    /* Floats that broadcast to [R, U], or NULL. With them the output is [R, 1, N]: the sum of a
     * row's U results, each times its share. */
    const clatch_tensor *shares;
    clatch_precision precision;
} clatch_experts_options;

#define CLATCH_EXPERTS_OPTIONS_INIT                                        \
    {                                                                      \
        sizeof(clatch_experts_options), NULL, NULL, CLATCH_PRECISION_EXACT \
    }

/* out[r, u, :] = weights[e] x[r, u, :] + bias[e], where e = choices[r, u].
 * The floats x[R, U, K] may also be [R, 1, K]. weights[E, N, K] are floats or quantised. Choices
 * are i32 or i64. They are read on the device, so one outside 0 to E - 1 is no error: it gives
 * zeros. E and U are at least 1, and R * U, E, N and K below 2^30. */
CLATCH_API clatch_status clatch_experts(clatch_stream *stream, clatch_tensor *out,
                                        const clatch_tensor *x, const clatch_tensor *weights,
                                        const clatch_tensor *choices,
                                        const clatch_experts_options *options);

#endif
