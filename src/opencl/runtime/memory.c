#include "opencl/runtime/memory.h"

#include <inttypes.h>

clatch_status memory_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory)
{
    if (bytes > device->info.max_allocation_bytes)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY,
                    "%zu bytes are more than the %" PRIu64 " that %s can allocate at once", bytes,
                    device->info.max_allocation_bytes, device->info.id);
    TRY(device_activate(device));
    /* Kernels read quantised blocks as whole words. */
    const size_t whole_words = (bytes + 3) & ~(size_t)3;
    cl_int error;
    *memory = (clatch_memory *)device->api->clCreateBuffer(device->context, CL_MEM_READ_WRITE,
                                                           whole_words, NULL, &error);
    return check_cl("clCreateBuffer", error);
}

void memory_release(clatch_backend_device *device, clatch_memory *memory)
{
    if (memory)
        device->api->clReleaseMemObject(memory_buffer(memory));
}
