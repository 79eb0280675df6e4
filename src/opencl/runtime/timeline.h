/* The commands of a traced queue, kept until they have ended and their times can be reported. */
#pragma once

#include "opencl/runtime/device.h"

struct timeline {
    struct traced_command *commands;
    size_t count, capacity;
    /* What to add to the device's clock to get the host's, once `has_offset`. */
    bool has_offset;
    int64_t offset, reported_until;
};

/* Takes a reference of its own. Without memory for it, the command is left out. */
void timeline_add(clatch_queue *queue, const char *name, cl_event event);

/* Reports the commands that have ended. */
void timeline_report(clatch_queue *queue);

void timeline_release(clatch_queue *queue);
