/* The terms of a group norm. Each channel is reduced first, which reads any layout well. */
#include "opencl/ops/reduce.h"

#include <string.h>

enum {
    GROUP = 128,
    PARTS = CLATCH_GROUP_BIAS + 1,
};

static const struct kernel_family group_terms_kernel = {
    .name = "group_terms",
    .sources = {"common/lanes.cl", "group_terms.cl"},
    .params_bytes = sizeof(plain_params),
    .buffer_count = PARTS + 1,
    .joins_chains = true};

clatch_status choose_group_terms(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT],
                         *x = &task->operands[CLATCH_OPERAND_IN];
    clatch_task merge = *task;
    for (; merge.operand_count <= PARTS; merge.operand_count++)
        merge.operands[merge.operand_count] = (clatch_operand){0};
    TRY(add_variance_parts(recipe, x, 1, &merge.operands[PARTS]));

    struct launch *launch;
    TRY(add_launch(recipe, &group_terms_kernel, &merge,
                   group_size_with_local(recipe, GROUP, sizeof(float)), &launch));
    launch->groups = task_batch_count(task) * inner_length(out, 1);
    plain_params *params = launch_params(launch);
    *params = (plain_params){.length = {{inner_length(out, 0), inner_length(out, 1)},
                                        {inner_length(x, 0)},
                                        [PARTS] = {inner_length(&merge.operands[PARTS], 0)}}};
    memcpy(params->words, &task->params.norm_epsilon, sizeof(float));
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "WEIGHT_TYPE", operand_type(task, CLATCH_GROUP_WEIGHT));
    define(launch, "BIAS_TYPE", operand_type(task, CLATCH_GROUP_BIAS));
    return CLATCH_OK;
}
