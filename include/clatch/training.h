/* The parts of a training step that would be slow or large if they were composed of other ops. A
 * gradient is that of the loss by the tensor whose shape it has. All but the indices are floats,
 * and ops.h has the rules that all ops share. */
#ifndef CLATCH_TRAINING_H
#define CLATCH_TRAINING_H

#include <clatch/image.h>

/* means[...] and variances[...] of x[..., A, B] over its last two axes, in one pass. The variances
 * have no correction, and with no elements both are NaN. */
CLATCH_API clatch_status clatch_moments(clatch_stream *stream, clatch_tensor *means,
                                        clatch_tensor *variances, const clatch_tensor *x);

/* The two sums that the gradients of a norm are made of, over the last two axes of x[..., A, B]:
 *     sums[...] of gradient * weight, products[...] of gradient * weight * (x - means) * factors
 * The other inputs broadcast to `x`, and `weight` may be NULL. */
CLATCH_API clatch_status clatch_norm_sums(clatch_stream *stream, clatch_tensor *sums,
                                          clatch_tensor *products, const clatch_tensor *x,
                                          const clatch_tensor *gradient, const clatch_tensor *means,
                                          const clatch_tensor *factors,
                                          const clatch_tensor *weight);

/* losses[...] = -log(softmax(x[..., D])[labels[...]]), or 0 for a label outside the row. D is not
 * 0. With scales[...], `of_x` gets the gradient of the sum of scales * losses; otherwise both are
 * NULL. */
CLATCH_API clatch_status clatch_cross_entropy(clatch_stream *stream, clatch_tensor *losses,
                                              clatch_tensor *of_x, const clatch_tensor *x,
                                              const clatch_tensor *labels,
                                              const clatch_tensor *scales);

/* The gradient by the filters of clatch_conv2d, whose shape `out` must have, from that by its
 * result. The options have no bias or activation. clatch_conv_transpose2d gives the one by `x`. */
CLATCH_API clatch_status clatch_filter_gradient(clatch_stream *stream, clatch_tensor *out,
                                                const clatch_tensor *x,
                                                const clatch_tensor *gradient,
                                                const clatch_conv2d_options *options);

/* clatch_pool2d for maxima, which also gives i32 or i64 places[N, C, P, Q]: row * W + column of the
 * first largest element or the last NaN, and -1 for a window of only padding. H * W is below 2^31.
 */
CLATCH_API clatch_status clatch_max_pool2d(clatch_stream *stream, clatch_tensor *out,
                                           clatch_tensor *places, const clatch_tensor *x,
                                           int32_t height, int32_t width,
                                           const clatch_pool2d_options *options);

/* The gradient by the image of a pooling, whose shape `out` must have, from that by its result.
 * Maxima take their `places`, and means take NULL. */
CLATCH_API clatch_status clatch_pool2d_gradient(clatch_stream *stream, clatch_pooling pooling,
                                                clatch_tensor *out, const clatch_tensor *gradient,
                                                const clatch_tensor *places, int32_t height,
                                                int32_t width,
                                                const clatch_pool2d_options *options);

/* The gradients by `q`, `k` and `v` from that by `out`, which clatch_attention made of them with
 * the same options. It works the weights out again, so that nobody has to store them. Nothing is
 * quantised, D is not 0, and the options have no cap, sinks, slopes or key rows. If all inputs have
 * one 16-bit type, the weights and their gradients may be rounded to it. */
CLATCH_API clatch_status clatch_attention_gradient(clatch_stream *stream, clatch_tensor *of_q,
                                                   clatch_tensor *of_k, clatch_tensor *of_v,
                                                   const clatch_tensor *q, const clatch_tensor *k,
                                                   const clatch_tensor *v, const clatch_tensor *out,
                                                   const clatch_tensor *gradient,
                                                   const clatch_attention_options *options);

/* The terms of the formula at clatch_adam. */
typedef struct clatch_adam_options {
    size_t size;
    double rate, betas[2], epsilon, weight_decay;
    /* Nonzero, as in AdamW: the weights shrink by rate * weight_decay of themselves. Otherwise
     * weight_decay * weights joins the gradient. */
    int32_t decouples;
    /* Nonzero negates the gradient. */
    int32_t maximises;
    /* NULL, or as in AMSGrad the largest squares so far, which then stand for them. */
    clatch_tensor *peaks;
    /* NULL, or a float without axes that multiplies the rate. */
    const clatch_tensor *rate_factor;
} clatch_adam_options;

#define CLATCH_ADAM_OPTIONS_INIT                                                    \
    {                                                                               \
        sizeof(clatch_adam_options), 0.001, {0.9, 0.999}, 1e-8, 0, 0, 0, NULL, NULL \
    }

/* Moves `means` and `squares` toward the gradient and its square, by 1 - betas[0] and 1 - betas[1].
 * With each divided by 1 - beta^step, weights -= rate * means / (sqrt(squares) + epsilon).
 * `step` is a float without axes, which counts from 1. With 0, nothing changes. */
CLATCH_API clatch_status clatch_adam(clatch_stream *stream, clatch_tensor *weights,
                                     clatch_tensor *means, clatch_tensor *squares,
                                     const clatch_tensor *gradient, const clatch_tensor *step,
                                     const clatch_adam_options *options);

#endif
