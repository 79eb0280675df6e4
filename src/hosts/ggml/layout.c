#include "layout.h"

#include "base/dtype.h"

#include <stdatomic.h>

#define NO_DTYPE ((clatch_dtype)0)

enum {
    /* Above every type number of ggml and of Clatch. */
    TYPE_LIMIT = 256,
};

/* Clatch names its types as ggml does. The sizes guard against a layout that changes, but allow
 * for f8, which has blocks only in Clatch. */
static clatch_dtype find_dtype(enum ggml_type type)
{
    for (clatch_dtype dtype = NO_DTYPE; (int)dtype < TYPE_LIMIT; dtype++)
        if (clatch_dtype_name(dtype) &&
            !strcmp(clatch_dtype_name(dtype), host.ggml_type_name(type)) &&
            clatch_dtype_block_bytes(dtype) * (size_t)host.ggml_blck_size(type) ==
                clatch_dtype_block_length(dtype) * host.ggml_type_size(type))
            return dtype;
    return NO_DTYPE;
}

static clatch_dtype dtype_of(const struct ggml_tensor *tensor)
{
    /* One more than the type, once it has been looked for. */
    static atomic_int found[TYPE_LIMIT];
    if ((size_t)tensor->type >= TYPE_LIMIT)
        return NO_DTYPE;
    if (!found[tensor->type])
        found[tensor->type] = (int)find_dtype(tensor->type) + 1;
    const clatch_dtype dtype = (clatch_dtype)(found[tensor->type] - 1);
    const int64_t block_length = (int64_t)clatch_dtype_block_length(dtype);
    if (dtype == NO_DTYPE ||
        (block_length > 1 && (!has_packed_rows(tensor) || tensor->ne[0] % block_length != 0)))
        return NO_DTYPE;
    const size_t block_bytes = clatch_dtype_block_bytes(dtype);
    for (int dimension = block_length > 1; dimension < GGML_MAX_DIMS; dimension++)
        if (tensor->ne[dimension] > 1 && tensor->nb[dimension] % block_bytes != 0)
            return NO_DTYPE;
    return dtype;
}

bool is_float(const struct ggml_tensor *tensor)
{
    return dtype_is_float(dtype_of(tensor));
}

bool is_index(const struct ggml_tensor *tensor)
{
    const clatch_dtype dtype = dtype_of(tensor);
    return dtype == CLATCH_I32 || dtype == CLATCH_I64;
}

bool is_number(const struct ggml_tensor *tensor)
{
    const clatch_dtype dtype = dtype_of(tensor);
    return dtype != NO_DTYPE && !dtype_is_quantised(dtype);
}

bool has_packed_rows(const struct ggml_tensor *tensor)
{
    return tensor->nb[0] == host.ggml_type_size(tensor->type) &&
           tensor->ne[0] % host.ggml_blck_size(tensor->type) == 0;
}

bool is_float_or_quantised(const struct ggml_tensor *tensor)
{
    return is_float(tensor) || clatch_dtype_block_length(dtype_of(tensor)) > 1;
}

struct layout layout_of_bytes(const struct ggml_tensor *tensor)
{
    const int64_t *ne = tensor->ne;
    const size_t *nb = tensor->nb;
    const int64_t row_bytes = ne[0] / host.ggml_blck_size(tensor->type) * (int64_t)nb[0];
    return (struct layout){
        .tensor = tensor,
        .dtype = CLATCH_U8,
        .rank = GGML_MAX_DIMS,
        .shape = {ne[3], ne[2], ne[1], row_bytes},
        .strides = {(int64_t)nb[3], (int64_t)nb[2], (int64_t)nb[1], 1},
    };
}

struct layout layout_of(const struct ggml_tensor *tensor)
{
    struct layout layout = {.tensor = tensor, .dtype = dtype_of(tensor), .rank = GGML_MAX_DIMS};
    if (layout.dtype == NO_DTYPE)
        return layout_of_bytes(tensor);
    const size_t block_bytes = clatch_dtype_block_bytes(layout.dtype);
    const size_t block_length = clatch_dtype_block_length(layout.dtype);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        layout.shape[axis] = tensor->ne[AXIS_COLUMN - axis];
        layout.strides[axis] =
            (int64_t)(tensor->nb[AXIS_COLUMN - axis] / block_bytes * block_length);
    }
    if (block_length > 1)
        layout.strides[AXIS_COLUMN] = 1;
    return layout;
}

void layout_split(struct layout *layout, int axis, int64_t inner)
{
    for (int moved = layout->rank++; moved > axis; moved--) {
        layout->shape[moved] = layout->shape[moved - 1];
        layout->strides[moved] = layout->strides[moved - 1];
    }
    layout->shape[axis] /= inner;
    layout->strides[axis] *= inner;
    layout->shape[axis + 1] = inner;
}

void layout_insert(struct layout *layout, int axis)
{
    for (int moved = layout->rank++; moved > axis; moved--)
        layout_swap(layout, moved, moved - 1);
    layout->shape[axis] = 1;
    layout->strides[axis] = 0;
}

void layout_narrow(struct layout *layout, int axis, int64_t first, int64_t count)
{
    layout->byte_offset +=
        first * layout->strides[axis] * (int64_t)clatch_dtype_block_bytes(layout->dtype);
    layout->shape[axis] = count;
}

void layout_swap(struct layout *layout, int axis, int other_axis)
{
    const int64_t length = layout->shape[axis];
    const int64_t stride = layout->strides[axis];
    layout->shape[axis] = layout->shape[other_axis];
    layout->strides[axis] = layout->strides[other_axis];
    layout->shape[other_axis] = length;
    layout->strides[other_axis] = stride;
}

void layout_drop_outer(struct layout *layout)
{
    for (int axis = 1; axis < layout->rank; axis++)
        layout_swap(layout, axis - 1, axis);
    layout->rank--;
}

void layout_reshape_like(struct layout *layout, const struct layout *model)
{
    layout->rank = model->rank;
    memcpy(layout->shape, model->shape, sizeof layout->shape);
    int64_t stride = 1;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        layout->strides[axis] = stride;
        stride *= layout->shape[axis];
    }
}
