#include "opencl/targets/tiers.h"

#include <limits.h>
#include <string.h>

const struct tier_definition tiers[TIER_COUNT] = {
    [TIER_PORTABLE] = {"portable", TIER_PORTABLE, false, 0, INT_MAX, NULL},
    [TIER_SIMD] = {"simd", TIER_PORTABLE, true, 0, INT_MAX, "needs a CPU device"},
    [TIER_WARP] = {"warp", TIER_PORTABLE, false, 80, INT_MAX,
                   "needs NVIDIA's driver and sm_80 or later"},
    [TIER_MMA] = {"mma", TIER_WARP, false, 80, INT_MAX, "needs NVIDIA's driver and sm_80 or later"},
    [TIER_WGMMA] = {"wgmma", TIER_MMA, false, 90, 90, "needs NVIDIA's driver and sm_90"},
};

clatch_status tier_by_name(const char *name, enum tier *tier)
{
    for (*tier = 0; *tier < TIER_COUNT; ++*tier)
        if (name ? !strcmp(name, tiers[*tier].name) : *tier == TIER_COUNT - 1)
            return CLATCH_OK;
    error_set("there is no kernel tier \"%s\"; the tiers are", name);
    for (enum tier each = 0; each < TIER_COUNT; each++)
        error_set("%s%s %s", error_message(), each ? "," : "", tiers[each].name);
    return CLATCH_ERROR_INVALID_ARGUMENT;
}

unsigned tier_with_bases(enum tier tier)
{
    unsigned bits = 1U << TIER_PORTABLE;
    for (; tier != TIER_PORTABLE; tier = tiers[tier].base)
        bits |= 1U << tier;
    return bits;
}
