/* Convolution, pooling and resizing of float images [N, C, H, W]. That is the order of the axes,
 * not of memory: for channels last, pass a permuted view. ops.h has the rules that all ops share.
 */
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

/* The adjoint of clatch_conv2d: x[N, C, H, W] times filters[C, F / groups, R, S] gives windows,
 * which clatch_fold2d adds up to out[N, F, P, Q]. The bias and the activation follow. */
CLATCH_API clatch_status clatch_conv_transpose2d(clatch_stream *stream, clatch_tensor *out,
                                                 const clatch_tensor *x,
                                                 const clatch_tensor *filters,
                                                 const clatch_conv2d_options *options);

/* A clatch_window along one axis. */
typedef struct clatch_slide {
    int32_t stride, dilation, padding_before, padding_after;
} clatch_slide;

/* clang-format off */
#define CLATCH_SLIDE_INIT {1, 1, 0, 0}
/* clang-format on */

/* clatch_conv2d with a depth: out[N, F, O, P, Q] from x[N, C, D, H, W] and
 * filters[F, C / groups, T, R, S]. It needs room for about T copies of one x[n]. */
CLATCH_API clatch_status clatch_conv3d(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, const clatch_tensor *filters,
                                       const clatch_slide *depth,
                                       const clatch_conv2d_options *options);

/* Its adjoint, with filters[C, F / groups, T, R, S]. The padding may be negative. */
CLATCH_API clatch_status clatch_conv_transpose3d(clatch_stream *stream, clatch_tensor *out,
                                                 const clatch_tensor *x,
                                                 const clatch_tensor *filters,
                                                 const clatch_slide *depth,
                                                 const clatch_conv2d_options *options);

/* Copies every window over the last `axis_count` axes, with the casts of clatch_copy between
 * unquantised types. For two, x[..., H, W] and lengths of R and S give out[..., P, Q, R, S]. The
 * padding is zeros. */
CLATCH_API clatch_status clatch_unfold(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, int axis_count,
                                       const int64_t *lengths, const clatch_slide *slides);

/* The adjoint of that: adds float windows[..., H, W, R, S] into their places in out[..., P, Q]. The
 * padding is cut off, so along an axis there are this many outputs:
 *     (H - 1) * stride + dilation * (R - 1) + 1 - padding_before - padding_after
 * Here it may be negative, which adds zeros. H and W are not 0. */
CLATCH_API clatch_status clatch_fold2d(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *windows, const clatch_window *window);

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

/* The same with a depth: out[N, C, O, P, Q] from windows of three `lengths` in x[N, C, D, H, W]. */
CLATCH_API clatch_status clatch_pool3d(clatch_stream *stream, clatch_pooling pooling,
                                       clatch_tensor *out, const clatch_tensor *x,
                                       const int32_t *lengths, const clatch_slide *depth,
                                       const clatch_pool2d_options *options);

/* out = (x - mean) / sqrt(variance + epsilon) * weight + bias, for floats x[N, C, ...] of at most 7
 * axes. Each x[n] has a mean and a variance for each of `groups` equal runs of channels. `weight`
 * and `bias` are floats [C] or [groups], or NULL. */
CLATCH_API clatch_status clatch_group_norm(clatch_stream *stream, clatch_tensor *out,
                                           const clatch_tensor *x, int64_t groups,
                                           const clatch_tensor *weight, const clatch_tensor *bias,
                                           double epsilon);

/* How clatch_resize2d weighs the elements around a place. */
typedef enum clatch_filter {
    /* Halfway between two it takes the later. */
    CLATCH_FILTER_NEAREST = 0,
    CLATCH_FILTER_LINEAR = 1,
    /* Keys' cubic convolution. */
    CLATCH_FILTER_CUBIC = 2,
} clatch_filter;

/* Each pair is for H and then W. */
typedef struct clatch_resize2d_options {
    size_t size;
    /* Output i lies at `start + i * step` among the input's indices, each rounded up to a multiple
     * of 2^-32. A step of 0 makes the outer edges of both images meet, and ignores the start. */
    double start[2], step[2];
    /* The cubic filter's slope at a distance of 1. */
    double cubic_slope;
    clatch_filter filter;
    /* Nonzero widens a linear or cubic filter by a step above 1, up to the image's length. */
    int32_t antialias;
    /* Nonzero leaves places outside the image out of the mean, which is NaN if none is left.
     * Otherwise the edge repeats, as it always does for the nearest. */
    int32_t skips_outside;
} clatch_resize2d_options;

#define CLATCH_RESIZE2D_OPTIONS_INIT                                                       \
    {                                                                                      \
        sizeof(clatch_resize2d_options), {0, 0}, {0, 0}, -0.75, CLATCH_FILTER_LINEAR, 0, 0 \
    }

/* out[..., height, width] as weighted means of floats x[..., H, W]. Lengths, and the distance of
 * every place from 0, are below 2^28. */
CLATCH_API clatch_status clatch_resize2d(clatch_stream *stream, clatch_tensor *out,
                                         const clatch_tensor *x, int64_t height, int64_t width,
                                         const clatch_resize2d_options *options);

#endif
