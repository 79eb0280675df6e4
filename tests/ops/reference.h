/* The ops as <clatch/ops.h> defines them, in float64, on the models of test tensors. Each also
 * bounds the error of a right answer, from the types and from OpenCL's limits for its functions. */
#ifndef CLATCH_TESTS_REFERENCE_H
#define CLATCH_TESTS_REFERENCE_H

#include "support/cases.h"

struct bounded reference_op(clatch_op op, struct bounded a, struct bounded b);

/* `b` is NULL for an op of one input. */
void reference_elementwise(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
                           const struct test_tensor *b);
void reference_scale(struct test_tensor *out, const struct test_tensor *x, double scale,
                     double bias);
void reference_copy(struct test_tensor *out, const struct test_tensor *x);
void reference_gather(struct test_tensor *out, const struct test_tensor *table,
                      const struct test_tensor *indices);
void reference_scatter(struct test_tensor *table, const struct test_tensor *rows,
                       const struct test_tensor *indices);

/* Bit i of `axes` says whether axis i is reduced. */
void reference_reduce(clatch_reduction reduction, struct test_tensor *out,
                      const struct test_tensor *x, unsigned axes);
void reference_rms_norm(struct test_tensor *out, const struct test_tensor *x,
                        const struct test_tensor *weight, double epsilon);
void reference_softmax(struct test_tensor *out, const struct test_tensor *x,
                       const struct test_tensor *mask, double scale);
void reference_rope(struct test_tensor *out, const struct test_tensor *x,
                    const struct test_tensor *positions, const struct test_tensor *divisors,
                    const clatch_rope_options *options);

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

#endif
