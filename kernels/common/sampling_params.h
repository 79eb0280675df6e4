/* The parameters of the kernels that sample images. Both the plugin and the kernels compile this
 * file. Axes go from the innermost outwards. */
#ifndef CLATCH_KERNEL_SAMPLING_PARAMS_H
#define CLATCH_KERNEL_SAMPLING_PARAMS_H

/* Numbers of clatch_filter and clatch_coordinates. */
#define FILTER_CUBIC 2
#define COORDINATES_CENTRES 1
#define COORDINATES_EDGES 2

typedef struct {
    int64_t items, length[MAX_INNER_AXES];
    int32_t padding, coordinates;
} sample_params;

typedef struct {
    int64_t items, channels, images;
    /* In bytes. A layout has no place for a fourth axis. */
    int64_t region_step, image_step;
    int32_t length[2], bins[2];
    float scale;
    int32_t samples, is_aligned, takes_largest;
} regions_params;

#endif
