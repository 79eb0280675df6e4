/* Elementwise programs, copies and fills. */
#include "opencl/ops/choose.h"

#include <string.h>

enum {
    /* From here on, a ragged end gets a launch of its own, so that the rest can use vectors. */
    WORTH_A_SECOND_LAUNCH = 1 << 16,
};

static const struct kernel_family map_kernel = {
    .name = "map", .sources = {source_map}, .params_bytes = sizeof(map_params), .buffer_count = 7};

/* What to compute, and the types that the kernel takes the operands for. */
struct formula {
    const clatch_map_params *steps;
    /* Nonzero: a type from bits_type, for all operands. */
    int bits;
};

static bool fits_width(const clatch_task *task, int width)
{
    const int last = task->batch_rank - 1;
    for (int place = 0; place < task->operand_count; place++) {
        const clatch_operand *operand = &task->operands[place];
        const bool repeated = place > 0 && operand->strides[last] == 0;
        if (!repeated && (operand->dtype == CLATCH_I64 || !has_vectors(operand, last, width)))
            return false;
    }
    return true;
}

static clatch_status add_map(struct recipe *recipe, const clatch_task *task, struct formula formula)
{
    const int32_t *sizes = problem_sizes(recipe, PROBLEM_MAP);
    const int natural = natural_width(task), last = task->batch_rank - 1;
    const int width = fits_width(task, natural) ? natural : 1;
    /* Scalars need more loads in flight to reach the same bandwidth. */
    const int group = group_size(recipe, sizes[MAP_GROUP]),
              vectors = width > 1 ? sizes[MAP_VECTORS] : 4;
    struct launch *launch;
    TRY(add_launch(recipe, &map_kernel, task, group, &launch));

    int repeated = 0;
    launch->layout.batch[0].length /= width;
    for (int place = 0; place < task->operand_count; place++) {
        launch->layout.batch[0].stride[place] *= width;
        repeated |= (width > 1 && task->operands[place].strides[last] == 0) << place;
        define(launch, "TYPES", formula.bits ? formula.bits : operand_type(task, place));
    }
    for (int i = 0; i < formula.steps->step_count; i++) {
        const clatch_map_step step = formula.steps->steps[i];
        define(launch, "STEPS", step.op << 16 | step.a << 8 | step.b);
    }
    define(launch, "STEP_COUNT", formula.steps->step_count);
    define(launch, "REPEATED", repeated);
    define(launch, "WIDTH", width);
    define(launch, "VECTORS", vectors);

    map_params *params = &launch->params.map;
    params->vectors = task_batch_count(task) / width;
    for (int i = 0; i < formula.steps->constant_count; i++)
        params->constants[i] = formula.steps->constants[i].f32;
    launch->groups = ceil_div(params->vectors, (int64_t)group * vectors);
    return CLATCH_OK;
}

static clatch_status add_map_with_tail(struct recipe *recipe, const clatch_task *task,
                                       struct formula formula)
{
    const int64_t length = task->operands[0].shape[0], tail = length % 8;
    if (task->batch_rank > 1 || length < WORTH_A_SECOND_LAUNCH || tail == 0)
        return add_map(recipe, task, formula);
    clatch_task part = *task;
    for (int place = 0; place < part.operand_count; place++)
        part.operands[place].shape[0] = length - tail;
    TRY(add_map(recipe, &part, formula));
    for (int place = 0; place < part.operand_count; place++)
        operand_narrow(&part.operands[place], 0, length - tail, tail);
    return add_map(recipe, &part, formula);
}

clatch_status choose_map(struct recipe *recipe, const clatch_task *task)
{
    return add_map_with_tail(recipe, task, (struct formula){.steps = &task->params.map});
}

clatch_status choose_fill(struct recipe *recipe, const clatch_task *task)
{
    const int bits = bits_type(task->operands[0].dtype);
    const uint32_t word = (uint32_t)task->params.fill_bits << (bits == TYPE_BITS16 ? 16 : 0);
    clatch_map_params steps = {
        .step_count = 1,
        .constant_count = 1,
        .steps = {{.a = CLATCH_MAP_FIRST_CONSTANT, .b = CLATCH_MAP_FIRST_CONSTANT}}};
    memcpy(steps.constants, &word, sizeof word);
    return add_map_with_tail(recipe, task, (struct formula){&steps, bits});
}

clatch_status choose_copy(struct recipe *recipe, const clatch_task *task)
{
    static const clatch_map_params pass = {.step_count = 1, .steps = {{.a = 1, .b = 1}}};
    const clatch_dtype from = task->operands[CLATCH_OPERAND_IN].dtype;
    if (dtype_is_quantised(from))
        return choose_indexed_rows(recipe, task);
    const int bits = from == task->operands[0].dtype ? bits_type(from) : 0;
    return add_map_with_tail(recipe, task, (struct formula){&pass, bits});
}
