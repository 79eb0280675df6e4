#include "opencl/plan.h"

#include "opencl/ops/dispatch.h"
#include "opencl/runtime/launch.h"

#include <stdlib.h>

struct clatch_plan {
    clatch_queue *queue;
    struct recipe recipe;
};

clatch_status run_task(clatch_queue *queue, const clatch_task *task)
{
    recipe_reset(&queue->recipe, queue->device);
    TRY(dispatch(&queue->recipe, task));
    return launch_recipe(queue, &queue->recipe);
}

clatch_status plan_create(clatch_queue *queue, const clatch_task *tasks, size_t count,
                          clatch_plan **plan)
{
    clatch_plan *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    made->queue = queue;
    recipe_reset(&made->recipe, queue->device);
    clatch_status status = CLATCH_OK;
    for (size_t i = 0; i < count && status == CLATCH_OK; i++)
        status = dispatch(&made->recipe, &tasks[i]);
    if (status == CLATCH_OK)
        *plan = made;
    else
        plan_release(made);
    return status;
}

void plan_release(clatch_plan *plan)
{
    recipe_free(&plan->recipe);
    free(plan);
}

clatch_status plan_run(clatch_plan *plan)
{
    TRY(launch_recipe(plan->queue, &plan->recipe));
    return CALL_CL(plan->queue->device, clFlush, plan->queue->handle);
}
