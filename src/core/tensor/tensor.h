/* The inside of a tensor. */
#pragma once

#include "core/memory/storage.h"
#include "core/tensor/layout.h"

/* Bounds element counts and strides, so that no size in bytes can overflow. */
#define TENSOR_MAX_ELEMENTS ((int64_t)1 << 56)

struct clatch_tensor {
    struct storage *storage;
    bool may_overlap_itself;
    /* A result is an empty temporary until an op gives it a shape, with its axes in this order. */
    bool awaits_shape;
    clatch_order order;
    /* If its layout follows varying lengths: the serial of their script, and its step in there. */
    uint64_t script;
    int step;
    /* Until it is placed, a temporary's `memory` only marks the operand as present. */
    clatch_operand view;
};

/* No length is negative. Lengths beside a 0 count too, since they still make strides. */
bool tensor_count_fits(const clatch_operand *view);

clatch_status tensor_check_rank(int rank, const int64_t *shape);

/* Checks a type and a shape, and makes a contiguous view of them at offset 0. */
clatch_status tensor_describe(clatch_dtype dtype, int rank, const int64_t *shape,
                              clatch_operand *view);

/* Refuses strides that could overflow, or that split blocks. */
clatch_status tensor_check_strides(const clatch_operand *view);

/* Takes a reference of its own to `storage`. */
clatch_status tensor_wrap(struct storage *storage, const clatch_operand *view,
                          clatch_tensor **tensor);

/* Takes over the caller's reference instead, also when it fails. */
static inline clatch_status tensor_adopt(struct storage *storage, const clatch_operand *view,
                                         clatch_tensor **tensor)
{
    const clatch_status status = tensor_wrap(storage, view, tensor);
    storage_release(storage);
    return status;
}

/* Passes on `status`, and after a failure releases the tensor. */
clatch_status tensor_keep_if(clatch_status status, clatch_tensor **tensor);

/* Turns a negative axis into its positive form. */
clatch_status tensor_resolve_axis(const clatch_tensor *tensor, int axis, int *resolved);

/* As clatch_tensor_create_like. */
clatch_status result_create_like(clatch_stream *stream, clatch_dtype dtype, int rank,
                                 const int64_t *shape, const clatch_operand *model,
                                 clatch_tensor **tensor);

/* Gives a tensor that awaits its shape that of `wanted`, and memory. `input` may be NULL. */
clatch_status result_take_shape(clatch_stream *stream, clatch_tensor *result,
                                const clatch_operand *wanted, const clatch_operand *input);
