/* The checks and the arithmetic of windows that slide over images. */
#pragma once

#include "core/ops/call.h"

enum {
    IMAGE_RANK = 4,
    VOLUME_RANK = 5,
    CHANNELS = 1,
    FIRST_SPATIAL = 2,
};

clatch_status check_exact_rank(const clatch_tensor *tensor, const char *name, int rank);
clatch_status check_groups(const clatch_operand *x, const clatch_operand *filters, int64_t groups);

/* A window of one row, which slides like that. */
static inline clatch_window depth_as_window(const clatch_slide *depth)
{
    return (clatch_window){{1, depth->stride},
                           {1, depth->dilation},
                           {0, depth->padding_before},
                           {0, depth->padding_after}};
}

/* Replaces the length of an axis by the number of windows along it. Messages call it `name`. */
clatch_status count_windows(clatch_slide slide, const char *name, int64_t taps, int64_t *length);

/* The same for a height and a width. */
clatch_status count_image_windows(const clatch_window *window, const int64_t *taps, bool rounds_up,
                                  int64_t *lengths);

/* The other way round: replaces two numbers of windows by the size of the image that they cover. */
clatch_status measure_folded_image(const clatch_window *window, const int64_t *taps,
                                   int64_t *lengths);
