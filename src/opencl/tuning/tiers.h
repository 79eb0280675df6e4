/* Kernel tiers. One above the portable tier is used only where its self-test has passed. */
#ifndef CLATCH_OPENCL_TIERS_H
#define CLATCH_OPENCL_TIERS_H

#include "opencl/runtime/recipe.h"

enum tier {
    TIER_PORTABLE,
    /* Kernels shaped for CPU drivers: no local memory, and one work-item in a group. */
    TIER_SIMD,
    /* NVIDIA's shuffles, conversions and byte permutes, as inline PTX. */
    TIER_WARP,
    TIER_MMA,
    TIER_WGMMA,
    TIER_COUNT
};

/* NULL names the highest tier. */
clatch_status tier_by_name(const char *name, enum tier *tier);

clatch_status tiers_create(clatch_backend_device *device, enum tier highest);
void tiers_release(clatch_backend_device *device);

/* Both run the tier's self-test the first time. */
const clatch_tier_info *tier_info(clatch_backend_device *device, size_t tier);
bool has_tier(const struct recipe *recipe, enum tier tier);

#endif
