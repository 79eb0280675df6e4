#include "opencl/runtime/recipe.h"

#include "base/dtype.h"
#include "base/numbers.h"
#include "base/task.h"
#include "opencl/runtime/queue.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define SAME_TYPE(name) (TYPE_##name == CLATCH_##name)
#define SAME_NUMBER(name) ((name) == CLATCH_##name)
static_assert(MAX_AXES == CLATCH_MAX_RANK && SAME_TYPE(F32) && SAME_TYPE(F16) && SAME_TYPE(BF16) &&
                  SAME_TYPE(I32) && SAME_TYPE(I64) && SAME_TYPE(U8) && SAME_TYPE(BOOL) &&
                  SAME_TYPE(I8) && SAME_TYPE(I16) && SAME_TYPE(U16) && SAME_TYPE(U32) &&
                  SAME_TYPE(U64) && SAME_TYPE(F64) && SAME_NUMBER(REDUCE_SUM) &&
                  SAME_NUMBER(REDUCE_MIN) && SAME_NUMBER(REDUCE_MAX) && SAME_NUMBER(REDUCE_PROD) &&
                  SAME_NUMBER(REDUCE_VAR) && SAME_NUMBER(REDUCE_ARGMIN) &&
                  SAME_NUMBER(REDUCE_ARGMAX) && SAME_NUMBER(REDUCE_LOGSUMEXP) &&
                  SAME_NUMBER(REDUCE_NRM2) && SAME_NUMBER(REDUCE_ASUM) && SAME_NUMBER(POOL_MAX) &&
                  SAME_NUMBER(POOL_MEAN),
              "the kernels' numbers must be the public ones");

static char scratch_marker;
clatch_memory *const scratch_memory = (clatch_memory *)&scratch_marker;

void recipe_reset(struct recipe *recipe, clatch_queue *queue)
{
    clatch_backend_device *device = queue->device;
    *recipe = (struct recipe){.device = device,
                              .launches = recipe->launches,
                              .capacity = recipe->capacity,
                              .lane = lane_enter(queue),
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
    bool fits = family->params_bytes <= MAX_PARAMS_BYTES;
    for (int place = MAX_OPERANDS; place < task->operand_count; place++)
        fits &= !task_operand(task, place);
    if (!fits)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "the %s kernel has room for %d operands and %zu bytes of parameters",
                    family->name, MAX_OPERANDS, MAX_PARAMS_BYTES);
    if (recipe->count == recipe->capacity) {
        const size_t capacity = 2 * recipe->capacity + 4;
        struct launch *grown = realloc(recipe->launches, capacity * sizeof *grown);
        REQUIRE_MEMORY(grown);
        recipe->launches = grown;
        recipe->capacity = capacity;
    }
    struct launch *added = *launch = &recipe->launches[recipe->count++];
    added->variant.family = family;
    added->variant.group = group;
    added->variant.lane = recipe->lane;
    added->variant.format = 0;
    added->variant.define_count = 0;
    memset(&added->program, 0, sizeof *added - offsetof(struct launch, program));
    added->target = recipe->target;

    added->variant.batch_axes = task->batch_rank <= 1 ? 1 : (int)round_up(task->batch_rank, 2);
    for (int axis = 0; axis < added->variant.batch_axes; axis++)
        added->layout.batch[axis].length =
            axis < task->batch_rank ? task->operands[0].shape[task->batch_rank - 1 - axis] : 1;
    for (int place = 0; place < task->operand_count; place++)
        if (task_operand(task, place)) {
            if (dtype_is_quantised(task->operands[place].dtype))
                added->variant.format = task->operands[place].dtype;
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
