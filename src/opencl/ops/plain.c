/* For a kind that needs no choices: the kernel that has its name, from kernels/NAME.cl, with a
 * group for each batch entry. TYPES lists the types of its operands, which are its buffers. */
#include "opencl/ops/choose.h"

#include <string.h>

enum {
    PLAIN_GROUP = 256
};

#define PLAIN_FAMILY(kind, kind_name, cpu, opencl, free_axes, ...) \
    [kind] = {.name = (kind_name),                                 \
              .sources = {"common/typed.cl", kind_name ".cl"},     \
              .params_bytes = sizeof(plain_params),                \
              .buffer_count = COUNT_OF(((struct operand_rule[]){__VA_ARGS__}))},
static const struct kernel_family families[] = {TASK_KINDS(PLAIN_FAMILY)};

clatch_status choose_plain(struct recipe *recipe, const clatch_task *task)
{
    const struct kernel_family *family = &families[task->kind];
    const int group = group_size_with_local(recipe, PLAIN_GROUP, 1);
    struct launch *launch;
    TRY(add_launch(recipe, family, task, group, &launch));
    launch->groups = task_batch_count(task);
    plain_params *params = launch_params(launch);
    memcpy(params->words, &task->params, sizeof params->words);
    for (int place = 0; place < (int)family->buffer_count; place++) {
        const clatch_operand *operand = task_operand(task, place);
        define(launch, "TYPES", operand_type(task, place));
        for (int axis = 0;
             operand && axis < min_i64(operand->rank - task->batch_rank, MAX_INNER_AXES); axis++)
            params->length[place][axis] = inner_length(operand, axis);
    }
    return CLATCH_OK;
}
