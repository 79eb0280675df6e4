#include "opencl/runtime/recipe.h"

#include "base/dtype.h"
#include "base/numbers.h"
#include "base/task.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert(MAX_AXES == CLATCH_MAX_RANK && MAX_OPERANDS == CLATCH_TASK_MAX_OPERANDS &&
                  TYPE_F32 == CLATCH_F32 && TYPE_F16 == CLATCH_F16 && TYPE_BF16 == CLATCH_BF16 &&
                  TYPE_I32 == CLATCH_I32 && TYPE_I64 == CLATCH_I64 && TYPE_U8 == CLATCH_U8 &&
                  TYPE_Q4_0 == CLATCH_Q4_0 && TYPE_Q5_0 == CLATCH_Q5_0 &&
                  TYPE_Q8_0 == CLATCH_Q8_0 && TYPE_Q4_K == CLATCH_Q4_K &&
                  TYPE_Q5_K == CLATCH_Q5_K && TYPE_Q6_K == CLATCH_Q6_K &&
                  REDUCE_SUM == CLATCH_REDUCE_SUM && REDUCE_MIN == CLATCH_REDUCE_MIN &&
                  REDUCE_MAX == CLATCH_REDUCE_MAX,
              "the kernels' numbers must be the public ones");
static_assert(sizeof(kernel_layout) + sizeof(((struct launch *)0)->params) +
                      sizeof(cl_ulong) * MAX_KERNEL_BUFFERS <=
                  1024,
              "OpenCL 1.2 promises only 1 KiB of kernel arguments");

static char scratch_marker;
clatch_memory *const scratch_memory = (clatch_memory *)&scratch_marker;

void recipe_reset(struct recipe *recipe, clatch_backend_device *device)
{
    *recipe = (struct recipe){.device = device,
                              .launches = recipe->launches,
                              .capacity = recipe->capacity,
                              .group_limit = device->group_limit};
}

void recipe_free(struct recipe *recipe)
{
    free(recipe->launches);
}

static void lay_out(kernel_layout *layout, int place, const clatch_operand *operand, int batch_rank)
{
    layout->offset[place] = operand->byte_offset;
    for (int axis = 0; axis < operand->rank; axis++) {
        const int64_t stride = dtype_bytes(operand->dtype, operand->strides[axis]);
        if (axis < batch_rank)
            layout->batch[batch_rank - 1 - axis].stride[place] = stride;
        else if (operand->rank - 1 - axis < MAX_INNER_AXES)
            layout->step[place][operand->rank - 1 - axis] = stride;
    }
}

clatch_status recipe_add(struct recipe *recipe, const struct kernel_family *family,
                         const clatch_task *task, int group, struct launch **launch)
{
    if (recipe->count == recipe->capacity) {
        const size_t capacity = 2 * recipe->capacity + 4;
        struct launch *grown = reallocarray(recipe->launches, capacity, sizeof *grown);
        if (!grown)
            return FAIL_NO_HOST_MEMORY();
        recipe->launches = grown;
        recipe->capacity = capacity;
    }
    struct launch *added = *launch = &recipe->launches[recipe->count++];
    added->variant.family = family;
    added->variant.group = group;
    added->variant.define_count = 0;
    memset(&added->program, 0, sizeof *added - offsetof(struct launch, program));

    added->variant.batch_axes = task->batch_rank <= 2 ? (int)max_i64(task->batch_rank, 1)
                                                      : (int)round_up(task->batch_rank, 4);
    for (int axis = 0; axis < added->variant.batch_axes; axis++)
        added->layout.batch[axis].length =
            axis < task->batch_rank ? task->operands[0].shape[task->batch_rank - 1 - axis] : 1;
    for (int place = 0; place < task->operand_count; place++)
        if (task_operand(task, place)) {
            added->buffers[place] = task->operands[place].memory;
            lay_out(&added->layout, place, &task->operands[place], task->batch_rank);
        }
    return CLATCH_OK;
}

int64_t recipe_scratch(struct recipe *recipe, int64_t bytes)
{
    const int64_t offset = recipe->scratch_used;
    recipe->scratch_used += round_up(max_i64(bytes, 1), 256);
    recipe->scratch_needed = max_i64(recipe->scratch_needed, recipe->scratch_used);
    return offset;
}
