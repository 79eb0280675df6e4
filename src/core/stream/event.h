/* The inside of an event. */
#pragma once

#include <clatch/plugin.h>

struct clatch_event {
    clatch_device *device;
    clatch_fence *fence;
    /* When it was recorded, which on the CPU device is when it completed. */
    int64_t host_time;
};
