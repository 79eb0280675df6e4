/* An OpenCL tier is the hardware that some targets need, under the name that users know it by. The
 * core knows them too, since without a driver the plugin is never opened to be asked. */
#pragma once

#include <stdbool.h>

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

/* NULL names the highest tier. TIER_COUNT if there is none of that name. */
enum tier tier_by_name(const char *name);

/* Appends their names to the thread's message. */
void list_tiers_in_error(void);

/* A bit for the tier, and for each that it builds on. */
unsigned tier_with_bases(enum tier tier);
