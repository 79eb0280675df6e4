/* GEMM on the matrix units of any vendor. */
#include "opencl/ops/matmul.h"
#include "opencl/ops/matrix_tiles.h"

/* One group multiplies while the other waits. */
static const struct split_rule split_rule = {.groups_per_core = 2, .least_length = 1024};

static const struct kernel_family gemm_matrix_kernel = {
    MATMUL_KERNEL("gemm_matrix", TILE_PRODUCT_SOURCES, "matrix/gemm_matrix.cl"),
    .uses_matrix_unit = true};

/* Whether an input's lines end within a vector. */
static bool is_ragged(const clatch_operand *input)
{
    return inner_length(input, along_k(input) ? 0 : 1) % 8 != 0;
}

clatch_status choose_gemm_matrix(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN];
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const struct matmul_shape shape = matmul_shape(task);
    struct matrix_tile tile;
    TRY(plan_matrix_tile(recipe, shape.m, shape.n, up, &tile));
    const int64_t tiles = tile_count(shape, tile.m, tile.columns);
    const int64_t splits = up ? 1 : splits_to_fill(recipe, shape, tiles, split_rule);
    const struct tiling tiling = {tile.group, tiles, splits, MATRIX_TILE_K};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_matrix_kernel, task, tiling, &launch));
    define_matrix_tile(recipe, launch, &tile, a->dtype);
    define(launch, "A_ALONG_K", along_k(a));
    define(launch, "B_ALONG_K", dtype_is_quantised(b->dtype) || along_k(b));
    define(launch, "RAGGED", is_ragged(a) || (!dtype_is_quantised(b->dtype) && is_ragged(b)));
    define_block_alignment(launch, b, up);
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
