#include "core/tensor/tensor.h"

#include "base/dtype.h"
#include "base/numbers.h"
#include "core/context/device.h"
#include "core/graph/script.h"

#include <stdlib.h>

bool tensor_count_fits(const clatch_operand *view)
{
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        if (__builtin_mul_overflow(count, max_i64(view->shape[axis], 1), &count))
            return false;
    return count <= TENSOR_MAX_ELEMENTS;
}

static clatch_status check_shape(const clatch_operand *view)
{
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] < 0)
            return REFUSE("shape %s has a negative length", SHAPE_TEXT(view));
    if (!tensor_count_fits(view))
        return REFUSE("shape %s has more than 2^56 elements", SHAPE_TEXT(view));
    const struct dtype_traits *traits = dtype_traits(view->dtype);
    if (dtype_is_quantised(view->dtype) &&
        (view->rank == 0 || inner_length(view, 0) % traits->block_length))
        return REFUSE("shape %s does not end in a multiple of %d, the block length of %s",
                      SHAPE_TEXT(view), traits->block_length, traits->name);
    return CLATCH_OK;
}

clatch_status tensor_check_rank(int rank, const int64_t *shape)
{
    if (rank < 0 || rank > CLATCH_MAX_RANK)
        return REFUSE("rank is %d, not from 0 to %d", rank, CLATCH_MAX_RANK);
    if (rank > 0)
        REQUIRE(shape);
    return CLATCH_OK;
}

clatch_status tensor_describe(clatch_dtype dtype, int rank, const int64_t *shape,
                              clatch_operand *view)
{
    if (!dtype_traits(dtype))
        return REFUSE("dtype is %d, which is no type", (int)dtype);
    TRY(tensor_check_rank(rank, shape));
    *view = (clatch_operand){.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        view->shape[axis] = shape[axis];
    TRY(check_shape(view));
    layout_make_contiguous(view);
    return CLATCH_OK;
}

clatch_status tensor_wrap(struct storage *storage, const clatch_operand *view,
                          clatch_tensor **tensor)
{
    clatch_tensor *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    refcount_take(&storage->references);
    *made = (clatch_tensor){
        .storage = storage, .may_overlap_itself = layout_may_overlap_itself(view), .view = *view};
    made->view.memory = storage_is_temporary(storage) ? (clatch_memory *)storage : storage->memory;
    *tensor = made;
    return CLATCH_OK;
}

clatch_status tensor_keep_if(clatch_status status, clatch_tensor **tensor)
{
    if (status != CLATCH_OK) {
        clatch_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

clatch_status tensor_resolve_axis(const clatch_tensor *tensor, int axis, int *resolved)
{
    const int rank = tensor->view.rank;
    if (axis < -rank || axis >= rank)
        return REFUSE("shape %s has no axis %d", SHAPE_TEXT(&tensor->view), axis);
    *resolved = axis < 0 ? axis + rank : axis;
    return CLATCH_OK;
}

static clatch_status create(clatch_device *device, clatch_memory_kind kind, clatch_dtype dtype,
                            int rank, const int64_t *shape, clatch_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    if (kind != CLATCH_MEMORY_AUTO)
        TRY(device_check_memory_kind(device, kind));
    clatch_operand view;
    TRY(tensor_describe(dtype, rank, shape, &view));
    struct storage *storage;
    TRY(storage_create_in(device, kind ? kind : device->info->default_memory,
                          dtype_bytes(dtype, layout_count(&view)), &storage));
    return tensor_adopt(storage, &view, tensor);
}

clatch_status clatch_tensor_create(clatch_device *device, clatch_dtype dtype, int rank,
                                   const int64_t *shape, clatch_tensor **tensor)
{
    API_CALL;
    return create(device, CLATCH_MEMORY_AUTO, dtype, rank, shape, tensor);
}

clatch_status clatch_tensor_create_in(clatch_device *device, clatch_memory_kind kind,
                                      clatch_dtype dtype, int rank, const int64_t *shape,
                                      clatch_tensor **tensor)
{
    API_CALL;
    return create(device, kind, dtype, rank, shape, tensor);
}

clatch_memory_kind clatch_tensor_memory_kind(const clatch_tensor *tensor)
{
    return tensor ? tensor->storage->kind : CLATCH_MEMORY_AUTO;
}

void clatch_tensor_release(clatch_tensor *tensor)
{
    if (tensor)
        storage_release(tensor->storage);
    free(tensor);
}

clatch_device *clatch_tensor_device(const clatch_tensor *tensor)
{
    return tensor ? tensor->storage->device : NULL;
}

clatch_dtype clatch_tensor_dtype(const clatch_tensor *tensor)
{
    return tensor ? tensor->view.dtype : (clatch_dtype)0;
}

int clatch_tensor_rank(const clatch_tensor *tensor)
{
    return tensor ? tensor->view.rank : 0;
}

const int64_t *clatch_tensor_shape(const clatch_tensor *tensor)
{
    script_fix_shape(tensor);
    return tensor ? tensor->view.shape : NULL;
}

const int64_t *clatch_tensor_strides(const clatch_tensor *tensor)
{
    script_fix_layout(tensor);
    return tensor ? tensor->view.strides : NULL;
}

int64_t clatch_tensor_element_count(const clatch_tensor *tensor)
{
    script_fix_shape(tensor);
    return tensor ? layout_count(&tensor->view) : 0;
}

size_t clatch_tensor_byte_count(const clatch_tensor *tensor)
{
    script_fix_shape(tensor);
    return tensor ? (size_t)dtype_bytes(tensor->view.dtype, layout_count(&tensor->view)) : 0;
}
