#include "backend/tiers.h"

#include "base/error.h"

#include <string.h>

const struct tier_definition tiers[TIER_COUNT] = {
    [TIER_PORTABLE] = {"portable", TIER_PORTABLE, 0, NULL},
    [TIER_SIMD] = {"simd", TIER_PORTABLE, FEATURE_CPU, "needs a CPU device"},
    [TIER_SUBGROUP] = {"subgroup", TIER_PORTABLE,
                       FEATURE_SHUFFLES | FEATURE_BYTE_DOTS | FEATURE_HALVES,
                       "needs sub-group shuffles, integer dot products or f16"},
    [TIER_WARP] = {"warp", TIER_SUBGROUP, FEATURE_PTX, "needs NVIDIA's driver and sm_61 or later"},
    [TIER_MATRIX] = {"matrix", TIER_SUBGROUP, FEATURE_MATRIX,
                     "needs Intel's XMX, AMD's WMMA or NVIDIA's tensor cores"},
    [TIER_MMA] = {"mma", TIER_WARP, FEATURE_MMA, "needs NVIDIA's driver and sm_75 or later"},
    [TIER_WGMMA] = {"wgmma", TIER_MMA, FEATURE_WGMMA, "needs NVIDIA's driver and sm_90"},
};

enum tier tier_by_name(const char *name)
{
    enum tier tier = name ? 0 : TIER_COUNT - 1;
    while (name && tier < TIER_COUNT && strcmp(name, tiers[tier].name) != 0)
        tier++;
    return tier;
}

void list_tiers_in_error(void)
{
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        error_set("%s%s %s", error_message(), tier ? "," : "", tiers[tier].name);
}

unsigned tier_with_bases(enum tier tier)
{
    unsigned bits = 1U << TIER_PORTABLE;
    for (; tier != TIER_PORTABLE; tier = tiers[tier].base)
        bits |= 1U << tier;
    return bits;
}
