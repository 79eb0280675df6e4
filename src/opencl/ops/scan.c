/* Running sums. Where rows are too few to fill the device, each is split, and the running sum of
 * the splits' totals gives each split its start. */
#include "opencl/ops/choose.h"

#include <stdlib.h>

enum {
    /* RUN in kernels/scan.cl. */
    RUN = 8,
    STARTS = 2,
    LEAST_ROUNDS = 4,
    /* The totals of splits are few enough for one group, or on a CPU one work-item. */
    MOST_SPLITS = 4096,
};

static const struct kernel_family scan_kernel = {
    .name = "scan",
    .sources = {"common/typed.cl", "common/arithmetic.cl", "scan.cl"},
    .params_bytes = sizeof(scan_params),
    .buffer_count = 3};

static int scan_group(const struct recipe *recipe)
{
    return group_size_with_local(recipe, 128, sizeof(int64_t));
}

static scan_params whole_rows(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const int64_t length = inner_length(x, 0);
    const bool across = task->batch_rank > 0 && inner_length(x, 1) >= 32 &&
                        llabs(inner_stride(x, 1)) < llabs(inner_stride(x, 0));
    const int64_t lanes =
        across ? 1 : min_i64(scan_group(recipe), power_of_two_above(ceil_div(length, RUN)));
    return (scan_params){task_batch_count(task), length, length, (int32_t)lanes};
}

static clatch_status add_scan(struct recipe *recipe, const clatch_task *task, scan_params params)
{
    const clatch_operand *out = &task->operands[0], *x = &task->operands[CLATCH_OPERAND_IN];
    const int group = scan_group(recipe), width = natural_width(task);
    struct launch *launch;
    TRY(add_launch(recipe, &scan_kernel, task, group, &launch));
    *(scan_params *)launch_params(launch) = params;
    launch->groups =
        ceil_div(params.rows * ceil_div(params.length, params.split_length), group / params.lanes);
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "ARITHMETIC", wrapping_type(task->params.reduce.arithmetic));
    define(launch, "MULTIPLIES", task->params.reduce.reduction == CLATCH_REDUCE_PROD);
    define(launch, "STARTS", task_operand(task, STARTS) != NULL);
    define(launch, "WIDTH",
           has_vectors(out, task->batch_rank, width) && has_vectors(x, task->batch_rank, width)
               ? width
               : 1);
    return CLATCH_OK;
}

/* Gives `starts` the running sums of all splits but the last. */
static clatch_status add_starts(struct recipe *recipe, const clatch_task *task, scan_params params,
                                clatch_operand *starts)
{
    clatch_task totals = *task;
    clatch_operand *x = &totals.operands[CLATCH_OPERAND_IN];
    x->shape[task->batch_rank] = params.split_length;
    /* The splits become the first axis, and then the last of `starts`. */
    layout_append_axis(x, (params.length - 1) / params.split_length,
                       params.split_length * inner_stride(x, 0));
    for (int axis = x->rank - 1; axis > 0; axis--)
        layout_swap_axes(x, axis, axis - 1);
    clatch_operand shape = *x;
    totals.batch_rank = --shape.rank;
    *starts = totals.operands[0] =
        scratch_like(recipe, &shape, task->params.reduce.arithmetic, 1, 0);
    TRY(choose_reduce(recipe, &totals));

    for (int axis = 1; axis < starts->rank; axis++)
        layout_swap_axes(starts, axis, axis - 1);
    clatch_task running = *task;
    running.operands[0] = running.operands[CLATCH_OPERAND_IN] = *starts;
    return add_scan(recipe, &running, whole_rows(recipe, &running));
}

clatch_status choose_scan(struct recipe *recipe, const clatch_task *task)
{
    scan_params params = whole_rows(recipe, task);
    const int64_t units = recipe->device->info.compute_units, round = (int64_t)params.lanes * RUN;
    const int64_t groups = ceil_div(params.rows, scan_group(recipe) / params.lanes);
    const int64_t splits =
        min_i64(min_i64(16 * units / groups, MOST_SPLITS), params.length / (LEAST_ROUNDS * round));
    if (splits < 8 || task->batch_rank + 2 > CLATCH_MAX_RANK)
        return add_scan(recipe, task, params);
    params.split_length = round_up(ceil_div(params.length, splits), round);
    clatch_task split = *task;
    split.operand_count = STARTS + 1;
    TRY(add_starts(recipe, task, params, &split.operands[STARTS]));
    return add_scan(recipe, &split, params);
}
