/* Keeps one kernel from running on two queues at once, where the driver cannot bear that.
 *
 * Before 6.0, PoCL miscounts the users of a kernel that runs with grids of different sizes at once,
 * or is compiled while it runs, and aborts. It counts for the whole process, and tells kernels
 * apart by their code. So a queue with work in flight holds a lane that no other does, and each
 * lane has its own copy of a kernel. Queues that never work at the same time share a lane and its
 * copies. */
#pragma once

#include "opencl/runtime/device.h"

struct lane {
    /* The one that the queue holds, or held last. */
    int number;
    bool is_held;
    struct lane *next_held;
};

static inline bool needs_lanes(const clatch_backend_device *device)
{
    return device->pocl_version > 0 && device->pocl_version < 6;
}

/* Gives the lane in which the queue may build and launch kernels. It is 0 on other drivers. */
int lane_enter(clatch_queue *queue);

/* For a queue whose work has all ended. */
void lane_leave(clatch_queue *queue);
