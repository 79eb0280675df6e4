/* New tensors, and views of them. */
#include "tensors.h"

#include <stdlib.h>

clatch_tensor *new_tensor(struct recorder *recorder, clatch_dtype dtype, struct shape shape)
{
    clatch_stream *stream = recorder->stream;
    clatch_tensor *tensor = NULL;
    return keep(recorder,
                stream == recorder->device_stream
                    ? clatch_graph_temporary(stream, dtype, shape.rank, shape.lengths, &tensor)
                    : clatch_tensor_create(clatch_stream_device(stream), dtype, shape.rank,
                                           shape.lengths, &tensor),
                &tensor);
}

/* An axis of length 1, or a broadcast one, says nothing about order and follows the one before. */
clatch_tensor *new_like(struct recorder *recorder, clatch_dtype dtype, struct shape shape,
                        const clatch_tensor *model)
{
    if (clatch_tensor_rank(model) != shape.rank)
        return new_tensor(recorder, dtype, shape);
    int64_t steps[CLATCH_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        steps[axis] = llabs(clatch_tensor_strides(model)[axis]);
        if (!steps[axis] || clatch_tensor_shape(model)[axis] <= 1)
            steps[axis] = axis ? steps[axis - 1] : INT64_MAX;
    }
    struct shape stored = shape;
    int places[CLATCH_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        for (int other = 0; other < shape.rank; other++)
            places[axis] += other < axis ? steps[other] >= steps[axis] : steps[other] > steps[axis];
        stored.lengths[places[axis]] = shape.lengths[axis];
    }
    return permute(recorder, new_tensor(recorder, dtype, stored), places);
}

clatch_tensor *reshape(struct recorder *recorder, const clatch_tensor *x, struct shape shape)
{
    clatch_tensor *view = NULL;
    clatch_status status = clatch_tensor_reshape(x, shape.rank, shape.lengths, &view);
    if (status != CLATCH_OK) {
        clatch_tensor *packed = new_tensor(recorder, clatch_tensor_dtype(x), shape_of(x));
        check(recorder, clatch_copy(recorder->stream, packed, x));
        status = clatch_tensor_reshape(packed, shape.rank, shape.lengths, &view);
    }
    return keep(recorder, status, &view);
}

clatch_tensor *permute(struct recorder *recorder, const clatch_tensor *x, const int *axes)
{
    clatch_tensor *view = NULL;
    return keep(recorder, clatch_tensor_permute(x, axes, &view), &view);
}

clatch_tensor *move_axis(struct recorder *recorder, const clatch_tensor *x, int from, int to)
{
    int axes[CLATCH_MAX_RANK];
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++) {
        const int among_others = axis - (axis > to);
        axes[axis] = axis == to ? from : among_others + (among_others >= from);
    }
    return permute(recorder, x, axes);
}

clatch_tensor *insert_axis(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const struct shape old = shape_of(x);
    struct shape shape = {0};
    for (int place = 0; place <= old.rank; place++)
        append_axis(recorder, &shape, place == axis ? 1 : old.lengths[place - (place > axis)]);
    return reshape(recorder, x, shape);
}

clatch_tensor *remove_axis(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const struct shape old = shape_of(x);
    struct shape shape = {0};
    for (int place = 0; place < old.rank; place++)
        if (place != axis)
            append_axis(recorder, &shape, old.lengths[place]);
    return reshape(recorder, x, shape);
}

clatch_tensor *slice(struct recorder *recorder, const clatch_tensor *x, int axis, int64_t start,
                     int64_t count, int64_t step)
{
    clatch_tensor *view = NULL;
    return keep(recorder,
                clatch_tensor_slice(x, axis, count ? start : 0, count, count > 1 ? step : 1, &view),
                &view);
}

clatch_tensor *reverse(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const int64_t length = shape_of(x).lengths[axis];
    return slice(recorder, x, axis, length - 1, length, -1);
}

clatch_tensor *expand(struct recorder *recorder, const clatch_tensor *x, struct shape shape)
{
    const struct shape old = shape_of(x);
    shape = broadcast_shapes(recorder, old, shape);
    int64_t strides[CLATCH_MAX_RANK] = {0};
    for (int axis = 0; axis < old.rank; axis++)
        if (old.lengths[axis] != 1)
            strides[shape.rank - old.rank + axis] = clatch_tensor_strides(x)[axis];
    clatch_tensor *view = NULL;
    return keep(
        recorder,
        clatch_tensor_view(x, clatch_tensor_dtype(x), shape.rank, shape.lengths, strides, 0, &view),
        &view);
}
