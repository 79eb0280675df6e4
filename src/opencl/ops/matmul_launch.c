/* What the launches of all matrix kernels have in common. */
#include "opencl/ops/matmul.h"

#include <stdlib.h>

enum {
    MOST_SPLITS = 32,
};

static const struct kernel_family gemm_finish_kernel = {
    MATMUL_KERNEL("gemm_finish", "gemm_finish.cl"), .joins_chains = true};

struct matmul_shape matmul_shape(const clatch_task *task)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    return (struct matmul_shape){task_batch_count(task), inner_length(out, 1), inner_length(out, 0),
                                 inner_length(&task->operands[CLATCH_OPERAND_IN], 0)};
}

bool along_k(const clatch_operand *input)
{
    return inner_stride(input, 0) == 1 || inner_length(input, 1) == 1 ||
           llabs(inner_stride(input, 0)) < llabs(inner_stride(input, 1));
}

int64_t splits_to_fill(const struct recipe *recipe, struct matmul_shape shape, int64_t tiles,
                       struct split_rule rule)
{
    const int64_t room = rule.groups_per_core * core_count(recipe->device) / (tiles * shape.batch);
    const int64_t most = max_i64(MOST_SPLITS, shape.k / LONG_SPLIT_LENGTH);
    return room < rule.least_room
               ? 1
               : max_i64(1, min_i64(min_i64(room, most), shape.k / rule.least_length));
}

static int factor_axis(const clatch_task *task)
{
    const clatch_operand *factors = task_operand(task, MATMUL_FACTORS);
    if (!factors || factors->memory != scratch_memory)
        return NO_FACTORS;
    return inner_stride(factors, 1) ? ROW_FACTORS : COLUMN_FACTORS;
}

static clatch_status add_one(struct recipe *recipe, const struct kernel_family *family,
                             const clatch_task *task, int group, matmul_params params,
                             struct launch **launch)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    TRY(add_launch(recipe, family, task, group, launch));
    params.alpha = task->params.matmul.alpha;
    params.norm_epsilon = task->params.matmul.norm_epsilon;
    params.beta = task->params.matmul.beta;
    *(matmul_params *)launch_params(*launch) = params;
    (*launch)->groups = task_batch_count(task) * params.splits * params.groups;
    define(*launch, "OUT_TYPE", out->dtype);
    define(*launch, "A_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(*launch, "B_TYPE", operand_type(task, CLATCH_MATMUL_B));
    define(*launch, "BIAS_TYPE", operand_type(task, CLATCH_MATMUL_BIAS));
    define(*launch, "ADDEND_TYPE", operand_type(task, CLATCH_MATMUL_ADDEND));
    define(*launch, "GATED", task_operand(task, CLATCH_MATMUL_UP) != NULL);
    define(*launch, "FACTORS", factor_axis(task));
    define(*launch, "BATCHED", task->batch_rank > 0);
    define(*launch, "SPLIT", params.splits > 1);
    define_formula(*launch, "ACTIVATION", task->params.matmul.activation, CLATCH_F32, 0);
    define(*launch, "OUT_VECTOR", has_row_vectors(out, 4));
    return CLATCH_OK;
}

clatch_task bare_product(struct recipe *recipe, const clatch_task *task)
{
    clatch_task bare = *task;
    for (int place = CLATCH_MATMUL_B + 1; place < bare.operand_count; place++)
        if (place != CLATCH_MATMUL_UP)
            bare.operands[place].memory = NULL;
    bare.params.matmul = (clatch_matmul_params){.alpha = 1};
    bare.operands[0] = scratch_like(recipe, &task->operands[0], CLATCH_F32, 1, 0);
    return bare;
}

clatch_status add_finish(struct recipe *recipe, const clatch_task *task, const clatch_operand *sums,
                         int splits)
{
    const struct matmul_shape shape = matmul_shape(task);
    const int64_t count = shape.batch * shape.m * shape.n;
    const matmul_params params = {.m = shape.m,
                                  .n = shape.n,
                                  .split_stride = dtype_bytes(CLATCH_F32, count),
                                  .items = count / (has_row_vectors(&task->operands[0], 4) ? 4 : 1),
                                  .splits = splits,
                                  .groups = 1};
    clatch_task finish = *task;
    finish.operands[CLATCH_OPERAND_IN] = *sums;
    finish.operands[CLATCH_MATMUL_B].memory = NULL;
    const int group = group_size(recipe, 128);
    struct launch *launch;
    TRY(add_one(recipe, &gemm_finish_kernel, &finish, group, params, &launch));
    launch->groups = ceil_div(params.items, group);
    return CLATCH_OK;
}

clatch_status add_matmul_launch(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *task, struct tiling tiling,
                                struct launch **launch)
{
    const struct matmul_shape shape = matmul_shape(task);
    matmul_params params = {.m = shape.m, .n = shape.n, .k = shape.k};
    params.split_length = round_up(ceil_div(max_i64(shape.k, 1), tiling.splits), tiling.k_step);
    params.splits = (int32_t)max_i64(1, ceil_div(shape.k, params.split_length));
    params.groups = (int32_t)tiling.groups;
    if (params.splits == 1)
        return add_one(recipe, family, task, tiling.group, params, launch);

    const clatch_task partial = bare_product(recipe, task);
    params.split_stride = dtype_bytes(CLATCH_F32, shape.batch * shape.m * shape.n);
    const int64_t matrices = task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1;
    recipe_scratch(recipe, (matrices * params.splits - 1) * params.split_stride);
    TRY(add_one(recipe, family, &partial, tiling.group, params, launch));
    TRY(add_finish(recipe, task, &partial.operands[0], params.splits));
    /* Adding it may have moved the product's launch. */
    *launch = &recipe->launches[recipe->count - 2];
    return CLATCH_OK;
}
