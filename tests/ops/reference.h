/* The ops as the public headers define them, on test tensors. Each also bounds the error of a right
 * answer, from the types and from OpenCL's limits for its functions.
 *
 * Ops that work in f32 use the tensors' float64 models, and can be chained. Those that take every
 * type read their inputs exactly, and work in long double or in integers. */
#pragma once

#include "ops/functions.h"
#include "support/cases.h"

/* However long the sum of a reduction or a running sum is, it is off by no more. */
#define MOST_SUM_ROUNDINGS 512

/* How far the mean that a variance is taken about may be off, in roundings of the elements' size.
 */
#define MEAN_ROUNDINGS 16

/* A scalar's value and type are those of a tensor of rank 0. */
struct argument {
    const struct test_tensor *tensor;
    bool is_scalar;
};

clatch_dtype reference_result_type(clatch_op op, const struct argument *arguments);
void reference_map(clatch_op op, struct test_tensor *out, const struct argument *arguments);

/* alpha * x + y, or + bias if `y` is NULL. */
void reference_axpy(struct test_tensor *out, double alpha, const struct test_tensor *x,
                    const struct test_tensor *y, double bias);

/* For chains: add, subtract, multiply, SwiGLU and the activations. */
struct bounded reference_op(clatch_op op, struct bounded a, struct bounded b);

/* `b` is NULL for an op of one input. */
void reference_elementwise(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
                           const struct test_tensor *b);
void reference_scale(struct test_tensor *out, const struct test_tensor *x, double scale,
                     double bias);
void reference_copy(struct test_tensor *out, const struct test_tensor *x);
void reference_concat(struct test_tensor *out, struct test_tensor *const *parts, int count,
                      int axis);
void reference_gather(struct test_tensor *out, const struct test_tensor *table,
                      const struct test_tensor *indices);
void reference_scatter(struct test_tensor *table, const struct test_tensor *rows,
                       const struct test_tensor *indices);

/* Bit i of `axes` says whether axis i is reduced. */
void reference_reduce(clatch_reduction reduction, struct test_tensor *out,
                      const struct test_tensor *x, unsigned axes, double correction);
void reference_dot(struct test_tensor *out, const struct test_tensor *x,
                   const struct test_tensor *y);
void reference_cumulative_sum(struct test_tensor *out, const struct test_tensor *x, int axis);

/* a[..., M, K] b[..., K, N] on any types, as a dot product for each output. */
void reference_product_of_dots(struct test_tensor *c, const struct test_tensor *a,
                               const struct test_tensor *b, const clatch_gemm_options *options,
                               bool is_gemv);

void reference_layer_norm(struct test_tensor *out, const struct test_tensor *x,
                          const struct test_tensor *weight, const struct test_tensor *bias,
                          double epsilon);
void reference_rms_norm(struct test_tensor *out, const struct test_tensor *x,
                        const struct test_tensor *weight, double epsilon);
void reference_softmax(struct test_tensor *out, const struct test_tensor *x,
                       const struct test_tensor *mask, double scale);
void reference_rope(struct test_tensor *out, const struct test_tensor *x,
                    const struct test_tensor *positions, const struct test_tensor *divisors,
                    const struct test_tensor *components, const clatch_rope_options *options);

/* Turns scores into their softmax. */
void reference_weights(struct bounded *scores, int64_t count);

/* For big shapes, these work out a seeded sample and want the rest to be numbers. A GEMV is the
 * product whose `b` and `c` lack their last axis. */
void reference_product(struct test_tensor *c, const struct test_tensor *a,
                       const struct test_tensor *b, const struct test_tensor *bias,
                       const clatch_gemm_options *options, bool is_gemv);
void reference_attention(struct test_tensor *out, const struct test_tensor *q,
                         const struct test_tensor *k, const struct test_tensor *v,
                         const struct test_tensor *mask, const clatch_attention_options *options);
void reference_conv2d(struct test_tensor *out, const struct test_tensor *x,
                      const struct test_tensor *filters, const struct test_tensor *bias,
                      const clatch_conv2d_options *options);

void reference_pool2d(clatch_pooling pooling, struct test_tensor *out, const struct test_tensor *x,
                      const int32_t lengths[2], const clatch_window *window);
