/* Keeps sub-buffers from being freed under a command on their buffer.
 *
 * From 7.0 on, PoCL adds a buffer's sub-buffers to each command on it, and finds them without a
 * lock. It crashes if one is freed just then, as its own threads do when a command that held the
 * last reference ends. So on that driver Clatch drops the last reference itself, and never while it
 * enqueues. */
#pragma once

#include "opencl/runtime/device.h"

static inline bool buffer_guard_is_needed(const clatch_backend_device *device)
{
    return device->pocl_version >= 7;
}

/* Nothing between the two may block, or take another lock. */
void buffer_guard_enter(const clatch_backend_device *device);
void buffer_guard_leave(const clatch_backend_device *device);

static inline clatch_status buffer_guard_leave_with(const clatch_backend_device *device,
                                                    clatch_status status)
{
    buffer_guard_leave(device);
    return status;
}

/* CALL_CL for a command that may use a buffer. */
#define CALL_CL_GUARDED(device, ...) \
    (buffer_guard_enter(device), buffer_guard_leave_with(device, CALL_CL(device, __VA_ARGS__)))

/* Releases the sub-buffer if no command holds it, and says whether it did. With a `deadline` on the
 * monotonic clock it waits for that, and at the deadline releases it all the same. */
bool buffer_guard_release(const clatch_backend_device *device, cl_mem sub_buffer, int64_t deadline);
