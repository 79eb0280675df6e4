#include "opencl/ops/dispatch.h"

#include "opencl/ops/choose.h"

#include <inttypes.h>

static clatch_status choose_by_kind(struct recipe *recipe, const clatch_task *task)
{
#define CHOOSER(kind, name, cpu, opencl, ...) [kind] = (opencl),
    static clatch_status (*const choosers[])(struct recipe *,
                                             const clatch_task *) = {TASK_KINDS(CHOOSER)};
    if ((size_t)task->kind >= COUNT_OF(choosers) || !choosers[task->kind])
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "there is no kernel for tasks of kind %d",
                    task->kind);
    return choosers[task->kind](recipe, task);
}

/* Lowers the recipe's group limit if a kernel cannot run in the group that it was built for. */
static clatch_status find_programs(struct recipe *recipe, size_t first)
{
    if ((uint64_t)recipe->scratch_needed > recipe->device->info.max_allocation_bytes)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "it needs %" PRId64 " bytes of scratch memory at once", recipe->scratch_needed);
    for (size_t i = first; i < recipe->count; i++) {
        struct launch *launch = &recipe->launches[i];
        const char *name = launch->variant.family->name;
        if (launch->groups > INT32_MAX)
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the %s kernel needs too many groups", name);
        TRY(program_get(recipe->device, &launch->variant, &launch->program));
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

clatch_status dispatch(struct recipe *recipe, const clatch_task *task)
{
    const size_t first = recipe->count;
    recipe->group_limit = recipe->device->group_limit;
    for (;;) {
        const int limit = recipe->group_limit;
        recipe->count = first;
        recipe->scratch_used = 0;
        TRY(choose_by_kind(recipe, task));
        const clatch_status status = find_programs(recipe, first);
        if (recipe->group_limit == limit || recipe->group_limit < 1)
            return status;
    }
}
