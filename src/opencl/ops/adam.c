/* A step of Adam. */
#include "opencl/ops/choose.h"

#include "common/training_params.h"

enum {
    GROUP = 256,
    WIDTH = 4,
    /* The later ones repeat the outputs. */
    OPERANDS = CLATCH_ADAM_RATE + 1,
};

static const struct kernel_family adam_kernel = {.name = "adam",
                                                 .sources = {"common/training_params.h", "adam.cl"},
                                                 .params_bytes = sizeof(adam_params),
                                                 .buffer_count = OPERANDS};

clatch_status choose_adam(struct recipe *recipe, const clatch_task *task)
{
    clatch_task in_place = *task;
    in_place.operand_count = OPERANDS;
    int width = WIDTH;
    for (int place = 0; place < CLATCH_ADAM_STEPS; place++)
        if (task_operand(task, place) && !has_row_vectors(&task->operands[place], WIDTH))
            width = 1;
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &adam_kernel, &in_place, group, &launch));
    count_in_vectors(launch, width);
    const clatch_adam_params *given = &task->params.adam;
    adam_params *params = launch_params(launch);
    *params = (adam_params){task_batch_count(task) / width,
                            {given->betas[0], given->betas[1]},
                            {given->shares[0], given->shares[1]},
                            {given->log_betas[0], given->log_betas[1]},
                            given->rate,
                            given->epsilon,
                            given->sign,
                            given->added_decay,
                            given->decoupled_decay};
    launch->groups = ceil_div(params->vectors, group);
    define(launch, "WIDTH", width);
    for (int place = 0; place < OPERANDS; place++)
        define(launch, "TYPES", operand_type(task, place));
    return CLATCH_OK;
}
