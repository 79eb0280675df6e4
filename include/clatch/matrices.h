/* Ops on whole matrices, other than products. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_MATRICES_H
#define CLATCH_MATRICES_H

#include <clatch/tensor.h>

/* Which part of `a` clatch_solve_triangular reads. */
typedef struct clatch_solve_options {
    size_t size;
    /* Nonzero reads the upper triangle rather than the lower. */
    int32_t upper;
    /* Nonzero takes the diagonal to be ones. */
    int32_t unit_diagonal;
} clatch_solve_options;

#define CLATCH_SOLVE_OPTIONS_INIT          \
    {                                      \
        sizeof(clatch_solve_options), 0, 0 \
    }

/* Solves a[..., N, N] out[..., N, K] = b[..., N, K] by substitution; in place of `b`. The inputs
 * are floats and the output is f32. A zero on the diagonal gives infinities or NaN. */
CLATCH_API clatch_status clatch_solve_triangular(clatch_stream *stream, clatch_tensor *out,
                                                 const clatch_tensor *a, const clatch_tensor *b,
                                                 const clatch_solve_options *options);

/* out[...] = the determinant of float x[..., N, N], by elimination with row exchanges. */
CLATCH_API clatch_status clatch_determinant(clatch_stream *stream, clatch_tensor *out,
                                            const clatch_tensor *x);

/* The most rows and columns that clatch_sinkhorn takes. */
#define CLATCH_MAX_SINKHORN_SIDE 8

/* Brings small float matrices x[..., R, C] towards rows and columns that sum to 1; in place. The
 * first step divides each column by its sum plus epsilon, the second each row, and so on. */
CLATCH_API clatch_status clatch_sinkhorn(clatch_stream *stream, clatch_tensor *out,
                                         const clatch_tensor *x, int32_t steps, double epsilon);

#endif
