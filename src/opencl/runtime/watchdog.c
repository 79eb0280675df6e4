#include "opencl/runtime/watchdog.h"

#include "base/numbers.h"
#include "base/task.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/work.h"

enum {
    /* A sixth of the shortest timeout known, for what the estimate misses. */
    DEFAULT_MICROSECONDS = 100000,
    /* A quarter of the peak at 1 GHz. The clock that drivers report is often not the real one. */
    LANE_WORK_PER_MICROSECOND = 250,
};

/* Only NVIDIA's driver tells. */
static bool may_have_watchdog(const clatch_backend_device *device)
{
    cl_bool has_timeout = device->info.type != CLATCH_DEVICE_CPU;
    if (device->nvidia_version)
        QUERY_DEVICE(has_timeout, device, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV);
    return has_timeout;
}

void watchdog_describe(clatch_backend_device *device)
{
    int64_t microseconds = device->config->launch_microseconds;
    if (!microseconds && may_have_watchdog(device))
        microseconds = DEFAULT_MICROSECONDS;
    if (microseconds > 0)
        device->most_job_work = (double)microseconds * LANE_WORK_PER_MICROSECOND *
                                traits_of(device)->lanes_per_unit * device->info.compute_units;
}

/* A piece is a whole number of groups for each core, since fewer would take as long. */
static void cut(const clatch_backend_device *device, struct launch *launch)
{
    if (launch->work <= device->most_job_work || launch->variant.define_count == MAX_DEFINES)
        return;
    const int64_t cores = core_count(device);
    const int64_t fitting =
        (int64_t)((double)launch->groups * device->most_job_work / launch->work);
    const int64_t groups = max_i64(fitting / cores, 1) * cores;
    if (groups >= launch->groups)
        return;
    launch->piece_groups = groups;
    launch->stays_apart = true;
    define(launch, "IN_PIECES", 1);
}

/* Which of a task's kernels does the work is not known here, so each is taken to do all of it. */
void watchdog_cut(struct recipe *recipe, const clatch_task *task, size_t first)
{
    if (recipe->device->most_job_work == 0)
        return;
    const double work = task_work(task);
    struct launch *const begin = recipe->launches + first, *const end =
                                                               recipe->launches + recipe->count;
    for (struct launch *launch = begin; launch < end; launch++) {
        int64_t groups = 0;
        for (const struct launch *other = begin; other < end; other++)
            groups += other->variant.family == launch->variant.family ? other->groups : 0;
        launch->work = work * (double)launch->groups / (double)max_i64(groups, 1);
        cut(recipe->device, launch);
    }
}

clatch_status watchdog_admit(clatch_queue *queue, double work)
{
    if (watchdog_parts(queue->device, queue->unflushed_work, work))
        TRY(queue_flush(queue));
    queue->unflushed_work += work;
    return CLATCH_OK;
}

int64_t steps_of_launch(const struct recipe *recipe, const clatch_task *task, int64_t steps)
{
    const double allowed = recipe->device->most_job_work / (double)core_count(recipe->device),
                 needed = task_work(task) / (double)task_batch_count(task);
    return max_i64(1, allowed > 0 && needed > allowed ? (int64_t)((double)steps * allowed / needed)
                                                      : steps);
}
