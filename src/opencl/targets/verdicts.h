/* What is known of each target and tier on a device. */
#pragma once

#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

enum standing {
    UNTESTED,
    PASSED,
    /* It passed its self-test, but lost its race. */
    SLOWER,
    FAILED,
};

/* A bit for each tier that is on. */
unsigned tiers_on(const clatch_backend_device *device);
const clatch_tier_info *known_tier_info(const clatch_backend_device *device, enum tier tier);

enum standing standing_of(const clatch_backend_device *device, const struct target *target);

/* Whether it has a self-test still to run, and how that must be dispatched. */
bool is_untested(const clatch_backend_device *device, const struct target *target);
struct forced testing(const clatch_backend_device *device, const struct target *target);

/* Runs what is left of its self-test and race. An error leaves the target untested, so that a later
 * task tries again. */
clatch_status reach_verdict(clatch_backend_device *device, const struct target *target);

/* Both tell the log and the tier's info, once, for the reason in the thread's message. After a
 * setback the target stays in use. */
void mark_setback(clatch_backend_device *device, const struct target *target);
void mark_failed(clatch_backend_device *device, const struct target *target);

/* What had given way in its tier when it failed. */
const char *failure_of(const clatch_backend_device *device, const struct target *target);
