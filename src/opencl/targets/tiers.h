/* A tier is the hardware that some targets need, under the name that users know it by. */
#pragma once

#include "opencl/runtime/device.h"

enum tier {
    TIER_PORTABLE,
    TIER_SIMD,
    TIER_WARP,
    TIER_MMA,
    TIER_WGMMA,
    TIER_COUNT
};

extern const struct tier_definition {
    const char *name;
    /* The tier that this one builds on. */
    enum tier base;
    bool needs_cpu;
    /* The bounds of a device's `nvidia_version`. */
    int least_sm, most_sm;
    /* What to say where it does not suit. */
    const char *needs;
} tiers[TIER_COUNT];

/* NULL names the highest tier. */
clatch_status tier_by_name(const char *name, enum tier *tier);

/* A bit for the tier, and for each that it builds on. */
unsigned tier_with_bases(enum tier tier);
