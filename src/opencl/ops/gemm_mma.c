/* GEMM on the tensor cores of NVIDIA's sm_75 and later. */
#include "opencl/ops/matmul.h"

#include <string.h>

enum {
    TILE_K = 32,
    FIRST_SM_WITH_ASYNC_COPIES = 80,
};

static const struct kernel_family gemm_mma_kernel = {
    MATMUL_KERNEL("gemm_mma", "nvidia/mma.cl", "nvidia/gathered_windows.cl", "nvidia/gemm_mma.cl")};

static const int32_t small_sizes[PROBLEM_MAX_VALUES] = {64, 64, 32, 32, 6};

static bool has_runs(const clatch_task *task, int place)
{
    return task_operand(task, place) && has_row_vectors(&task->operands[place], 4);
}

clatch_status add_gemm_mma(struct recipe *recipe, const clatch_task *task,
                           const gather_params *windows)
{
    const struct matmul_shape shape = matmul_shape(task);
    int32_t sizes[PROBLEM_MAX_VALUES];
    memcpy(sizes, problem_sizes(recipe, PROBLEM_GEMM_MMA), sizeof sizes);
    const bool fills =
        fills_device(recipe, shape, tile_count(shape, sizes[MMA_TILE_M], sizes[MMA_TILE_N]));
    if (!is_forced(recipe, PROBLEM_GEMM_MMA) && (shape.m <= 64 || shape.n <= 64 || !fills))
        memcpy(sizes, small_sizes, sizeof sizes);
    /* Copies that end within their step need no more, and the room saved holds another group. */
    if (recipe->device->nvidia_version < FIRST_SM_WITH_ASYNC_COPIES)
        sizes[MMA_STAGES] = 2;
    const int warps =
        sizes[MMA_TILE_M] / sizes[MMA_WARP_M] * (sizes[MMA_TILE_N] / sizes[MMA_WARP_N]);
    const int64_t tiles = tile_count(shape, sizes[MMA_TILE_M], sizes[MMA_TILE_N]);
    const struct tiling tiling = {32 * warps, tiles,
                                  splits_to_fill(recipe, shape, tiles, USUAL_SPLITS), TILE_K};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_mma_kernel, task, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_MMA, sizes);
    if (windows)
        ((matmul_params *)launch_params(launch))->gather = *windows;
    define(launch, "ADDEND_VECTOR", has_runs(task, CLATCH_MATMUL_ADDEND));
    define(launch, "BIAS_VECTOR", has_runs(task, CLATCH_MATMUL_BIAS));
    define(launch, "GATHERERS", tiling.group);
    const bool a_along_k = along_k(&task->operands[CLATCH_OPERAND_IN]);
    define(launch, "ROW_VECTORS", (a_along_k ? TILE_K : sizes[MMA_TILE_M]) / 8);
    define(launch, "TILE_K", TILE_K);
    define(launch, "GATHERED", windows != NULL);
    define(launch, "A_ALONG_K", a_along_k);
    define(launch, "B_ALONG_K", along_k(&task->operands[CLATCH_MATMUL_B]));
    return CLATCH_OK;
}

clatch_status choose_gemm_mma(struct recipe *recipe, const clatch_task *task)
{
    return task_operand(task, CLATCH_MATMUL_UP) ? ungate(recipe, task, choose_gemm_mma)
                                                : add_gemm_mma(recipe, task, NULL);
}
