#include "opencl/targets/targets.h"

#include "opencl/runtime/workshop.h"
#include "opencl/tuning/problems.h"

#include <stdio.h>
#include <stdlib.h>

enum standing {
    UNTESTED,
    PASSED,
    FAILED,
};

struct verdict {
    _Atomic(enum standing) standing;
    /* Its tier, as from its failure on. Callers may still be reading the one before. */
    clatch_tier_info info;
    char text[2048];
};

struct verdicts {
    /* Held to change anything here, and so during a self-test. Reading needs no lock. */
    struct mutex lock;
    /* A bit for each tier that is on. */
    atomic_uint tiers;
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
    snprintf(made->above_highest, sizeof made->above_highest, "the highest tier allowed is %s",
             tiers[highest].name);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        clatch_tier_info *info = &made->first_infos[tier];
        *info = (clatch_tier_info){.size = sizeof *info, .name = tiers[tier].name};
        if ((tiers[tier].needs_cpu && device->info.type != CLATCH_DEVICE_CPU) ||
            device->nvidia_version < tiers[tier].least_sm ||
            device->nvidia_version > tiers[tier].most_sm)
            info->off_reason = tiers[tier].needs;
        else if (tier > highest)
            info->off_reason = made->above_highest;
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

static struct verdict *verdict_on(const clatch_backend_device *device, const struct target *target)
{
    return &device->verdicts->of[target - targets];
}

/* Tells the log and the tier's info, once, for the reason in the thread's message. */
static void report(clatch_backend_device *device, const struct target *target, bool ends_tier)
{
    struct verdict *verdict = verdict_on(device, target);
    if (verdict->text[0])
        return;
    device_log(device, CLATCH_LOG_WARNING, "%s gave way: %s", target->name, error_message());
    verdict->info = *device->verdicts->infos[target->tier];
    const char *earlier = verdict->info.gave_way;
    snprintf(verdict->text, sizeof verdict->text, "%s%s%s: %.300s", earlier ? earlier : "",
             earlier ? "; " : "", target->name, error_message());
    verdict->info.gave_way = verdict->text;
    verdict->info.off_reason = ends_tier ? verdict->text : NULL;
    device->verdicts->infos[target->tier] = &verdict->info;
}

static void fail(clatch_backend_device *device, const struct target *target)
{
    bool is_last = true;
    for (const struct target *other = targets; other->name; other++)
        is_last &= other == target || other->tier != target->tier ||
                   verdict_on(device, other)->standing == FAILED;
    report(device, target, is_last || target->family == FAMILY_LANES);
    verdict_on(device, target)->standing = FAILED;
}

static struct forced testing(const struct target *target)
{
    return (struct forced){
        .tiers = tier_with_bases(target->tier), .tested = target, .problem = PROBLEM_COUNT};
}

/* A driver that refuses a call may do so for this kernel, for every kernel, or just once. The
 * target is to blame only if a plain sum works between two refusals. */
static clatch_status try_out(clatch_backend_device *device, const struct target *target)
{
    static const struct trial_shape sum = {&sum_trial, CLATCH_F32, CLATCH_F32, 1, 8, 0, F32_SUMS};
    static const struct forced portable = {.tiers = 1U << TIER_PORTABLE, .problem = PROBLEM_COUNT};
    const struct forced forced = testing(target);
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

static clatch_status run_self_test(clatch_backend_device *device, const struct target *target)
{
    struct verdicts *verdicts = device->verdicts;
    const clatch_status status = try_out(device, target);
    if (status == CLATCH_OK) {
        verdict_on(device, target)->standing = PASSED;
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

static bool is_untested(const clatch_backend_device *device, const struct target *target)
{
    return verdict_on(device, target)->standing == UNTESTED && target->self_test.kind;
}

/* Whether the self-test has to wait for programs that are ordered. */
static bool awaits_workshop(const struct recipe *recipe, const struct target *target)
{
    if (!recipe->workshop || !is_untested(recipe->device, target))
        return false;
    const size_t deferrals = recipe->workshop->deferrals;
    const struct forced forced = testing(target);
    trial_order(recipe->workshop, &target->self_test, &forced);
    return recipe->workshop->deferrals > deferrals;
}

/* An error leaves the target untested, so that a later task tries again. */
static clatch_status reach_verdict(clatch_backend_device *device, const struct target *target)
{
    if (!is_untested(device, target))
        return CLATCH_OK;
    LOCK_SCOPE(&device->verdicts->lock);
    return is_untested(device, target) ? run_self_test(device, target) : CLATCH_OK;
}

static bool is_left(const struct recipe *recipe, const struct target *target)
{
    const struct forced *forced = recipe->forced;
    if (forced && forced->tested && forced->tested->family == target->family)
        return target == forced->tested;
    if (target->needs_bf16 && !is_ampere_or_later(recipe->device))
        return false;
    const unsigned allowed = forced                ? forced->tiers
                             : recipe->is_portable ? 1U << TIER_PORTABLE
                                                   : recipe->device->verdicts->tiers;
    return allowed >> target->tier & 1 && verdict_on(recipe->device, target)->standing != FAILED;
}

/* Moves on to the first target that takes the task, or whose self-test cannot run, or to the end.
 * A trial starts no self-test, so that none waits for another. */
static clatch_status seek(const struct target **at, const struct recipe *recipe, enum family family,
                          const clatch_task *task)
{
    for (const struct target *target = *at; target->name; *at = ++target)
        if (target->family == family && is_left(recipe, target) &&
            (!target->accepts || target->accepts(recipe, task))) {
            if (!recipe->forced && !recipe->trusts_targets && !awaits_workshop(recipe, target))
                TRY(reach_verdict(recipe->device, target));
            if (is_left(recipe, target))
                break;
        }
    return CLATCH_OK;
}

const struct target *find_target(const struct recipe *recipe, enum family family,
                                 const clatch_task *task)
{
    const struct target *target = targets;
    seek(&target, recipe, family, task);
    return target->name ? target : NULL;
}

bool has_targets(const struct recipe *recipe, enum family family)
{
    for (const struct target *target = targets; target->name; target++)
        if (target->family == family && is_left(recipe, target))
            return true;
    return false;
}

clatch_status choose_lanes(struct recipe *recipe)
{
    recipe->lanes = targets;
    const clatch_status status = seek(&recipe->lanes, recipe, FAMILY_LANES, NULL);
    recipe->target = recipe->lanes;
    return status;
}

static void explain_refusal(const clatch_backend_device *device, enum family family)
{
    error_set("no kernel takes it");
    for (const struct target *target = targets; target->name; target++)
        if (target->family == family && verdict_on(device, target)->standing == FAILED)
            error_set("no kernel takes it, since these gave way: %s",
                      verdict_on(device, target)->text);
}

clatch_status choose_target(struct recipe *recipe, enum family family, const clatch_task *task)
{
    const struct recipe before = *recipe;
    const struct target *target = targets;
    TRY(seek(&target, recipe, family, task));
    if (!target->name)
        explain_refusal(recipe->device, family);
    while (target->name) {
        recipe->target = target;
        const clatch_status status = target++->choose(recipe, task);
        recipe->target = before.target;
        if (status != CLATCH_ERROR_UNSUPPORTED)
            return status;
        recipe_rewind(recipe, &before);
        TRY(seek(&target, recipe, family, task));
    }
    return CLATCH_ERROR_UNSUPPORTED;
}

bool give_way(struct recipe *recipe, const struct target *culprit)
{
    clatch_backend_device *device = recipe->device;
    if (recipe->forced)
        return false;
    /* The last portable target of a list stays, because its other variants may work. */
    const bool is_listed = culprit && culprit->family != FAMILY_LANES;
    const bool is_fast = is_listed && culprit->tier != TIER_PORTABLE;
    const bool can_go = is_fast || (is_listed && culprit[1].family == culprit->family);
    /* A shared kernel first gets another try on portable lanes, for this task alone. */
    const bool blames_lanes = !is_fast && recipe->lanes->tier != TIER_PORTABLE;
    recipe->is_portable |= blames_lanes;
    LOCK_SCOPE(&device->verdicts->lock);
    if (blames_lanes && culprit)
        report(device, recipe->lanes, false);
    else if (can_go)
        fail(device, culprit);
    return blames_lanes || can_go;
}

const clatch_tier_info *tier_info(clatch_backend_device *device, size_t tier)
{
    if (tier >= TIER_COUNT)
        return NULL;
    struct recipe recipe = {.device = device};
    if (tier != TIER_PORTABLE)
        choose_lanes(&recipe);
    for (const struct target *target = targets; tier != TIER_PORTABLE && target->name; target++)
        if (target->tier == tier && is_left(&recipe, target))
            reach_verdict(device, target);
    return device->verdicts->infos[tier];
}
