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
    recipe_reset(&queue->recipe, queue);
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
    recipe_reset(&made->recipe, queue);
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

/* Another queue may have taken the lane that the plan was made or last run in. */
static clatch_status follow_lane(clatch_plan *plan)
{
    struct recipe *recipe = &plan->recipe;
    const int lane = lane_enter(plan->queue);
    if (recipe->lane == lane)
        return CLATCH_OK;
    /* After a failure, the launches are of no one lane. */
    recipe->lane = -1;
    for (struct launch *launch = recipe->launches; launch < recipe->launches + recipe->count;
         launch++) {
        launch->variant.lane = lane;
        TRY(program_get(recipe->device, &launch->variant, &launch->program));
    }
    recipe->lane = lane;
    return CLATCH_OK;
}

clatch_status plan_run(clatch_plan *plan)
{
    TRY(follow_lane(plan));
    TRY(launch_recipe(plan->queue, &plan->recipe));
    return CALL_CL(plan->queue->device, clFlush, plan->queue->handle);
}
