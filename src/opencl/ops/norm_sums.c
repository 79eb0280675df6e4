/* Moments, and the sums of a norm's gradient. */
#include "backend/reduced_pair.h"
#include "opencl/ops/reduce.h"

enum {
    GROUP = 256,
    MOMENTS_PARTS = CLATCH_MOMENTS_VARIANCES + 1,
};

static const struct kernel_family moments_kernel = {
    .name = "moments",
    .sources = {"common/lanes.cl", "common/row.cl", "moments.cl"},
    .params_bytes = sizeof(row_params),
    .buffer_count = MOMENTS_PARTS + 1,
    .joins_chains = true};
static const struct kernel_family norm_sums_kernel = {
    .name = "norm_sums",
    .sources = {"common/lanes.cl", "norm_sums.cl"},
    .params_bytes = sizeof(reduce_params),
    .buffer_count = CLATCH_SUMS_WEIGHT + 1};

clatch_status choose_moments(struct recipe *recipe, const clatch_task *task)
{
    clatch_task merge = with_long_rows(task);
    clatch_operand x = merge.operands[CLATCH_OPERAND_IN], *parts = &merge.operands[MOMENTS_PARTS];
    const int64_t terms = operand_span(&x, task->batch_rank, x.rank);
    if (inner_length(&x, 1) == 1) {
        swap_last_axes(&x);
        x.rank--;
    }
    TRY(add_variance_parts(recipe, &x, x.rank - task->batch_rank, parts));
    merge.operand_count = MOMENTS_PARTS + 1;
    const int group = group_size_with_local(recipe, GROUP, sizeof(float));
    const int64_t splits = inner_length(parts, 0),
                  lanes = min_i64(power_of_two_above(splits), group);
    struct launch *launch;
    TRY(add_launch(recipe, &moments_kernel, &merge, group, &launch));
    *(row_params *)launch_params(launch) =
        (row_params){task_batch_count(task), splits, (int32_t)lanes, (float)terms};
    launch->groups = ceil_div(task_batch_count(task), group / lanes);
    define(launch, "WIDTH", 1);
    define(launch, "FIXED_LANES", 0);
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE", x.dtype);
    define(launch, "VARIANCE_TYPE", operand_type(task, CLATCH_MOMENTS_VARIANCES));
    return CLATCH_OK;
}

static bool is_output(int place)
{
    return place == CLATCH_OPERAND_OUT || place == CLATCH_SUMS_PRODUCTS;
}

static int vector_width(const clatch_task *task, int axis)
{
    const int width = task->operands[CLATCH_OPERAND_IN].dtype == CLATCH_F32 ? 4 : 8;
    for (int place = 0; place < task->operand_count; place++) {
        const clatch_operand *operand = task_operand(task, place);
        const bool may_repeat = place > CLATCH_SUMS_PRODUCTS;
        if (operand && axis < operand->rank && !(may_repeat && operand->strides[axis] == 0) &&
            !has_vectors(operand, axis, width))
            return 1;
    }
    return width;
}

static void define_operands(struct launch *launch, const clatch_task *task, int vector_axis)
{
    int repeated = 0, steady = 0;
    for (int place = 0; place <= CLATCH_SUMS_WEIGHT; place++) {
        const clatch_operand *input = task_operand(task, place);
        define(launch, "TYPES", operand_type(task, place));
        if (!input || is_output(place))
            continue;
        repeated |= (input->strides[vector_axis] == 0) << place;
        steady |= (inner_stride(input, 0) == 0 &&
                   (inner_length(input, 1) == 1 || inner_stride(input, 1) == 0))
                  << place;
    }
    define(launch, "REPEATED", repeated);
    define(launch, "STEADY", steady);
}

clatch_status choose_norm_sums(struct recipe *recipe, const clatch_task *task)
{
    clatch_task pass = with_long_rows(task);
    const clatch_operand *x = &pass.operands[CLATCH_OPERAND_IN];
    const int kept = task->batch_rank;
    const bool across = kept > 0 && x->strides[kept - 1] == 1 && inner_stride(x, 0) != 1;
    const int axis = across ? kept - 1 : x->rank - 1, width = vector_width(&pass, axis);
    const int along = across ? 1 : width;
    const int group = group_size_with_local(recipe, GROUP, dtype_bytes(CLATCH_F32, width / along));
    reduce_params params = {.outputs = task_batch_count(task) / (width / along),
                            .length = operand_span(x, kept, x->rank) / along,
                            .axis_length = {inner_length(x, 0) / along}};
    share_terms(recipe, &params, group, across, false);
    for (int place = 0; params.splits > 1 && place < task->operand_count; place++)
        if (is_output(place))
            pass.operands[place] = scratch_splits(recipe, &task->operands[place], params.splits);

    struct launch *launch;
    TRY(add_launch(recipe, &norm_sums_kernel, &pass, group, &launch));
    *(reduce_params *)launch_params(launch) = params;
    count_in_vectors(launch, width / along);
    launch->groups = ceil_div(params.outputs, group / params.lanes) * params.splits;
    define_operands(launch, &pass, axis);
    define(launch, "WIDTH", width);
    define(launch, "ACROSS", across);
    define(launch, "TWO_AXES", inner_length(x, 1) > 1);
    for (int place = 0; params.splits > 1 && place < task->operand_count; place++)
        if (is_output(place))
            TRY(add_sums(recipe, &task->operands[place], &pass.operands[place], NULL));
    return CLATCH_OK;
}
