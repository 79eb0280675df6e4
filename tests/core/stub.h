/* Takes the place of the search for a driver. Its devices compute with the CPU backend, but put
 * work off until somebody waits for it, so that a missing wait gives a wrong result. */
#pragma once

#include "support/device.h"

#include <clatch/plugin.h>

struct stub {
    /* Set before a context is made. With no device, there is "no driver". */
    size_t device_count;
    struct {
        const char *name;
        clatch_device_type type;
    } devices[4];
    uint64_t max_allocation_bytes;

    /* How many allocations can be live at once. */
    int allocation_limit;
    /* Tasks of the kinds with these bits, and plans that have one, fail with `failure`. */
    unsigned failing_kinds;
    clatch_status failure;

    /* What the core did. */
    int searches, allocations, live_allocations, fences, runs, plans, live_plans, plan_runs;
    clatch_task last_task;
    char tier[32], cache_dir[64];
};

/* Starts as one discrete GPU. Each test has a process, and so a stub, of its own. */
extern struct stub stub;
