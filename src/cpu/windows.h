/* Sliding a window over one plane of an image, for a block of the output. */
#pragma once

#include "cpu/rows.h"

#include <clatch/image.h>

enum {
    /* How far past a block's own rows and columns the taps that share one plane may read. */
    MAX_HALO = 8,
    SLIDE_MAX_COLUMNS = 256,
    /* Of a block with its halo. */
    SLIDE_ELEMENTS = 4 * TILE,
};

/* Places from `first` up to `end`, which is no less. */
struct range {
    int64_t first, end;
};

/* The i from 0 up to `count` for which origin + i * step is from 0 up to `length`. */
struct range range_inside(int64_t origin, int64_t step, int64_t count, int64_t length);

/* The place along an axis of the image that a tap sees from an output. */
static inline int64_t tap_origin(const clatch_window *window, int axis, int64_t output, int64_t tap)
{
    return output * window->stride[axis] + tap * window->dilation[axis] -
           window->padding_before[axis];
}

struct slider {
    const struct loops *loops;
    clatch_window window;
    int64_t lengths[2];
    bool is_max;
    /* The size of a block, and how far apart its rows are in `results`. */
    int64_t rows, columns, pitch;
};

struct slide_space {
    float results[SLIDE_ELEMENTS + 2 * MAX_LANES];
    float plane[SLIDE_ELEMENTS + 2 * MAX_LANES];
};

/* For an output whose last two axes are those of `out`. */
struct slider slider_create(const struct loops *loops, const clatch_window *window, int64_t height,
                            int64_t width, bool is_max, const clatch_operand *out);

/* Sets the block's results to `value`, and gives them as a matrix. */
struct matrix slider_start(const struct slider *slider, const struct block *block, float value,
                           struct slide_space *space);

/* Takes one image into the results. Without `weights`, a sum has weights of 1. */
void slider_add(const struct slider *slider, const struct block *block, const struct matrix *image,
                const struct matrix *weights, struct slide_space *space);
