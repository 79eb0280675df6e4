/* Tensors for the results of ops: temporaries while a stream records, and otherwise real. */
#include "core/tensor/tensor.h"

#include "base/dtype.h"
#include "core/graph/script.h"
#include "core/ops/checks.h"

#include <inttypes.h>

/* A model's axis of length 1, or a broadcast one, says nothing and follows the one before. */
static void order_like(clatch_operand *view, const clatch_operand *model)
{
    int64_t steps[CLATCH_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++) {
        steps[axis] = imaxabs(model->strides[axis]);
        if (!steps[axis] || model->shape[axis] <= 1)
            steps[axis] = axis ? steps[axis - 1] : INT64_MAX;
    }
    for (int axis = 0; axis < view->rank; axis++) {
        view->strides[axis] = 1;
        for (int other = 0; other < view->rank; other++)
            if (other > axis ? steps[other] <= steps[axis] : steps[other] < steps[axis])
                view->strides[axis] *= view->shape[other];
    }
}

static clatch_status create_storage(clatch_stream *stream, int64_t bytes, struct storage **storage)
{
    mutex_lock(&stream->lock);
    if (!stream->recording) {
        mutex_unlock(&stream->lock);
        return storage_create(stream->device, bytes, storage);
    }
    return stream_leave(stream, recording_add_temporary(stream->recording, bytes, storage));
}

clatch_status result_create_like(clatch_stream *stream, clatch_dtype dtype, int rank,
                                 const int64_t *shape, const clatch_operand *model,
                                 clatch_tensor **tensor)
{
    TRY(check_stream(stream));
    REQUIRE(tensor);
    TRY(tensor_check_rank(rank, shape));
    int64_t values[CLATCH_MAX_RANK];
    const bool varies = lengths_peek(rank, shape, values);
    clatch_operand view;
    TRY(tensor_describe(dtype, rank, values, &view));
    if (model && model->rank == rank && !dtype_is_quantised(dtype))
        order_like(&view, model);
    struct storage *storage;
    TRY(create_storage(stream, dtype_bytes(dtype, layout_count(&view)), &storage));
    TRY(tensor_adopt(storage, &view, tensor));
    return varies ? tensor_keep_if(script_note_temporary(*tensor, shape), tensor) : CLATCH_OK;
}

clatch_status clatch_tensor_create_like(clatch_stream *stream, clatch_dtype dtype, int rank,
                                        const int64_t *shape, const clatch_tensor *model,
                                        clatch_tensor **tensor)
{
    API_CALL;
    return result_create_like(stream, dtype, rank, shape, model ? &model->view : NULL, tensor);
}

clatch_status clatch_tensor_create_result(clatch_device *device, clatch_dtype dtype,
                                          clatch_order order, clatch_tensor **tensor)
{
    API_CALL;
    REQUIRE(device);
    REQUIRE(tensor);
    if ((unsigned)order > CLATCH_ORDER_CHANNELS_LAST)
        return REFUSE("order is %d, which is no order", (int)order);
    clatch_operand empty;
    TRY(tensor_describe(dtype, 1, (const int64_t[]){0}, &empty));
    struct storage *nothing;
    TRY(storage_create_temporary(device, 0, &nothing));
    TRY(tensor_adopt(nothing, &empty, tensor));
    (*tensor)->awaits_shape = true;
    (*tensor)->order = order;
    return CLATCH_OK;
}

clatch_status result_take_shape(clatch_stream *stream, clatch_tensor *result,
                                const clatch_operand *wanted, const clatch_operand *input)
{
    clatch_operand channels_last = {0};
    for (int axis = 0; axis < wanted->rank; axis++)
        layout_append_axis(&channels_last, 2, axis == 1 ? 1 : 2 + wanted->rank - axis);
    const clatch_operand *const models[] = {
        [CLATCH_ORDER_OF_INPUT] = input, [CLATCH_ORDER_CHANNELS_LAST] = &channels_last};
    clatch_tensor *made;
    TRY(result_create_like(stream, result->view.dtype, wanted->rank, wanted->shape,
                           models[result->order], &made));
    const clatch_tensor before = *result;
    *result = *made;
    *made = before;
    clatch_tensor_release(made);
    return CLATCH_OK;
}
