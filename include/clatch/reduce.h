/* Reductions and running sums, on every unquantised type. ops.h has the rules that all ops share.
 *
 * Into an integer output, arithmetic has 64 bits and wraps. Into a float it is f32, or f64 if an
 * input or the output is. The output's class (bool, integer, float, complex) must not be below the
 * inputs'. The rounding error of a sum does not grow in proportion to its length. NaN spreads.
 *
 * Complex numbers have no min, max, argmin, argmax, logsumexp or top-k. Their var, nrm2 and asum
 * are floats, of the lengths, and their dot conjugates nothing. */
#ifndef CLATCH_REDUCE_H
#define CLATCH_REDUCE_H

#include <clatch/tensor.h>

/* What clatch_reduce computes. */
typedef enum clatch_reduction {
    /* The output is an integer or a float. */
    CLATCH_REDUCE_SUM = 0,
    /* The output is a float. */
    CLATCH_REDUCE_MEAN = 1,
    /* Refused over no elements. */
    CLATCH_REDUCE_MIN = 2,
    CLATCH_REDUCE_MAX = 3,
    /* The output is an integer or a float. */
    CLATCH_REDUCE_PROD = 4,
    /* The mean squared distance from the mean. The output is a float. */
    CLATCH_REDUCE_VAR = 5,
    /* The place of the first NaN, or else of the first extreme, counted in row-major order over the
     * reduced axes. The output is i64, or i32 if all places fit. Refused over no elements. */
    CLATCH_REDUCE_ARGMIN = 6,
    CLATCH_REDUCE_ARGMAX = 7,
    /* Whether elements are nonzero. The output is bool, whatever the input. */
    CLATCH_REDUCE_ALL = 8,
    CLATCH_REDUCE_ANY = 9,
    /* log(sum(exp(x))) and sqrt(sum(x * x)), with no overflow or underflow on the way, and
     * sum(abs(x)). The output is a float. */
    CLATCH_REDUCE_LOGSUMEXP = 10,
    CLATCH_REDUCE_NRM2 = 11,
    CLATCH_REDUCE_ASUM = 12,
} clatch_reduction;

/* Reduces over the given axes. `out` either lacks those axes or has them with length 1. Over no
 * elements, mean and var are NaN, logsumexp is -infinity, prod and all are 1, and the rest 0. */
CLATCH_API clatch_status clatch_reduce(clatch_stream *stream, clatch_reduction reduction,
                                       clatch_tensor *out, const clatch_tensor *x, int axis_count,
                                       const int *axes);

/* CLATCH_REDUCE_VAR with the divisor n - correction, or NaN if that is not positive. */
CLATCH_API clatch_status clatch_variance(clatch_stream *stream, clatch_tensor *out,
                                         const clatch_tensor *x, int axis_count, const int *axes,
                                         double correction);

/* out[...] = sum(x[..., K] * y[..., K]). The output is an integer or a float. */
CLATCH_API clatch_status clatch_dot(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, const clatch_tensor *y);

/* Each element becomes the sum along `axis` up to and including itself; in place. The output has
 * the shape of `x`, and is an integer or a float. */
CLATCH_API clatch_status clatch_cumulative_sum(clatch_stream *stream, clatch_tensor *out,
                                               const clatch_tensor *x, int axis);

/* The same with products. */
CLATCH_API clatch_status clatch_cumulative_product(clatch_stream *stream, clatch_tensor *out,
                                                   const clatch_tensor *x, int axis);

/* Which elements clatch_top_k takes. */
typedef struct clatch_top_k_options {
    size_t size;
    /* It must be shorter than 2^31. */
    int32_t axis;
    /* Nonzero takes the smallest. */
    int32_t smallest;
} clatch_top_k_options;

#define CLATCH_TOP_K_OPTIONS_INIT           \
    {                                       \
        sizeof(clatch_top_k_options), -1, 0 \
    }

/* The k largest elements along an axis, largest first, and their places along it as i32 or i64.
 * Of equal elements the earlier comes first, and NaN is larger than any number. `values` has the
 * type of `x`, which is not bool, and both outputs have its shape with k along the axis. */
CLATCH_API clatch_status clatch_top_k(clatch_stream *stream, clatch_tensor *values,
                                      clatch_tensor *places, const clatch_tensor *x, int64_t k,
                                      const clatch_top_k_options *options);

#endif
