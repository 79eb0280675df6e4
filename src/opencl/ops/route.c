/* Picking experts and their shares. */
#include "opencl/ops/choose.h"

static const struct kernel_family route_kernel = {.name = "route",
                                                  .sources = {"common/lanes.cl", "route.cl"},
                                                  .params_bytes = sizeof(route_params),
                                                  .buffer_count = CLATCH_ROUTE_KEYS + 1,
                                                  .joins_chains = true};

clatch_status choose_route(struct recipe *recipe, const clatch_task *task)
{
    const clatch_route_params *params = &task->params.route;
    const int64_t count = inner_length(&task->operands[CLATCH_OPERAND_IN], 0);
    const int group = group_size(recipe, max_i64(32, power_of_two_above(count)));
    struct launch *launch;
    TRY(add_launch(recipe, &route_kernel, task, group, &launch));
    launch->groups = task_batch_count(task);
    *(route_params *)launch_params(launch) = (route_params){
        inner_length(&task->operands[CLATCH_OPERAND_OUT], 0), params->least_total, params->scale};
    for (int place = 0; place <= CLATCH_ROUTE_KEYS; place++)
        define(launch, "TYPES", operand_type(task, place));
    define(launch, "COUNT", count);
    define(launch, "TAKES_LOGITS", params->takes_logits);
    define(launch, "SHARING", params->sharing);
    return CLATCH_OK;
}
