/* Letting one device work on the memory of another: as a loan if it reaches that, or as a copy. */
#pragma once

#include "core/context/device.h"
#include "core/tensor/tensor.h"

enum reach {
    OUT_OF_REACH,
    /* The device can write any elements while others write their neighbours. */
    REACH_BY_ADDRESS,
    /* While a device writes to a buffer, all need sub-buffers, and none may overlap its one. */
    REACH_BY_BUFFER,
};

enum reach reach_of(clatch_device *device, const struct storage *storage);

/* Bytes of the buffer `root`, which is no sub-buffer. */
struct extent {
    const void *root;
    int64_t start, end;
};

/* The least sub-buffer that holds a tensor, which is in a buffer and not empty. */
struct extent sub_buffer_extent(const clatch_tensor *tensor, int64_t alignment);

/* What the start of a sub-buffer for this device must be a multiple of. */
int64_t sub_buffer_alignment(const clatch_device *device);

/* The same elements as a tensor of a device that reaches them, in a sub-buffer if they lie in a
 * buffer. `tensor` is not empty. It must be kept until the work on the loan is done. */
clatch_status tensor_lend(const clatch_tensor *tensor, clatch_device *device, bool is_read_only,
                          clatch_tensor **loan);

/* For checked tensors of one type and shape. `out_stream` may still be busy on return. */
clatch_status copy_through_host(clatch_stream *out_stream, clatch_tensor *out,
                                clatch_stream *x_stream, const clatch_tensor *x);
