/* Matrix products. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_PRODUCTS_H
#define CLATCH_PRODUCTS_H

#include <clatch/elementwise.h>

/* How far a product may round its inputs to gain speed. */
typedef enum clatch_precision {
    /* Every input keeps its value, up to f32 rounding. */
    CLATCH_PRECISION_EXACT = 0,
    /* Beside an f16 or bf16 input, the others may be rounded to that type's digits. Beside a
     * quantised one, both may be rounded to bf16, or the float input to 8-bit blocks. They keep
     * their range. This lets mixed types use tensor cores. Inputs that are all f32 are never
     * rounded. */
    CLATCH_PRECISION_NARROW = 1,
} clatch_precision;

/* The terms of the formula at clatch_gemm. */
typedef struct clatch_gemm_options {
    size_t size;
    double alpha;
    /* With 0, the output's old contents are not read. */
    double beta;
    /* Floats that broadcast to the output, or NULL. */
    const clatch_tensor *bias;
    /* An op of one input that gives a float, or CLATCH_OP_NONE. */
    clatch_op activation;
    clatch_precision precision;
    /* Nonzero swaps the last two axes of that input. */
    int32_t transpose_a;
    int32_t transpose_b;
} clatch_gemm_options;

#define CLATCH_GEMM_OPTIONS_INIT                                                                  \
    {                                                                                             \
        sizeof(clatch_gemm_options), 1.0, 0.0, NULL, CLATCH_OP_NONE, CLATCH_PRECISION_EXACT, 0, 0 \
    }

/* c[..., M, N] = activation(alpha * a[..., M, K] b[..., K, N] + beta * c + bias), on floats.
 * One input may be quantised if its blocks run along K: `a` as it is, or `b` transposed.
 * With f64 or integers it is a clatch_dot for each output, which is slow and takes no alpha,
 * beta, bias or activation. Nor do complex numbers, which cost four products of their parts. */
CLATCH_API clatch_status clatch_gemm(clatch_stream *stream, clatch_tensor *c,
                                     const clatch_tensor *a, const clatch_tensor *b,
                                     const clatch_gemm_options *options);

/* The same for y[..., M], a[..., M, K] and x[..., K]. `transpose_b` has no effect. */
CLATCH_API clatch_status clatch_gemv(clatch_stream *stream, clatch_tensor *y,
                                     const clatch_tensor *a, const clatch_tensor *x,
                                     const clatch_gemm_options *options);

/* Gives contiguous out[..., K] the weights (codes[..., K] - zero_points) * scales. Codes are u8,
 * and fit its type's 4 or 8 bits. The floats broadcast to [..., K / 32]. For q4_0 and q8_0, the
 * scales are rounded to f16, and `zero_points` is NULL, which stands for 8 or 128. q4_w and q8_w
 * take both as they are. */
CLATCH_API clatch_status clatch_pack_weights(clatch_stream *stream, clatch_tensor *out,
                                             const clatch_tensor *codes,
                                             const clatch_tensor *scales,
                                             const clatch_tensor *zero_points);

#endif
