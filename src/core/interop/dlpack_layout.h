/* DLPack 1.x as it lies in memory. Hosts see the same bytes through their own dlpack.h. */
#pragma once

#include <stdint.h>

enum {
    DLPACK_MAJOR = 1,

    DLPACK_HOST = 1,
    /* Pinned by those runtimes, but the host's own all the same. */
    DLPACK_CUDA_HOST = 3,
    DLPACK_ROCM_HOST = 11,

    DLPACK_SIGNED = 0,
    DLPACK_UNSIGNED = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_COMPLEX = 5,
    DLPACK_BOOL = 6,

    DLPACK_READ_ONLY = 1,
    DLPACK_COPIED = 2,
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *owner;
    /* May be NULL. */
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;

    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    /* Strides count elements. Without them, the tensor is contiguous. */
    int64_t *shape, *strides;
    uint64_t byte_offset;
};
