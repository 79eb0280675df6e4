/* Random numbers. */
#include "opencl/ops/choose.h"

enum {
    GROUP = 256,
    NUMBERS_OF_ITEM = 4,
};

static const struct kernel_family draw_kernel = {.name = "draw",
                                                 .sources = {"draw.cl"},
                                                 .params_bytes = sizeof(plain_params),
                                                 .buffer_count = 2};

clatch_status choose_random(struct recipe *recipe, const clatch_task *task)
{
    const int64_t count = inner_length(&task->operands[CLATCH_OPERAND_OUT], 0);
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &draw_kernel, task, group, &launch));
    ((plain_params *)launch_params(launch))->length[CLATCH_OPERAND_OUT][0] = count;
    launch->groups = ceil_div(count, (int64_t)NUMBERS_OF_ITEM * group);
    define(launch, "IS_NORMAL", task->params.distribution == CLATCH_RANDOM_NORMAL);
    return CLATCH_OK;
}
