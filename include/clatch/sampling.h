/* Reading float images at places that tensors give. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_SAMPLING_H
#define CLATCH_SAMPLING_H

#include <clatch/image.h>

/* What a coordinate means along an axis of length L. */
typedef enum clatch_coordinates {
    /* Element i lies at i. */
    CLATCH_COORDINATES_INDICES = 0,
    /* Elements 0 and L - 1 lie at -1 and 1. */
    CLATCH_COORDINATES_CENTRES = 1,
    /* Their outer edges do. A reflection is then about those, so it repeats the outer elements. */
    CLATCH_COORDINATES_EDGES = 2,
} clatch_coordinates;

typedef struct clatch_sample_options {
    size_t size;
    /* Halfway between two, the nearest is the even one. The cubic's slope is -0.75. */
    clatch_filter filter;
    /* What the filter finds outside. The constant is 0. */
    clatch_padding padding;
    clatch_coordinates coordinates;
} clatch_sample_options;

#define CLATCH_SAMPLE_OPTIONS_INIT                                                \
    {                                                                             \
        sizeof(clatch_sample_options), CLATCH_FILTER_LINEAR, CLATCH_PAD_CONSTANT, \
            CLATCH_COORDINATES_INDICES                                            \
    }

/* out[...] = x[..., H, W] at points[..., 2], whose first coordinate is along W. Likewise with 1 or
 * 3 coordinates and as many axes, none of them empty. A NaN lies far before the start.
 * To read x[N, C, 1, H, W] at points[N, 1, P, 2] gives out[N, C, P]. */
CLATCH_API clatch_status clatch_sample(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, const clatch_tensor *points,
                                       const clatch_sample_options *options);

/* The most samples that a side of a bin can be told to have. */
#define CLATCH_MAX_BIN_SAMPLES 256

typedef struct clatch_region_options {
    size_t size;
    /* Multiplies the corners. */
    double scale;
    /* Along each side of a bin. With 0, its length rounded up. */
    int32_t samples;
    /* Nonzero: element i lies at i + 0.5. Otherwise it lies at i, and sides are at least 1. */
    int32_t is_aligned;
    /* Nonzero takes not the mean but, as ONNX does, the largest term of any interpolation. */
    int32_t takes_largest;
} clatch_region_options;

#define CLATCH_REGION_OPTIONS_INIT                  \
    {                                               \
        sizeof(clatch_region_options), 1.0, 0, 1, 0 \
    }

/* RoIAlign. Cuts each of boxes[R, 4], which are left, top, right and bottom, into `rows` by
 * `columns` bins, and gives out[R, C, rows, columns] the mean of evenly spread, linear samples of
 * x[images[r], C, H, W] in each. The edge reaches one element further, and beyond that are zeros.
 * `images` is i32 or i64 [R]; one outside x gives zeros. H and W are from 1 to 2^24. */
CLATCH_API clatch_status clatch_pool_regions(clatch_stream *stream, clatch_tensor *out,
                                             const clatch_tensor *x, const clatch_tensor *boxes,
                                             const clatch_tensor *images, int64_t rows,
                                             int64_t columns, const clatch_region_options *options);

/* clatch_conv2d whose taps move, and read `x` linearly with zeros outside. The channels of `x` fall
 * into G equal groups. Each has a step down and a step across for each tap and output, in
 * offsets[N, G * R * S * 2, P, Q], and a factor in mask[N, G * R * S, P, Q], which may be NULL. */
CLATCH_API clatch_status clatch_deform_conv2d(clatch_stream *stream, clatch_tensor *out,
                                              const clatch_tensor *x, const clatch_tensor *filters,
                                              const clatch_tensor *offsets,
                                              const clatch_tensor *mask,
                                              const clatch_conv2d_options *options);

#endif
