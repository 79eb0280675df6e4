#include "opencl/runtime/buffer_guard.h"

#include "base/os/clocks.h"
#include "opencl/runtime/memory.h"

/* One for the process, since devices and Clatch contexts can share an OpenCL context. */
static struct mutex lock;

void buffer_guard_enter(const clatch_backend_device *device)
{
    if (buffer_guard_is_needed(device))
        mutex_lock(&lock);
}

void buffer_guard_leave(const clatch_backend_device *device)
{
    if (buffer_guard_is_needed(device))
        mutex_unlock(&lock);
}

clatch_status sub_buffer_create(clatch_backend_device *device, const void *root, size_t origin,
                                size_t bytes, int is_read_only, clatch_memory **memory)
{
    const cl_buffer_region region = {origin, bytes};
    cl_int error;
    buffer_guard_enter(device);
    /* With no flags it has the root's. A driver need not write a read-only one back. */
    cl_mem part = device->api->clCreateSubBuffer((cl_mem)root, is_read_only ? CL_MEM_READ_ONLY : 0,
                                                 CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    buffer_guard_leave(device);
    TRY(check_cl("clCreateSubBuffer", error));
    const clatch_status status = memory_adopt(device, CLATCH_MEMORY_BUFFER, part, bytes, memory);
    if (status == CLATCH_OK)
        (*memory)->is_guarded = buffer_guard_is_needed(device);
    buffer_guard_enter(device);
    device->api->clReleaseMemObject(part);
    buffer_guard_leave(device);
    return status;
}

bool buffer_guard_release(const clatch_backend_device *device, cl_mem sub_buffer, int64_t deadline)
{
    for (;; sleep_nanoseconds(100000)) {
        cl_uint references = 1;
        buffer_guard_enter(device);
        device->api->clGetMemObjectInfo(sub_buffer, CL_MEM_REFERENCE_COUNT, sizeof references,
                                        &references, NULL);
        const bool releases = references == 1 || (deadline && clock_nanoseconds() > deadline);
        if (releases)
            device->api->clReleaseMemObject(sub_buffer);
        buffer_guard_leave(device);
        if (releases || !deadline)
            return releases;
    }
}
