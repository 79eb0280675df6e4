/* Arithmetic on shapes and axes. */
#include "tensors.h"

#include <inttypes.h>

struct shape shape_of(const clatch_tensor *tensor)
{
    struct shape shape = {.rank = clatch_tensor_rank(tensor)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] = clatch_tensor_shape(tensor)[axis];
    return shape;
}

void append_axis(struct recorder *recorder, struct shape *shape, int64_t length)
{
    if (shape->rank == CLATCH_MAX_RANK)
        refuse(recorder, "a tensor would have more than %d axes", CLATCH_MAX_RANK);
    else
        shape->lengths[shape->rank++] = length;
}

struct shape shape_from(struct recorder *recorder, struct integers lengths)
{
    struct shape shape = {0};
    for (int axis = 0; axis < lengths.count; axis++)
        append_axis(recorder, &shape, as_length(recorder, lengths.items[axis]));
    return shape;
}

int64_t span(struct shape shape, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        if (clatch_length_compute(CLATCH_OP_MULTIPLY, product, shape.lengths[axis], &product) !=
            CLATCH_OK)
            return -1;
    return product;
}

int resolve_axis(struct recorder *recorder, int64_t axis, int rank)
{
    if (rank <= CLATCH_MAX_RANK && axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    if (rank > CLATCH_MAX_RANK)
        refuse(recorder, "a tensor would have more than %d axes", CLATCH_MAX_RANK);
    refuse(recorder, "there is no axis %" PRId64 " among %d", axis, rank);
    return 0;
}

unsigned resolve_axes(struct recorder *recorder, struct integers axes, int rank)
{
    unsigned mask = 0;
    for (int index = 0; index < axes.count; index++)
        mask |= 1u << resolve_axis(recorder, axes.items[index], rank);
    return mask;
}

int axis_attribute(struct recorder *recorder, int64_t absent)
{
    return resolve_axis(recorder, integer_attribute(recorder->node, "axis", absent),
                        clatch_tensor_rank(input_anywhere(recorder, 0)));
}
