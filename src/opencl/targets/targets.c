/* Picks the target that takes a task. */
#include "opencl/targets/targets.h"

#include "opencl/runtime/workshop.h"
#include "opencl/targets/verdicts.h"

/* Whether the self-test has to wait for programs that are ordered. */
static bool awaits_workshop(const struct recipe *recipe, const struct target *target)
{
    if (!recipe->workshop || !is_untested(recipe->device, target))
        return false;
    const size_t deferrals = recipe->workshop->deferrals;
    const struct forced forced = testing(recipe->device, target);
    trial_order(recipe->workshop, &target->self_test, &forced);
    return recipe->workshop->deferrals > deferrals;
}

bool has_tier(const struct recipe *recipe, enum tier tier)
{
    const unsigned allowed = recipe->forced        ? recipe->forced->tiers
                             : recipe->is_portable ? 1U << TIER_PORTABLE
                                                   : tiers_on(recipe->device);
    return allowed >> tier & 1;
}

static bool is_left(const struct recipe *recipe, const struct target *target)
{
    const struct target *tested = recipe->forced ? recipe->forced->tested : NULL;
    if (tested && tested->family == target->family)
        return target == tested;
    /* A self-test may need another target, however slow that is. */
    return has_tier(recipe, target->tier) && device_has(recipe->device, target->needs) &&
           standing_of(recipe->device, target) <= (tested ? SLOWER : PASSED);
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
        if (target->family == family && standing_of(device, target) == FAILED)
            error_set("no kernel takes it, since these gave way: %s", failure_of(device, target));
}

/* Lanes that lost their race still serve the kernels that build on them. */
static const struct target *lanes_for(const struct recipe *recipe, const struct target *target)
{
    if (target->tier < TIER_SUBGROUP || recipe->lanes->tier >= TIER_SUBGROUP)
        return recipe->lanes;
    const struct target *lanes = targets;
    while (lanes->tier != TIER_SUBGROUP)
        lanes++;
    return lanes;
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
        recipe->lanes = lanes_for(recipe, target);
        const clatch_status status = target++->choose(recipe, task);
        recipe->target = before.target;
        recipe->lanes = before.lanes;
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
    if (blames_lanes && culprit)
        mark_setback(device, recipe->lanes);
    else if (can_go)
        mark_failed(device, culprit);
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
    return known_tier_info(device, tier);
}
