/* The plugin's table and its one exported function. */
#include "opencl/instance.h"
#include "opencl/ops/chains.h"
#include "opencl/ops/dispatch.h"
#include "opencl/ops/narrowing.h"
#include "opencl/replay_trial.h"
#include "opencl/runtime/custom.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/replay.h"
#include "opencl/runtime/workshop.h"
#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <stdlib.h>

static size_t count_devices(const clatch_backend_instance *instance)
{
    return instance->device_count;
}

static clatch_backend_device *get_device(clatch_backend_instance *instance, size_t index)
{
    return index < instance->device_count ? &instance->devices[index] : NULL;
}

static const clatch_device_info *get_info(const clatch_backend_device *device)
{
    return &device->info;
}

static size_t count_tiers(const clatch_backend_device *device)
{
    (void)device;
    return TIER_COUNT;
}

static uint64_t get_counter(const clatch_backend_device *device, clatch_counter counter)
{
    switch (counter) {
    case CLATCH_COUNTER_KERNEL_LAUNCHES:
        return device->launches;
    case CLATCH_COUNTER_PROGRAMS_BUILT:
        return device->programs_built;
    case CLATCH_COUNTER_PROGRAMS_LOADED:
        return device->programs_loaded;
    case CLATCH_COUNTER_REPLAYED_LAUNCHES:
        return device->replay.launches;
    default:
        return 0;
    }
}

static clatch_status get_handles(clatch_backend_device *device, clatch_device_handles *handles)
{
    TRY(device_activate(device));
    *handles = (clatch_device_handles){device->api, device->context, device->id};
    return CLATCH_OK;
}

static const clatch_memory_info *get_memory_info(const clatch_memory *memory)
{
    return &memory->info;
}

static void *get_queue_handle(const clatch_queue *queue)
{
    return queue->handle;
}

struct clatch_plan {
    clatch_queue *queue;
    struct recipe recipe;
    struct replay replay;
};

static clatch_status run_task(clatch_queue *queue, const clatch_task *task)
{
    recipe_reset(&queue->recipe, queue);
    TRY(dispatch(&queue->recipe, task));
    return launch_recipe(queue, &queue->recipe);
}

static void plan_release(clatch_plan *plan)
{
    replay_forget(plan->queue, &plan->replay);
    recipe_free(&plan->recipe);
    free(plan);
}

static clatch_status write_plan(clatch_plan *plan, const clatch_task *tasks, size_t count,
                                struct workshop *workshop)
{
    recipe_reset(&plan->recipe, plan->queue);
    plan->recipe.workshop = workshop;
    plan->recipe.wants_chains = is_bound_by_launches(tasks, count);
    for (size_t i = 0; i < count; i++)
        TRY(dispatch(&plan->recipe, &tasks[i]));
    return form_chains(&plan->recipe);
}

/* A program is ordered only once, so the rounds end. Once all exist, there is only one. */
static clatch_status write_plan_in_rounds(clatch_plan *plan, const clatch_task *tasks, size_t count)
{
    for (;;) {
        struct workshop workshop = workshop_begin(plan->queue->device);
        const clatch_status status = write_plan(plan, tasks, count, &workshop);
        plan->recipe.workshop = NULL;
        workshop_finish(&workshop);
        if (!workshop.deferrals)
            return status;
    }
}

static clatch_status plan_create(clatch_queue *queue, const clatch_task *tasks, size_t count,
                                 clatch_plan **plan)
{
    clatch_plan *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    made->queue = queue;
    const clatch_status status = workshop_suits(queue->device)
                                     ? write_plan_in_rounds(made, tasks, count)
                                     : write_plan(made, tasks, count, NULL);
    if (status != CLATCH_OK) {
        plan_release(made);
        return status;
    }
    if (made->recipe.count >= LEAST_REPLAYED_LAUNCHES)
        made->replay.recorder = choose_recorder(queue);
    *plan = made;
    return CLATCH_OK;
}

static clatch_status plan_run(clatch_plan *plan)
{
    TRY(replay_run(plan->queue, &plan->recipe, &plan->replay));
    return queue_flush(plan->queue);
}

static const clatch_backend_interop interop = {
    .size = sizeof interop,
    .device_handles = get_handles,
    .memory_create_in = memory_create_in,
    .memory_adopt = memory_adopt,
    .sub_buffer_create = sub_buffer_create,
    .memory_info = get_memory_info,
    .map = memory_map,
    .unmap = memory_unmap,
    .queue_create_timed = queue_create_timed,
    .queue_adopt = queue_adopt,
    .queue_handle = get_queue_handle,
    .queue_wait_for_handles = queue_wait_for_handles,
    .fence_handle = fence_handle,
    .fence_time = fence_time,
    .program_create = custom_program_create,
    .program_binary = custom_program_binary,
    .program_release = custom_program_release,
    .kernel_create = custom_kernel_create,
    .kernel_release = custom_kernel_release,
    .kernel_launch = custom_kernel_launch,
    .pinned_create = pinned_create,
    .write_async = transfer_write_async,
    .read_async = transfer_read_async,
    .queue_wait_across = queue_wait_across,
};

static const clatch_backend table = {
    .size = sizeof table,
    .last_error = error_message,
    .open = instance_open,
    .close = instance_close,
    .device_count = count_devices,
    .device = get_device,
    .device_info = get_info,
    .tier_count = count_tiers,
    .tier = tier_info,
    .counter = get_counter,
    .tune = tune,
    .memory_create = memory_create,
    .memory_release = memory_release,
    .queue_create = queue_create,
    .queue_release = queue_release,
    .queue_finish = queue_finish,
    .write = transfer_write,
    .read = transfer_read,
    .fence_create = fence_create,
    .fence_release = fence_release,
    .fence_wait = fence_wait,
    .fence_query = fence_query,
    .queue_wait = queue_wait,
    .run = run_task,
    .plan_create = plan_create,
    .plan_release = plan_release,
    .plan_run = plan_run,
    .interop = &interop,
    .input_type = narrowed_input_type,
};

const clatch_backend *clatch_plugin_entry(uint32_t abi_version, const char **reason)
{
    const bool known = abi_version == CLATCH_PLUGIN_ABI_VERSION;
    if (!known)
        error_set("the OpenCL plugin has ABI version %d, and version %u was asked for; build the "
                  "host with the headers of the plugin's release",
                  CLATCH_PLUGIN_ABI_VERSION, abi_version);
    if (reason)
        *reason = known ? NULL : error_message();
    return known ? &table : NULL;
}
