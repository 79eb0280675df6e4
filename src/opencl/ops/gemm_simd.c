/* The GEMM for CPU drivers, and for any device whose groups or local memory are too small for
 * tiles. */
#include "opencl/ops/matmul.h"

static const struct kernel_family pack_kernel = {
    .name = "gemm_pack",
    .sources = {"common/quantised.cl", "simd/gemm_pack.cl"},
    .params_bytes = sizeof(matmul_params),
    .buffer_count = 2};
static const struct kernel_family gemm_simd_kernel = {MATMUL_KERNEL("gemm_simd", "simd/gemm.cl")};

/* Replaces `b` by its panels. Batch entries that share their weights share those too. */
static clatch_status pack_panels(struct recipe *recipe, clatch_operand *b, int batch_rank,
                                 int panel)
{
    const int64_t n = inner_length(b, 1), k = inner_length(b, 0);
    clatch_task pack = {.batch_rank = batch_rank, .operand_count = 2, .operands = {*b, *b}};
    b->shape[batch_rank] = round_up(n, panel);
    *b = pack.operands[0] = scratch_like(recipe, b, CLATCH_F32, 1, batch_rank);
    if (k == 0)
        return CLATCH_OK;
    const clatch_operand *source = &pack.operands[1];
    for (int axis = 0; axis < batch_rank; axis++)
        if (source->strides[axis] == 0)
            pack.operands[0].shape[axis] = 1;

    struct launch *launch;
    TRY(add_launch(recipe, &pack_kernel, &pack, 1, &launch));
    *(matmul_params *)launch_params(launch) = (matmul_params){.n = n, .k = k};
    launch->groups = task_batch_count(&pack) * ceil_div(n, panel) * ceil_div(k, 8);
    define(launch, "PANEL", panel);
    define(launch, "B_TYPE", source->dtype);
    define(launch, "B_VECTOR", dtype_is_quantised(source->dtype) || has_row_vectors(source, 8));
    define(launch, "BLOCKS_ALIGNED", blocks_aligned(source));
    return CLATCH_OK;
}

static clatch_status add_gemm_simd(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, add_gemm_simd);
    const int32_t *sizes = problem_sizes(recipe, PROBLEM_GEMM_SIMD);
    clatch_task packed = *task;
    TRY(pack_panels(recipe, &packed.operands[CLATCH_MATMUL_B], task->batch_rank,
                    sizes[SIMD_PANEL]));
    const struct tiling tiling = {
        1, tile_count(matmul_shape(task), sizes[SIMD_WORK_M], sizes[SIMD_PANEL]), 1, 1};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_simd_kernel, &packed, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_SIMD, sizes);
    return CLATCH_OK;
}

clatch_status choose_gemm_simd(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    if (task->operands[CLATCH_OPERAND_IN].dtype != CLATCH_F32)
        TRY(repack_in_order(recipe, &ready.operands[CLATCH_OPERAND_IN], CLATCH_F32));
    return slice_weights(recipe, &ready, 4, add_gemm_simd);
}
