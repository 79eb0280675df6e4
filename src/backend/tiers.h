/* An OpenCL tier is the hardware that some targets need, under the name that users know it by. The
 * core knows them too, since without a driver the plugin is never opened to be asked. */
#pragma once

#include <stdbool.h>

enum tier {
    TIER_PORTABLE,
    TIER_SIMD,
    TIER_SUBGROUP,
    TIER_WARP,
    TIER_MATRIX,
    TIER_MMA,
    TIER_WGMMA,
    TIER_COUNT
};

/* What a device may have that tiers and targets need. */
enum feature {
    FEATURE_CPU = 1 << 0,
    FEATURE_SHUFFLES = 1 << 1,
    FEATURE_BYTE_DOTS = 1 << 2,
    FEATURE_HALVES = 1 << 3,
    /* Matrix units, for f16 and for bf16. */
    FEATURE_MATRIX = 1 << 4,
    FEATURE_MATRIX_BF16 = 1 << 5,
    /* NVIDIA's inline PTX, and two instructions of it. */
    FEATURE_PTX = 1 << 6,
    FEATURE_MMA = 1 << 7,
    FEATURE_WGMMA = 1 << 8,
};

extern const struct tier_definition {
    const char *name;
    /* The tier that this one builds on. */
    enum tier base;
    /* A device needs one of these, if there are any. */
    unsigned features;
    /* What to say where it does not suit. */
    const char *needs;
} tiers[TIER_COUNT];

/* NULL names the highest tier. TIER_COUNT if there is none of that name. */
enum tier tier_by_name(const char *name);

/* Appends their names to the thread's message. */
void list_tiers_in_error(void);

/* A bit for the tier, and for each that it builds on. */
unsigned tier_with_bases(enum tier tier);
