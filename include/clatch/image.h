/* Convolution and pooling of float images [N, C, H, W]. That is the order of the axes, not of
 * memory: for channels last, pass a permuted view. ops.h has the rules that all ops share. */
#ifndef CLATCH_IMAGE_H
#define CLATCH_IMAGE_H

#include <clatch/ops.h>

/* How a window moves. Each pair is for H and then W, and every value is below 2^31, as are H and W
 * with their padding. Along an axis, a window of length k gives this many outputs, rounded down:
 *     (length + padding_before + padding_after - dilation * (k - 1) - 1) / stride + 1 */
typedef struct clatch_window {
    int32_t stride[2], dilation[2], padding_before[2], padding_after[2];
} clatch_window;

/* clang-format off */
#define CLATCH_WINDOW_INIT {{1, 1}, {1, 1}, {0, 0}, {0, 0}}
/* clang-format on */

/* The terms of the formula at clatch_conv2d. */
typedef struct clatch_conv2d_options {
    size_t size;
    /* Floats [F], or NULL. */
    const clatch_tensor *bias;
    clatch_window window;
    /* Divides both C and F. */
    int64_t groups;
    /* As for clatch_gemm. */
    clatch_op activation;
    clatch_precision precision;
} clatch_conv2d_options;

#define CLATCH_CONV2D_OPTIONS_INIT                                                  \
    {                                                                               \
        sizeof(clatch_conv2d_options), NULL, CLATCH_WINDOW_INIT, 1, CLATCH_OP_NONE, \
            CLATCH_PRECISION_EXACT                                                  \
    }

/* out[N, F, P, Q] = activation(x[N, C, H, W] * filters[F, C / groups, R, S] + bias). As in ML
 * frameworks, the filters are not flipped. The padding is zeros. */
CLATCH_API clatch_status clatch_conv2d(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, const clatch_tensor *filters,
                                       const clatch_conv2d_options *options);

/* What clatch_pool2d takes from each window. */
typedef enum clatch_pooling {
    /* NaN spreads, and a window of only padding gives -infinity. */
    CLATCH_POOL_MAX = 0,
    /* The mean of the elements inside the image; NaN if there are none. */
    CLATCH_POOL_MEAN = 1,
    /* The mean with the padding counted as zeros. */
    CLATCH_POOL_MEAN_WITH_PADDING = 2,
} clatch_pooling;

/* Where the windows of clatch_pool2d lie. */
typedef struct clatch_pool2d_options {
    size_t size;
    clatch_window window;
    /* Nonzero rounds the number of outputs up, but adds no window that starts past the image. What
     * such a window covers beyond the padding is never counted. */
    int32_t round_up;
} clatch_pool2d_options;

#define CLATCH_POOL2D_OPTIONS_INIT                           \
    {                                                        \
        sizeof(clatch_pool2d_options), CLATCH_WINDOW_INIT, 0 \
    }

/* out[N, C, P, Q] from windows of `height` x `width` in x[N, C, H, W]. */
CLATCH_API clatch_status clatch_pool2d(clatch_stream *stream, clatch_pooling pooling,
                                       clatch_tensor *out, const clatch_tensor *x, int32_t height,
                                       int32_t width, const clatch_pool2d_options *options);

#endif
