/* Keeps work short enough for a system that resets a busy GPU, as i915 does after 640 ms and
 * Windows after 2 s. A long launch runs in pieces of its work-groups, and a queue is flushed before
 * it holds more than the limit, since a driver may submit all that it holds as one job. */
#pragma once

#include "opencl/runtime/recipe.h"

/* Fills `device->most_job_work`, once the device's type and size are known. */
void watchdog_describe(clatch_backend_device *device);

/* Shares the task's work among the recipe's launches from `first` on, and cuts the long ones. Their
 * programs must not have been chosen yet. */
void watchdog_cut(struct recipe *recipe, const clatch_task *task, size_t first);

/* Whether `added` work has to go into another job than what is `held`. */
static inline bool watchdog_parts(const clatch_backend_device *device, double held, double added)
{
    return held > 0 && held + added > device->most_job_work;
}

/* Flushes the queue if it has no room for that work, which the caller then enqueues. */
clatch_status watchdog_admit(clatch_queue *queue, double work);

/* A group cannot be cut short. So where one takes all the steps of a batch entry, a launch gets
 * only as many of them as one core does in the time of a job. */
int64_t steps_of_launch(const struct recipe *recipe, const clatch_task *task, int64_t steps);
