/* Cross-entropy and its gradient. */
#include "opencl/ops/choose.h"

enum {
    VECTORS_IN_FLIGHT = 4,
    SCALARS_IN_FLIGHT = 8,
    LEAST_GROUP = 128,
    /* With few rows in flight, the gradient finds them still in the cache. */
    MOST_LANES = 1024,
};

static const struct kernel_family cross_entropy_kernel = {
    .name = "cross_entropy",
    .sources = {"common/lanes.cl", "common/row.cl", "cross_entropy.cl"},
    .params_bytes = sizeof(row_params),
    .buffer_count = CLATCH_ENTROPY_OF_X + 1};

static bool has_vectors_in_rows(const clatch_task *task, int width)
{
    const clatch_operand *of_x = task_operand(task, CLATCH_ENTROPY_OF_X);
    return has_row_vectors(&task->operands[CLATCH_OPERAND_IN], width) &&
           (!of_x || has_row_vectors(of_x, width));
}

clatch_status choose_cross_entropy(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const int natural = x->dtype == CLATCH_F32 ? 4 : 8;
    const int width = has_vectors_in_rows(task, natural) ? natural : 1;
    const int64_t in_flight = width > 1 ? VECTORS_IN_FLIGHT : SCALARS_IN_FLIGHT;
    const int64_t length = inner_length(x, 0);
    /* As with the classes of an image's pixels, where neighbouring rows share lines of the cache.
     */
    const bool lies_across = x->rank > 1 && inner_stride(x, 0) != 1 && inner_stride(x, 1) == 1;
    const int64_t wanted =
        lies_across ? 1 : power_of_two_above(ceil_div(length, width * in_flight));
    const int group = group_size_with_local(
        recipe, max_i64(LEAST_GROUP, min_i64(wanted, MOST_LANES)), sizeof(float));
    const row_params params = {task_batch_count(task), length, (int32_t)min_i64(wanted, group), 0};
    struct launch *launch;
    TRY(add_launch(recipe, &cross_entropy_kernel, task, group, &launch));
    *(row_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.rows, group / params.lanes);
    define(launch, "WIDTH", width);
    define(launch, "IN_FLIGHT", in_flight);
    define(launch, "ADJACENT", has_vectors_in_rows(task, 1));
    define(launch, "FIXED_LANES", params.lanes == group ? group : 0);
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "LABEL_TYPE", operand_type(task, CLATCH_ENTROPY_LABELS));
    define(launch, "SCALE_TYPE", operand_type(task, CLATCH_ENTROPY_SCALES));
    define(launch, "GRADIENT_TYPE", operand_type(task, CLATCH_ENTROPY_OF_X));
    return CLATCH_OK;
}
