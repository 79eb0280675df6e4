/* GEMM on the tensor cores of NVIDIA's sm_80 and later. */
#include "opencl/ops/matmul.h"

static const struct kernel_family gemm_mma_kernel = {
    .name = "gemm_mma",
    .sources = {"common/activation.cl", "common/matmul.cl", "nvidia/mma.cl", "nvidia/gemm_mma.cl"},
    .params_bytes = sizeof(matmul_params),
    .buffer_count = MATMUL_BUFFERS};

static const int32_t small_sizes[PROBLEM_MAX_VALUES] = {64, 64, 32, 32, 6};

static int64_t tile_count(struct matmul_shape shape, const int32_t *sizes)
{
    return ceil_div(shape.m, sizes[MMA_TILE_M]) * ceil_div(shape.n, sizes[MMA_TILE_N]);
}

static clatch_status add_gemm_mma(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const int32_t *sizes = problem_sizes(recipe, PROBLEM_GEMM_MMA);
    const bool fills = 4 * shape.batch * tile_count(shape, sizes) >=
                       3 * (int64_t)recipe->device->info.compute_units;
    if (!is_forced(recipe, PROBLEM_GEMM_MMA) && (shape.m <= 64 || shape.n <= 64 || !fills))
        sizes = small_sizes;
    const int warps =
        sizes[MMA_TILE_M] / sizes[MMA_WARP_M] * (sizes[MMA_TILE_N] / sizes[MMA_WARP_N]);
    const int64_t tiles = tile_count(shape, sizes);
    const struct tiling tiling = {32 * warps, tiles, splits_to_fill(recipe, shape, tiles, 512), 32};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_mma_kernel, task, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_MMA, sizes);
    define(launch, "A_ALONG_K", along_k(&task->operands[CLATCH_OPERAND_IN]));
    define(launch, "B_ALONG_K", along_k(&task->operands[CLATCH_MATMUL_B]));
    return CLATCH_OK;
}

clatch_status choose_gemm_mma(struct recipe *recipe, const clatch_task *task)
{
    return ungate(recipe, task, add_gemm_mma);
}
