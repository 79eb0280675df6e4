/* GEMM on the tensor cores of NVIDIA's sm_80 and later. */
#include "opencl/ops/matmul.h"

static const struct kernel_family gemm_mma_kernel = {
    MATMUL_KERNEL("gemm_mma", "nvidia/mma.cl", "nvidia/gemm_mma.cl")};

static const int32_t small_sizes[PROBLEM_MAX_VALUES] = {64, 64, 32, 32, 6};

clatch_status choose_gemm_mma(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, choose_gemm_mma);
    const struct matmul_shape shape = matmul_shape(task);
    const int32_t *sizes = problem_sizes(recipe, PROBLEM_GEMM_MMA);
    const bool fills =
        fills_device(recipe, shape, tile_count(shape, sizes[MMA_TILE_M], sizes[MMA_TILE_N]));
    if (!is_forced(recipe, PROBLEM_GEMM_MMA) && (shape.m <= 64 || shape.n <= 64 || !fills))
        sizes = small_sizes;
    const int warps =
        sizes[MMA_TILE_M] / sizes[MMA_WARP_M] * (sizes[MMA_TILE_N] / sizes[MMA_WARP_N]);
    const int64_t tiles = tile_count(shape, sizes[MMA_TILE_M], sizes[MMA_TILE_N]);
    const struct tiling tiling = {32 * warps, tiles, splits_to_fill(recipe, shape, tiles), 32};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_mma_kernel, task, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_MMA, sizes);
    define(launch, "A_ALONG_K", along_k(&task->operands[CLATCH_OPERAND_IN]));
    define(launch, "B_ALONG_K", along_k(&task->operands[CLATCH_MATMUL_B]));
    return CLATCH_OK;
}
