/* Running tasks, at once or as a plan that was prepared earlier. */
#ifndef CLATCH_OPENCL_PLAN_H
#define CLATCH_OPENCL_PLAN_H

#include <clatch/plugin.h>

clatch_status run_task(clatch_queue *queue, const clatch_task *task);

clatch_status plan_create(clatch_queue *queue, const clatch_task *tasks, size_t count,
                          clatch_plan **plan);
void plan_release(clatch_plan *plan);
clatch_status plan_run(clatch_plan *plan);

#endif
