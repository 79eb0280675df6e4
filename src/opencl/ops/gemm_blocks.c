/* Few rows against quantised weights, which are decoded straight into the tensor cores. */
#include "opencl/ops/matmul.h"
#include "opencl/ops/narrowing.h"
#include "opencl/ops/staged_weights.h"

enum {
    GROUPS_PER_UNIT = 2,
    LEAST_SPLIT_LENGTH = 256,
    MOST_SPLITS = 16,
};

static const struct kernel_family gemm_blocks_kernel = {
    MATMUL_KERNEL("gemm_blocks", STAGED_WEIGHTS_SOURCES, "nvidia/gemm_blocks.cl")};

bool gemm_blocks_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    return dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) &&
           tensor_core_type(recipe, task, task->params.matmul.precision) && shape.m > 1 &&
           shape.m <= MOST_STAGED_ROWS && shape.k && !task_operand(task, CLATCH_MATMUL_GAIN) &&
           recipe->group_limit >= STAGING_GROUP;
}

clatch_status choose_gemm_blocks(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    clatch_operand *a = &ready.operands[CLATCH_OPERAND_IN];
    const clatch_dtype type = tensor_core_type(recipe, task, task->params.matmul.precision);
    if (a->dtype != type || !has_row_vectors(a, 8))
        TRY(repack(recipe, a, type));
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const int64_t tile = power_of_two_above(max_i64(8, shape.m));
    const int64_t most_splits = max_i64(1, min_i64(MOST_SPLITS, shape.k / LEAST_SPLIT_LENGTH));
    struct staging staging = plan_staging(recipe, b, up, tile, WIDE_WARP_ROWS);
    if (!fills_device(recipe, shape, most_splits * tile_count(shape, tile, staging.columns)))
        staging = plan_staging(recipe, b, up, tile, NARROW_WARP_ROWS);
    const int64_t tiles = tile_count(shape, tile, staging.columns);
    const int64_t room =
        GROUPS_PER_UNIT * (int64_t)recipe->device->info.compute_units / (shape.batch * tiles);
    const struct tiling tiling = {STAGING_GROUP, tiles, max_i64(1, min_i64(room, most_splits)),
                                  staging.stage_length};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_blocks_kernel, &ready, tiling, &launch));
    define_staging(launch, &staging);
    define_block_alignment(launch, b, up);
    return CLATCH_OK;
}
