#include "opencl/ops/dispatch.h"

#include "opencl/ops/choose.h"
#include "opencl/runtime/watchdog.h"

#include <inttypes.h>

static clatch_status choose_by_kind(struct recipe *recipe, const clatch_task *task)
{
#define CHOOSER(kind, name, cpu, opencl, ...) [kind] = (opencl),
    static chooser *const choosers[] = {TASK_KINDS(CHOOSER)};
    if ((size_t)task->kind >= COUNT_OF(choosers) || !choosers[task->kind])
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "there is no kernel for tasks of kind %d",
                    task->kind);
    return choosers[task->kind](recipe, task);
}

/* Lowers the recipe's group limit if a kernel cannot run in the group that it was built for. A
 * failure that does not come from the task's size has a `culprit`. */
static clatch_status find_programs(struct recipe *recipe, const clatch_task *task, size_t first,
                                   const struct target **culprit)
{
    if ((uint64_t)recipe->scratch_needed > recipe->device->info.max_allocation_bytes)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "it needs %" PRId64 " bytes of scratch memory at once", recipe->scratch_needed);
    for (size_t i = first; i < recipe->count; i++) {
        struct launch *launch = &recipe->launches[i];
        const char *name = launch->variant.family->name;
        launch->task = task;
        *culprit = launch->groups > INT32_MAX ? NULL : launch->target;
        if (!*culprit)
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the %s kernel needs too many groups", name);
        TRY(program_get(recipe->device, &launch->variant, recipe->workshop, &launch->program));
        if (!launch->program)
            continue;
        /* A compiler may need more local memory than the arrays that the chooser counted. */
        if (launch->program->local_bytes > recipe->device->local_bytes) {
            recipe->group_limit = launch->variant.group / 2;
            return FAIL(CLATCH_ERROR_UNSUPPORTED,
                        "the %s kernel does not fit the device's local memory", name);
        }
        const int limit = launch->program->group_limit;
        if (launch->variant.group > limit) {
            recipe->group_limit = (int)min_i64(recipe->group_limit, limit);
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the %s kernel only runs in groups of %d", name,
                        limit);
        }
    }
    return CLATCH_OK;
}

/* A self-test proves nothing unless it reaches its target. */
static clatch_status require_tested(const struct recipe *recipe)
{
    const struct target *tested = recipe->forced ? recipe->forced->tested : NULL;
    bool reached = !tested || tested == recipe->lanes || tested->family == FAMILY_CHAINS;
    for (size_t i = 0; !reached && i < recipe->count; i++)
        reached = recipe->launches[i].target == tested;
    return reached ? CLATCH_OK : FAIL(CLATCH_ERROR_UNSUPPORTED, "the task does not reach it");
}

clatch_status dispatch(struct recipe *recipe, const clatch_task *task)
{
    recipe->scratch_used = 0;
    recipe->is_portable = false;
    const struct recipe before = *recipe;
    for (int limit = recipe->device->group_limit;; recipe_rewind(recipe, &before)) {
        recipe->group_limit = limit;
        TRY(choose_lanes(recipe));
        TRY(choose_by_kind(recipe, task));
        watchdog_cut(recipe, task, before.count);
        const struct target *culprit = NULL;
        const clatch_status status = find_programs(recipe, task, before.count, &culprit);
        if (status == CLATCH_OK)
            return require_tested(recipe);
        if (status != CLATCH_ERROR_UNSUPPORTED && status != CLATCH_ERROR_BUILD)
            return status;
        if (recipe->group_limit >= 1 && recipe->group_limit < limit)
            limit = recipe->group_limit;
        else if (give_way(recipe, culprit))
            limit = recipe->device->group_limit;
        else
            return status;
    }
}
