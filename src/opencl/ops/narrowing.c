#include "opencl/ops/narrowing.h"

enum {
    /* With fewer, rewriting quantised weights twice takes longer than a product in f32. */
    LEAST_ROWS_TO_SCALE_WEIGHTS = 64
};

static clatch_dtype shared_type(const clatch_task *task, clatch_precision precision)
{
    const clatch_dtype a = task->operands[1].dtype, b = task->operands[2].dtype;
    if (a == b)
        return a == CLATCH_F32 ? 0 : a;
    const bool is_shallow = task->kind == CLATCH_TASK_MATMUL &&
                            inner_length(&task->operands[1], 0) < LEAST_DEPTH_TO_ROUND;
    if (precision == CLATCH_PRECISION_EXACT || is_shallow)
        return 0;
    /* It has the range of f32, so neither input needs scaling. */
    if (dtype_is_quantised(b))
        return CLATCH_BF16;
    return a == CLATCH_F32 ? b : b == CLATCH_F32 ? a : 0;
}

clatch_dtype tensor_core_type(const struct recipe *recipe, const clatch_task *task,
                              clatch_precision precision)
{
    const clatch_dtype type = shared_type(task, precision);
    if (tensor_cores_take(recipe, type))
        return type;
    const bool scales_weights = type && task->kind == CLATCH_TASK_MATMUL &&
                                dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) &&
                                inner_length(&task->operands[0], 1) >= LEAST_ROWS_TO_SCALE_WEIGHTS;
    return scales_weights ? CLATCH_F16 : 0;
}

clatch_status scale_to_f16(struct recipe *recipe, clatch_task *task, int place, int factor_place)
{
    clatch_operand x = task->operands[place];
    const int last = x.rank - 1;
    if (dtype_is_quantised(x.dtype))
        TRY(repack(recipe, &x, CLATCH_BF16));
    else if (x.strides[last] != 1)
        TRY(repack(recipe, &x, CLATCH_F32));
    clatch_operand factors = x;
    factors.shape[last] = 1;
    factors = scratch_like(recipe, &factors, CLATCH_F32, 1, last - 1);
    factors.strides[last] = 0;
    const clatch_operand scaled = scratch_like(recipe, &x, CLATCH_F16, 8, last - 1);

    const clatch_operand *gain =
        task->kind == CLATCH_TASK_MATMUL ? task_operand(task, CLATCH_MATMUL_GAIN) : NULL;
    clatch_task rows = {
        .kind = gain ? CLATCH_TASK_RMS_NORM : CLATCH_TASK_COPY,
        .operand_count = NORM_POWERS + 1,
        .params.norm_epsilon = gain ? task->params.matmul.norm_epsilon : 0,
        .operands = {scaled, x, gain ? *gain : (clatch_operand){0}, [NORM_POWERS] = factors}};
    for (int axis = 0; axis < last; axis++)
        if (scaled.strides[axis] != 0)
            add_batch_axis(
                &rows, x.shape[axis],
                (const int64_t[]){scaled.strides[axis],
                                  x.strides[axis], [NORM_POWERS] = factors.strides[axis]});
    for (int i = 0; i <= CLATCH_NORM_WEIGHT; i++)
        layout_append_axis(&rows.operands[i], x.shape[last],
                           i == CLATCH_NORM_WEIGHT && gain ? gain->strides[last] : 1);

    task->operands[place] = scaled;
    while (task->operand_count <= factor_place)
        task->operands[task->operand_count++].memory = NULL;
    task->operands[factor_place] = factors;
    return choose_target(recipe, FAMILY_ROW_SCALING, &rows);
}

static bool narrows(const struct target *target)
{
    return target && target->narrows;
}

static clatch_dtype input_type(clatch_backend_device *device, const clatch_task *task,
                               bool trusts_targets)
{
    struct recipe recipe = {
        .device = device, .group_limit = device->group_limit, .trusts_targets = trusts_targets};
    choose_lanes(&recipe);
    clatch_dtype type = 0;
    if (task->kind == CLATCH_TASK_MATMUL && !task_operand(task, CLATCH_MATMUL_GAIN) &&
        narrows(find_target(&recipe, FAMILY_MATMUL, task)))
        type = tensor_core_type(&recipe, task, task->params.matmul.precision);
    if (task->kind == CLATCH_TASK_EXPERTS && narrows(find_target(&recipe, FAMILY_EXPERTS, task)))
        type = tensor_core_type(&recipe, task, task->params.experts.precision);
    if (task->kind == CLATCH_TASK_ATTENTION &&
        narrows(find_target(&recipe, FAMILY_ATTENTION, task)))
        type = tensor_core_type(&recipe, task, task->params.attention.precision);
    if (task->kind == CLATCH_TASK_CONV && has_targets(&recipe, FAMILY_TILES))
        type = tensor_core_type(&recipe, task, task->params.conv.precision);
    return type ? type : CLATCH_F32;
}

/* An input in f32 suits every target, so self-tests can then wait to be compiled with the plan. */
clatch_dtype narrowed_input_type(clatch_backend_device *device, const clatch_task *task)
{
    return input_type(device, task, true) == CLATCH_F32 ? CLATCH_F32
                                                        : input_type(device, task, false);
}
