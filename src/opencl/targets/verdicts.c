#include "opencl/targets/verdicts.h"

#include "opencl/targets/race.h"

#include <stdio.h>
#include <stdlib.h>

/* A tier's info as from some event on. Callers may still be reading the one before. */
struct news {
    clatch_tier_info info;
    char text[2048];
};

struct verdict {
    _Atomic(enum standing) standing;
    struct news race, failure;
};

struct verdicts {
    /* Held to change anything here, and so during a self-test. Reading needs no lock. */
    struct mutex lock;
    atomic_uint tiers;
    bool holds_races;
    const clatch_tier_info *_Atomic infos[TIER_COUNT];
    clatch_tier_info first_infos[TIER_COUNT];
    char above_highest[64];
    struct verdict of[];
};

clatch_status targets_create(clatch_backend_device *device, enum tier highest)
{
    size_t count = 0;
    while (targets[count].name)
        count++;
    struct verdicts *made = device->verdicts = calloc(1, sizeof *made + count * sizeof *made->of);
    REQUIRE_MEMORY(made);
    const bool is_named = highest == TIER_SUBGROUP || highest == TIER_MATRIX;
    /* NVIDIA's cards are the ones that have been timed. */
    made->holds_races = !is_named && !device->nvidia_version;
    snprintf(made->above_highest, sizeof made->above_highest, "the highest tier allowed is %s",
             tiers[highest].name);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        clatch_tier_info *info = &made->first_infos[tier];
        *info = (clatch_tier_info){.size = sizeof *info, .name = tiers[tier].name};
        if (tiers[tier].features && !(tiers[tier].features & device->features.present))
            info->off_reason = tiers[tier].needs;
        else if (tier > highest)
            info->off_reason = made->above_highest;
        else if (tier == TIER_SUBGROUP && device_has(device, FEATURE_CPU) && !is_named)
            info->off_reason = "a CPU device has it only when it is named";
        else
            info->off_reason = made->first_infos[tiers[tier].base].off_reason;
        made->tiers |= (unsigned)!info->off_reason << tier;
        made->infos[tier] = info;
    }
    return CLATCH_OK;
}

void targets_release(clatch_backend_device *device)
{
    free(device->verdicts);
}

unsigned tiers_on(const clatch_backend_device *device)
{
    return device->verdicts->tiers;
}

const clatch_tier_info *known_tier_info(const clatch_backend_device *device, enum tier tier)
{
    return device->verdicts->infos[tier];
}

static struct verdict *verdict_on(const clatch_backend_device *device, const struct target *target)
{
    return &device->verdicts->of[target - targets];
}

enum standing standing_of(const clatch_backend_device *device, const struct target *target)
{
    return verdict_on(device, target)->standing;
}

const char *failure_of(const clatch_backend_device *device, const struct target *target)
{
    return verdict_on(device, target)->failure.text;
}

/* Whether its tier has nothing else to offer. Targets without a race only serve those with one. */
static bool is_last_of_tier(const clatch_backend_device *device, const struct target *target)
{
    for (const struct target *other = targets; other->name; other++)
        if (other != target && other->tier == target->tier && device_has(device, other->needs) &&
            standing_of(device, other) <= PASSED && (other->race.kind || !target->race.kind))
            return false;
    return true;
}

/* Appends the target's name and the thread's message to `earlier`, which may be NULL. */
static const char *extend(struct news *news, const char *earlier, const struct target *target)
{
    snprintf(news->text, sizeof news->text, "%s%s%s: %.300s", earlier ? earlier : "",
             earlier ? "; " : "", target->name, error_message());
    return news->text;
}

static void report(clatch_backend_device *device, const struct target *target, bool ends_tier)
{
    struct news *news = &verdict_on(device, target)->failure;
    if (news->text[0])
        return;
    device_log(device, CLATCH_LOG_WARNING, "%s gave way: %s", target->name, error_message());
    news->info = *known_tier_info(device, target->tier);
    news->info.gave_way = extend(news, news->info.gave_way, target);
    if (ends_tier)
        news->info.off_reason = news->text;
    device->verdicts->infos[target->tier] = &news->info;
}

static void fail(clatch_backend_device *device, const struct target *target)
{
    report(device, target, target->family == FAMILY_LANES || is_last_of_tier(device, target));
    verdict_on(device, target)->standing = FAILED;
}

