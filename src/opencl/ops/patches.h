/* A convolution's windows as the rows of a matrix, its patches, with the channels last. */
#pragma once

#include "opencl/ops/matmul.h"
#include "opencl/ops/window.h"

enum {
    /* Fewer filters in a group do not repay the copying of the windows. */
    LEAST_FILTERS = 4,
    /* The channels in 16 bytes of a 16-bit type. */
    VECTOR = 8,
    /* The axes of the patches, and of the product before they are merged. */
    GROUPS = 0,
    PIXELS = 3,
};

static inline int64_t pixel_count(const clatch_operand *image)
{
    return operand_span(image, IMAGE_ROWS, IMAGE_COLUMNS + 1);
}

/* Of one image or filter, with its channels padded to vectors. */
static inline int64_t padded_count(const clatch_operand *image)
{
    return pixel_count(image) * round_up(image->shape[IMAGE_CHANNELS], VECTOR);
}

static inline void append_matrix(clatch_operand *operand, int64_t rows, int64_t row_stride,
                                 int64_t columns, int64_t column_stride)
{
    layout_append_axis(operand, rows, row_stride);
    layout_append_axis(operand, columns, column_stride);
}

clatch_operand channels_last(clatch_operand image);

/* Pads the channels with zeros. */
clatch_status repack_channels_last(struct recipe *recipe, clatch_operand *image,
                                   int64_t row_multiple);

/* Whether each filter is one run, in the order of a patch. */
bool filters_are_rows(const clatch_operand *filters);

/* Whether each window is one pixel of the image, so that the image serves as the patches. */
bool is_pointwise(const clatch_task *conv);

/* An operand along groups, N, P, Q and one more axis. */
clatch_operand by_pixel(const clatch_task *conv, const clatch_operand *image, const int32_t *steps);

/* The patches pass through scratch memory: some images at a time, or some rows of one. */
typedef clatch_status patch_user(struct recipe *recipe, const clatch_task *slice,
                                 const clatch_operand *patches, bool is_first);
clatch_status unfold_in_slices(struct recipe *recipe, const clatch_task *conv, patch_user *use);

/* Whether a product can gather its windows. The gatherers count vectors in 32 bits. */
bool has_channel_vectors(const clatch_operand *image);
gather_params windows_of(const clatch_task *conv);
