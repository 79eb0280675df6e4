/* GEMM on the matrix units of any vendor. */
#include "opencl/ops/matmul.h"
#include "opencl/ops/matrix_tiles.h"

enum {
    LARGE_TILE = 128,
    /* A group's warps, down and across a large tile. */
    WARPS_M = 2,
    MOST_WARP_N = 32,
    /* A lane holds the sums of a warp's rows, for at most so many columns. */
    MOST_LANE_COLUMNS = 2,
};

static const struct kernel_family gemm_matrix_kernel = {
    MATMUL_KERNEL("gemm_matrix", MATRIX_SOURCES, "matrix/gemm_matrix.cl"),
    .uses_matrix_unit = true};

/* Whether an input's lines end within a vector. */
static bool is_ragged(const clatch_operand *input)
{
    return inner_length(input, along_k(input) ? 0 : 1) % 8 != 0;
}

clatch_status choose_gemm_matrix(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, choose_gemm_matrix);
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN], *b = a + 1;
    const struct matmul_shape shape = matmul_shape(task);
    const int lanes = recipe->device->features.matrix->lanes;
    const int64_t warps_n = LARGE_TILE / min_i64(MOST_LANE_COLUMNS * lanes, MOST_WARP_N);
    const int group = (int)(WARPS_M * warps_n * lanes);
    if (group > recipe->group_limit)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "gemm_matrix needs groups of %d", group);
    const int64_t tile_m = shape.m > LARGE_TILE / 2 ? LARGE_TILE : LARGE_TILE / 2;
    const int64_t tile_n = shape.n > LARGE_TILE / 2 ? LARGE_TILE : LARGE_TILE / 2;
    /* Each work-item then fetches as much at a time, whatever the group. */
    const int64_t tile_k = group / 4, tiles = tile_count(shape, tile_m, tile_n);
    const struct tiling tiling = {group, tiles, splits_to_fill(recipe, shape, tiles), tile_k};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_matrix_kernel, task, tiling, &launch));
    define(launch, "MMA_TYPE", a->dtype);
    define(launch, "TILE_M", tile_m);
    define(launch, "TILE_N", tile_n);
    define(launch, "TILE_K", tile_k);
    define(launch, "WARP_M", tile_m / WARPS_M);
    define(launch, "WARP_N", tile_n / warps_n);
    define(launch, "A_ALONG_K", along_k(a));
    define(launch, "B_ALONG_K", dtype_is_quantised(b->dtype) || along_k(b));
    define(launch, "RAGGED", is_ragged(a) || (!dtype_is_quantised(b->dtype) && is_ragged(b)));
    define_block_alignment(launch, b, NULL);
    return CLATCH_OK;
}

bool matrix_blocks_accept(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    return dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) &&
           task->params.matmul.precision == CLATCH_PRECISION_NARROW && matmul_shape(task).k > 0 &&
           !task_operand(task, CLATCH_MATMUL_GAIN);
}

clatch_status choose_matrix_blocks(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    clatch_operand *a = &ready.operands[CLATCH_OPERAND_IN];
    if (a->dtype != CLATCH_BF16 || !has_row_vectors(a, 8))
        TRY(repack(recipe, a, CLATCH_BF16));
    return choose_gemm_matrix(recipe, &ready);
}
