#include "opencl/tuning/tiers.h"

#include "base/numbers.h"
#include "opencl/tuning/problems.h"
#include "opencl/tuning/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    /* The tier that this one builds on. */
    enum tier base;
    /* The range of NVIDIA compute capabilities, if it is a tier for NVIDIA. */
    int first_version, last_version;
    const char *needs;
    struct trial_shape self_test;
} definitions[TIER_COUNT] = {
    [TIER_PORTABLE] = {.name = "portable"},
    [TIER_SIMD] = {"simd", TIER_PORTABLE, 0, 0, "a CPU device", {CLATCH_F32, 19, 72, 40}},
    [TIER_WARP] = {"warp",
                   TIER_PORTABLE,
                   80,
                   INT32_MAX,
                   "NVIDIA's driver and sm_80 or later",
                   {CLATCH_F16, 1, 72, 1024}},
    [TIER_MMA] = {"mma",
                  TIER_WARP,
                  80,
                  INT32_MAX,
                  "NVIDIA's driver and sm_80 or later",
                  {CLATCH_F16, 72, 136, 264}},
    [TIER_WGMMA] =
        {"wgmma", TIER_MMA, 90, 90, "NVIDIA's driver and sm_90", {CLATCH_F16, 72, 136, 1000}},
};

struct tiers {
    enum tier highest;
    struct mutex lock;
    struct {
        atomic_bool decided;
        clatch_tier_info info;
        char reason[512];
    } of[TIER_COUNT];
};

clatch_status tier_by_name(const char *name, enum tier *tier)
{
    for (*tier = 0; *tier < TIER_COUNT; ++*tier)
        if (name ? !strcmp(name, definitions[*tier].name) : *tier == TIER_COUNT - 1)
            return CLATCH_OK;
    return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                "there is no kernel tier \"%s\"; the tiers are portable, simd, warp, mma and wgmma",
                name);
}

clatch_status tiers_create(clatch_backend_device *device, enum tier highest)
{
    device->tiers = malloc(sizeof *device->tiers);
    if (!device->tiers)
        return FAIL_NO_HOST_MEMORY();
    *device->tiers = (struct tiers){.highest = highest};
    return CLATCH_OK;
}

void tiers_release(clatch_backend_device *device)
{
    free(device->tiers);
}

static bool has_hardware(const clatch_backend_device *device, enum tier tier)
{
    if (tier == TIER_SIMD)
        return device->info.type == CLATCH_DEVICE_CPU;
    return device->nvidia_version >= definitions[tier].first_version &&
           device->nvidia_version <= definitions[tier].last_version;
}

static clatch_status self_test(clatch_backend_device *device, enum tier tier)
{
    struct forced forced = {.problem = PROBLEM_COUNT};
    for (enum tier each = tier; each != TIER_PORTABLE; each = definitions[each].base)
        forced.tiers |= 1U << each;
    struct trial *trial;
    TRY(trial_create(device, definitions[tier].self_test, 1, &trial));
    const clatch_status status = trial_check(trial, &forced);
    trial_release(trial);
    return status;
}

/* Fails with the reason why the tier is off. Its base has been decided. */
static clatch_status examine(clatch_backend_device *device, enum tier tier)
{
    const struct tiers *tiers = device->tiers;
    const enum tier base = definitions[tier].base;
    if (tier == TIER_PORTABLE)
        return CLATCH_OK;
    if (!has_hardware(device, tier))
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "needs %s", definitions[tier].needs);
    if (tier > tiers->highest)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the highest tier allowed is %s",
                    definitions[tiers->highest].name);
    if (tiers->of[base].info.off_reason)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "needs the %s tier", definitions[base].name);
    if (self_test(device, tier) == CLATCH_OK)
        return CLATCH_OK;
    error_set("its self-test failed: %s", error_message());
    device_log(device, CLATCH_LOG_WARNING, "the %s tier is off, because %s", definitions[tier].name,
               error_message());
    return CLATCH_ERROR_DEVICE;
}

static void decide_up_to(clatch_backend_device *device, enum tier last)
{
    struct tiers *tiers = device->tiers;
    mutex_lock(&tiers->lock);
    for (enum tier tier = 0; tier <= last; tier++) {
        if (tiers->of[tier].decided)
            continue;
        clatch_tier_info *info = &tiers->of[tier].info;
        *info = (clatch_tier_info){.size = sizeof *info, .name = definitions[tier].name};
        if (examine(device, tier) != CLATCH_OK) {
            snprintf(tiers->of[tier].reason, sizeof tiers->of[tier].reason, "%s", error_message());
            info->off_reason = tiers->of[tier].reason;
        }
        tiers->of[tier].decided = true;
    }
    mutex_unlock(&tiers->lock);
}

const clatch_tier_info *tier_info(clatch_backend_device *device, size_t tier)
{
    if (tier >= TIER_COUNT)
        return NULL;
    if (!device->tiers->of[tier].decided)
        decide_up_to(device, (enum tier)tier);
    return &device->tiers->of[tier].info;
}

bool has_tier(const struct recipe *recipe, enum tier tier)
{
    return recipe->forced ? recipe->forced->tiers >> tier & 1
                          : !tier_info(recipe->device, tier)->off_reason;
}
