/* New tensors, and views of them. */
#include "tensors.h"

clatch_tensor *new_like(struct recorder *recorder, clatch_dtype dtype, struct shape shape,
                        const clatch_tensor *model)
{
    return keep(recorder, clatch_tensor_create_like(recorder->stream, dtype, shape.rank,
                                                    shape.lengths, model, &recorder->made));
}

clatch_tensor *new_result(struct recorder *recorder, clatch_dtype dtype, clatch_order order)
{
    return keep(recorder, clatch_tensor_create_result(clatch_stream_device(recorder->stream), dtype,
                                                      order, &recorder->made));
}

clatch_tensor *reshape(struct recorder *recorder, const clatch_tensor *x, struct shape shape)
{
    clatch_status status = clatch_tensor_reshape(x, shape.rank, shape.lengths, &recorder->made);
    if (status != CLATCH_OK) {
        clatch_tensor *packed =
            new_result(recorder, clatch_tensor_dtype(x), CLATCH_ORDER_ROW_MAJOR);
        check(recorder, clatch_copy(recorder->stream, packed, x));
        status = clatch_tensor_reshape(packed, shape.rank, shape.lengths, &recorder->made);
    }
    return keep(recorder, status);
}

clatch_tensor *permute(struct recorder *recorder, const clatch_tensor *x, const int *axes)
{
    return keep(recorder, clatch_tensor_permute(x, axes, &recorder->made));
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
    const struct shape old = lengths_of(x);
    struct shape shape = {0};
    for (int place = 0; place <= old.rank; place++)
        append_axis(recorder, &shape, place == axis ? 1 : old.lengths[place - (place > axis)]);
    return reshape(recorder, x, shape);
}

clatch_tensor *remove_axis(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const struct shape old = lengths_of(x);
    struct shape shape = {0};
    for (int place = 0; place < old.rank; place++)
        if (place != axis)
            append_axis(recorder, &shape, old.lengths[place]);
    return reshape(recorder, x, shape);
}

clatch_tensor *slice(struct recorder *recorder, const clatch_tensor *x, int axis, int64_t start,
                     int64_t count, int64_t step)
{
    count = as_length(recorder, count);
    return keep(recorder, clatch_tensor_slice(x, axis, count ? start : 0, count,
                                              count > 1 ? step : 1, &recorder->made));
}

clatch_tensor *reverse(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const int64_t length = lengths_of(x).lengths[axis];
    return slice(recorder, x, axis, computed(recorder, CLATCH_OP_ADD, length, -1), length, -1);
}

clatch_tensor *expand(struct recorder *recorder, const clatch_tensor *x, struct shape shape)
{
    return keep(recorder, clatch_tensor_broadcast(x, shape.rank, shape.lengths, &recorder->made));
}

clatch_tensor *merge_from(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    struct shape shape = lengths_of(x);
    shape.lengths[axis] = span(shape, axis, shape.rank);
    shape.rank = axis + 1;
    return reshape(recorder, x, shape);
}
