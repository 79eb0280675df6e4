/* Products of one row with quantised weights, where each work-item keeps its part of that row. */
#include "opencl/ops/dots.h"

enum {
    /* With fewer, much of each warp would be idle. */
    LEAST_UNITS = 24,
    GROUPS_PER_UNIT = 4,
    /* For more, the work-items that a chain's registers cost matter more than a launch. */
    MOST_CHAINED_WEIGHTS = 20 << 20,
};

static const struct kernel_family gemv_dots_kernel = {
    MATMUL_KERNEL("gemv_dots", "common/lanes.cl", "common/quantised.cl", "common/units.cl",
                  "subgroup/dots.cl", "subgroup/gemv_dots.cl"),
    .joins_chains = true};

bool gemv_dots_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    return shape.m == 1 && integer_gemv_accepts(recipe, task) &&
           shape.k >= LEAST_UNITS * gemv_unit_length(task->operands[CLATCH_MATMUL_B].dtype) &&
           has_row_vectors(&task->operands[CLATCH_OPERAND_IN], 8) &&
           recipe->group_limit >= largest_dots_group(recipe);
}

static bool has_few_weights(const clatch_task *task)
{
    return layout_count(&task->operands[CLATCH_MATMUL_B]) *
               (task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1) <=
           MOST_CHAINED_WEIGHTS;
}

bool gemv_dots_joins_chains(const struct recipe *recipe, const clatch_task *task)
{
    return recipe->wants_chains && has_few_weights(task) && gemv_dots_accepts(recipe, task) &&
           has_targets(recipe, FAMILY_CHAINS);
}

clatch_status choose_gemv_dots(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const struct dots dots = plan_dots(recipe, shape, b->dtype, up, GROUPS_PER_UNIT);
    const struct tiling tiling = {dots.group, ceil_div(shape.n, dots.columns), 1, 1};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemv_dots_kernel, task, tiling, &launch));
    launch->stays_apart = !has_few_weights(task);
    ((matmul_params *)launch_params(launch))->items = dots.columns;
    define_dots(launch, &dots);
    define(launch, "INTEGER_DOTS", 1);
    define(launch, "SHORT_DIGITS", task->params.matmul.precision == CLATCH_PRECISION_NARROW);
    define(launch, "GAIN_TYPE", operand_type(task, CLATCH_MATMUL_GAIN));
    define_block_alignment(launch, b, up);
    return CLATCH_OK;
}