void mark_setback(clatch_backend_device *device, const struct target *target)
{
    LOCK_SCOPE(&device->verdicts->lock);
    report(device, target, false);
}

void mark_failed(clatch_backend_device *device, const struct target *target)
{
    LOCK_SCOPE(&device->verdicts->lock);
    fail(device, target);
}

/* A kernel of any vendor is tested on NVIDIA's lanes, where it will run on those. */
struct forced testing(const clatch_backend_device *device, const struct target *target)
{
    const unsigned own = tier_with_bases(target->tier);
    const unsigned lanes = own >> TIER_SUBGROUP & 1 ? tiers_on(device) & 1U << TIER_WARP : 0;
    return (struct forced){.tiers = own | lanes, .tested = target, .problem = PROBLEM_COUNT};
}

/* A driver that refuses a call may do so for this kernel, for every kernel, or just once. The
 * target is to blame only if a plain sum works between two refusals. */
static clatch_status try_out(clatch_backend_device *device, const struct target *target)
{
    static const struct trial_shape sum = {&sum_trial, CLATCH_F32, CLATCH_F32, 1, 8, 0, F32_SUMS};
    static const struct forced portable = {.tiers = 1U << TIER_PORTABLE, .problem = PROBLEM_COUNT};
    const struct forced forced = testing(device, target);
    clatch_status status = trial_run(device, &target->self_test, &forced);
    if (status == CLATCH_ERROR_DEVICE) {
        status = trial_run(device, &sum, &portable);
        if (status == CLATCH_ERROR_DEVICE || status == CLATCH_ERROR_OUT_OF_MEMORY)
            return status;
        status = trial_run(device, &target->self_test, &forced);
    }
    return status == CLATCH_OK || status == CLATCH_ERROR_OUT_OF_MEMORY ? status
                                                                       : CLATCH_ERROR_UNSUPPORTED;
}

static enum standing hold_race(clatch_backend_device *device, const struct target *target)
{
    const struct forced forced = testing(device, target);
    double gain = 0;
    if (race(device, &target->race, &forced, &gain) == CLATCH_OK)
        error_set("%.2f x", gain);
    const bool wins = gain >= WINNING_GAIN;
    device_log(device, CLATCH_LOG_INFO, "%s %s its trial: %s", target->name, wins ? "won" : "lost",
               error_message());
    struct news *news = &verdict_on(device, target)->race;
    news->info = *known_tier_info(device, target->tier);
    news->info.trials = extend(news, news->info.trials, target);
    if (!wins && is_last_of_tier(device, target))
        news->info.off_reason = "none of its kernels beat the tiers below in a trial";
    device->verdicts->infos[target->tier] = &news->info;
    return wins ? PASSED : SLOWER;
}

static clatch_status run_self_test(clatch_backend_device *device, const struct target *target)
{
    struct verdicts *verdicts = device->verdicts;
    const clatch_status status = try_out(device, target);
    if (status == CLATCH_OK) {
        verdict_on(device, target)->standing =
            verdicts->holds_races && target->race.kind ? hold_race(device, target) : PASSED;
        return CLATCH_OK;
    }
    if (status != CLATCH_ERROR_UNSUPPORTED)
        return FAIL(status, "the self-test of %s could not run: %s", target->name, error_message());
    error_set("its self-test failed: %s", error_message());
    /* No kernel of a tier can do without its lanes, or those of the tiers that it builds on. */
    for (enum tier tier = 0; target->family == FAMILY_LANES && tier < TIER_COUNT; tier++)
        if (verdicts->tiers >> tier & tier_with_bases(tier) >> target->tier & 1) {
            verdicts->tiers &= ~(1U << tier);
            verdicts->first_infos[tier].off_reason =
                "the lanes that it needs failed their self-test";
        }
    fail(device, target);
    return CLATCH_OK;
}

bool is_untested(const clatch_backend_device *device, const struct target *target)
{
    return verdict_on(device, target)->standing == UNTESTED && target->self_test.kind;
}

clatch_status reach_verdict(clatch_backend_device *device, const struct target *target)
{
    if (!is_untested(device, target))
        return CLATCH_OK;
    LOCK_SCOPE(&device->verdicts->lock);
    return is_untested(device, target) ? run_self_test(device, target) : CLATCH_OK;
}
