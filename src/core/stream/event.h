/* The inside of an event. */
#ifndef CLATCH_CORE_EVENT_H
#define CLATCH_CORE_EVENT_H

#include <clatch/plugin.h>

struct clatch_event {
    clatch_device *device;
    clatch_fence *fence;
    /* When it was recorded, which on the CPU device is when it completed. */
    int64_t host_time;
};

#endif
