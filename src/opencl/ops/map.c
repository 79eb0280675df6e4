/* Elementwise programs, and the copies and fills that are such programs. */
#include "opencl/ops/choose.h"

enum {
    /* From here on, vectors repay the longer build of a kernel that also takes a ragged end. */
    LEAST_RAGGED_LENGTH = 1 << 16,
};

#define MAP_KERNEL                                                                               \
    .name = "map", .sources = {"common/typed.cl", "map.cl"}, .params_bytes = sizeof(map_params), \
    .buffer_count = MAX_OPERANDS
static const struct kernel_family map_kernel = {MAP_KERNEL, .joins_chains = true};
static const struct kernel_family dividing_map_kernel = {MAP_KERNEL, .divides_exactly = true,
                                                         .joins_chains = true};

static bool has_op(const clatch_map_params *map, clatch_op op)
{
    for (int i = 0; i < map->step_count; i++)
        if (map->steps[i].op == op)
            return true;
    return false;
}

/* People expect 6 / 3 to be 2. Activations do not need that, and are quicker without. */
static bool divides(const clatch_map_params *map)
{
    return has_op(map, CLATCH_OP_DIVIDE) || has_op(map, CLATCH_OP_FLOOR_DIVIDE) ||
           has_op(map, CLATCH_OP_RECIPROCAL) || has_op(map, CLATCH_OP_SQRT);
}

/* Whether all but the last `tail` elements can be taken in vectors. */
static bool fits_width(const clatch_task *task, int width, int64_t tail)
{
    const int last = task->batch_rank - 1;
    for (int place = 0; place < task->operand_count; place++) {
        clatch_operand operand = task->operands[place];
        operand.shape[last] -= tail;
        const bool repeated = place > 0 && operand.strides[last] == 0;
        if (!repeated && !has_vectors(&operand, last, width))
            return false;
    }
    return true;
}

static clatch_dtype argument_type(const clatch_task *task, clatch_map_step step, int number)
{
    if (number >= CLATCH_MAP_FIRST_STEP)
        return step_result_type(task->params.map.steps[number - CLATCH_MAP_FIRST_STEP]);
    return carried_type(number >= CLATCH_MAP_FIRST_CONSTANT ? step.dtype
                                                            : task->operands[number].dtype);
}

static clatch_status define_step(const struct recipe *recipe, struct launch *launch,
                                 const clatch_task *task, int index)
{
    const clatch_map_step step = task->params.map.steps[index];
    int64_t fields[STEP_FIELDS] = {[STEP_TYPE] = step.dtype,
                                   [STEP_VARIABLE_TYPE] = variable_type(step.dtype),
                                   [STEP_RESULT] = CLATCH_MAP_FIRST_STEP + index,
                                   [STEP_RESULT_TYPE] = step_result_type(step),
                                   [STEP_ARGUMENTS] = step.a,
                                   step.b,
                                   step.c};
    for (int i = 0; i < 3; i++)
        fields[STEP_ARGUMENT_TYPES + i] =
            argument_type(task, step, (int)fields[STEP_ARGUMENTS + i]);
    int64_t code = 0;
    for (int i = 0; i < STEP_FIELDS; i++)
        code |= fields[i] << i * STEP_FIELD_BITS;
    define_formula(launch, "STEPS", step.op, step.dtype, code);
    return require_type(recipe, step.dtype);
}

clatch_status choose_map(struct recipe *recipe, const clatch_task *task)
{
    const clatch_map_params *map = &task->params.map;
    const int32_t *sizes = problem_sizes(recipe, PROBLEM_MAP);
    const int natural = natural_width(task), last = task->batch_rank - 1;
    const int64_t count = task_batch_count(task);
    const bool may_be_ragged = last == 0 && count >= LEAST_RAGGED_LENGTH;
    const int width = fits_width(task, natural, may_be_ragged ? count % natural : 0) ? natural : 1;
    /* Scalars need more loads in flight to reach the same bandwidth. */
    const int group = group_size(recipe, sizes[MAP_GROUP]),
              vectors = width > 1 ? sizes[MAP_VECTORS] : 4;
    struct launch *launch;
    TRY(add_launch(recipe, divides(map) ? &dividing_map_kernel : &map_kernel, task, group,
                   &launch));
    count_in_vectors(launch, width);

    int repeated = 0;
    for (int place = 0; place < task->operand_count; place++) {
        repeated |= (width > 1 && task->operands[place].strides[last] == 0) << place;
        define(launch, "TYPES", task->operands[place].dtype);
    }
    for (int i = 0; i < map->step_count; i++)
        TRY(define_step(recipe, launch, task, i));
    define(launch, "OPERANDS", task->operand_count);
    define(launch, "OUT_TYPE", task->operands[CLATCH_OPERAND_OUT].dtype);
    define(launch, "RESULT", CLATCH_MAP_FIRST_STEP + map->step_count - 1);
    define(launch, "RESULT_TYPE", step_result_type(map->steps[map->step_count - 1]));
    define(launch, "KEEPS_SIGNS",
           has_op(map, CLATCH_OP_SIGNBIT) || has_op(map, CLATCH_OP_COPYSIGN));
    define(launch, "REPEATED", repeated);
    define(launch, "WIDTH", width);
    define(launch, "VECTORS", vectors);
    define(launch, "RAGGED", count % width != 0);

    map_params *params = launch_params(launch);
    params->vectors = count / width;
    params->tail = count % width;
    for (int i = 0; i < map->constant_count; i++)
        params->constants[i] = map->constants[i].integer;
    launch->groups = ceil_div(params->vectors, (int64_t)group * vectors) + (params->tail != 0);
    return CLATCH_OK;
}

static clatch_map_params passing(uint8_t value, clatch_dtype dtype)
{
    return (clatch_map_params){
        .step_count = 1, .steps = {{CLATCH_OP_NONE, value, value, value, carried_type(dtype)}}};
}

clatch_status choose_fill(struct recipe *recipe, const clatch_task *task)
{
    clatch_task fill = {
        .batch_rank = task->batch_rank, .operand_count = 1, .operands = {task->operands[0]}};
    fill.operands[0].dtype = bits_type(task->operands[0].dtype);
    fill.params.map = passing(CLATCH_MAP_FIRST_CONSTANT, fill.operands[0].dtype);
    fill.params.map.constants[fill.params.map.constant_count++].integer = task->params.fill_bits;
    return choose_map(recipe, &fill);
}

clatch_status choose_copy(struct recipe *recipe, const clatch_task *task)
{
    if (dtype_is_quantised(task->operands[CLATCH_OPERAND_OUT].dtype) ||
        dtype_is_quantised(task->operands[CLATCH_OPERAND_IN].dtype))
        return choose_indexed_rows(recipe, task);
    clatch_task copy = as_move(task);
    if (transpose_accepts(recipe, &copy))
        return choose_transpose(recipe, &copy);
    copy.params.map = passing(CLATCH_OPERAND_IN, copy.operands[CLATCH_OPERAND_IN].dtype);
    return choose_map(recipe, &copy);
}
