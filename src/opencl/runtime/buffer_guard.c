#include "opencl/runtime/buffer_guard.h"

#include "base/os/clocks.h"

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

static bool release_unless_held(const clatch_backend_device *device, cl_mem sub_buffer,
                                bool is_overdue)
{
    cl_uint references = 1;
    buffer_guard_enter(device);
    device->api->clGetMemObjectInfo(sub_buffer, CL_MEM_REFERENCE_COUNT, sizeof references,
                                    &references, NULL);
    const bool releases = references == 1 || is_overdue;
    if (releases)
        device->api->clReleaseMemObject(sub_buffer);
    buffer_guard_leave(device);
    return releases;
}

bool buffer_guard_release(const clatch_backend_device *device, cl_mem sub_buffer, int64_t deadline)
{
    if (!deadline)
        return release_unless_held(device, sub_buffer, false);
    while (!release_unless_held(device, sub_buffer, clock_nanoseconds() > deadline))
        sleep_nanoseconds(100000);
    return true;
}
