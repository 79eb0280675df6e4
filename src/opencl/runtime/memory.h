/* Device memory. A clatch_memory is a cl_mem. */
#ifndef CLATCH_OPENCL_MEMORY_H
#define CLATCH_OPENCL_MEMORY_H

#include "opencl/runtime/device.h"

static inline cl_mem memory_buffer(clatch_memory *memory)
{
    return (cl_mem)memory;
}

clatch_status memory_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory);

/* Accepts NULL. The driver keeps a buffer until the work that uses it is done. */
void memory_release(clatch_backend_device *device, clatch_memory *memory);

#endif
