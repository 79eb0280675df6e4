/* A ggml tensor in Clatch's terms: axes from outermost to innermost, and strides in elements. */
#pragma once

#include "host.h"

/* The axes of a layout that has not been split. They are ggml's ne[3] down to ne[0]. */
enum {
    AXIS_BATCH,
    AXIS_HEAD,
    AXIS_ROW,
    AXIS_COLUMN,
};

struct layout {
    const struct ggml_tensor *tensor;
    /* From the tensor's first element. */
    int64_t byte_offset;
    clatch_dtype dtype;
    int rank;
    int64_t shape[CLATCH_MAX_RANK];
    int64_t strides[CLATCH_MAX_RANK];
};

/* Each of these also asks for strides that Clatch can express. */
bool is_float(const struct ggml_tensor *tensor);
bool is_index(const struct ggml_tensor *tensor);
bool is_float_or_quantised(const struct ggml_tensor *tensor);
bool is_number(const struct ggml_tensor *tensor);

/* Whether the elements of each row lie side by side. */
bool has_packed_rows(const struct ggml_tensor *tensor);

/* For a tensor that passes one of the tests above. With a type that Clatch lacks, the layout is
 * that of layout_of_bytes. */
struct layout layout_of(const struct ggml_tensor *tensor);

/* Rows of bytes, for a tensor with packed rows. */
struct layout layout_of_bytes(const struct ggml_tensor *tensor);

/* Makes two axes of one, the second of length `inner`. Later axes move up by one. */
void layout_split(struct layout *layout, int axis, int64_t inner);

/* Adds an axis of length 1 before `axis`. */
void layout_insert(struct layout *layout, int axis);

/* Keeps `count` positions of an axis of an unquantised layout, from `first` on. */
void layout_narrow(struct layout *layout, int axis, int64_t first, int64_t count);

void layout_swap(struct layout *layout, int axis, int other_axis);

/* Drops the outermost axis, whose length is 1. */
void layout_drop_outer(struct layout *layout);

/* Gives a contiguous layout the shape of another with as many elements. */
void layout_reshape_like(struct layout *layout, const struct layout *model);
