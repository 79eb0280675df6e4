/* A range of a buffer, for one device of its context. */
#ifndef CLATCH_OPENCL_SUB_BUFFER_H
#define CLATCH_OPENCL_SUB_BUFFER_H

#include "opencl/runtime/device.h"

clatch_status sub_buffer_create(clatch_backend_device *device, const void *root, size_t origin,
                                size_t bytes, int is_read_only, clatch_memory **memory);

#endif
