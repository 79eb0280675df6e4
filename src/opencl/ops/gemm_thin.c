/* GEMM with few outputs, on the tensor cores of NVIDIA's sm_75 and later. */
#include "opencl/ops/matmul.h"

enum {
    /* STEP in kernels/nvidia/gemm_thin.cl. */
    STEP = 32,
    /* Past this, few tiles are better left to a kernel that splits K. */
    LONGEST_LONE_DEPTH = 8 * LONG_SPLIT_LENGTH,
};

static const struct kernel_family gemm_thin_kernel = {
    MATMUL_KERNEL("gemm_thin", "nvidia/mma.cl", "nvidia/gemm_thin.cl")};

struct tile {
    int64_t m, n;
};

static struct tile tile_for(const struct recipe *recipe, struct matmul_shape shape)
{
    struct tile tile = {min_i64(32, power_of_two_above(max_i64(8, shape.m))), 32};
    if (!fills_device(recipe, shape, tile_count(shape, tile.m, tile.n)))
        tile.n = 16;
    return tile;
}

/* A_RUN or B_RUN, or -1 if the kernel cannot read this input. */
static int run_of(const clatch_operand *input, int64_t tile)
{
    if (along_k(input))
        return has_row_vectors(input, 8) ? 0 : -1;
    for (int run = (int)tile / 8; run >= 2; run /= 2)
        if (has_vectors(input, input->rank - 2, run))
            return run;
    return -1;
}

bool gemm_thin_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const struct tile tile = tile_for(recipe, shape);
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN],
                         *b = &task->operands[CLATCH_MATMUL_B];
    return (shape.m <= 16 || (shape.m <= 64 && shape.n * shape.k <= 1 << 22)) &&
           (shape.k <= LONGEST_LONE_DEPTH ||
            fills_device(recipe, shape, tile_count(shape, tile.m, tile.n))) &&
           shape.k % STEP == 0 && !task_operand(task, CLATCH_MATMUL_UP) && a->dtype == b->dtype &&
           run_of(a, tile.m) >= 0 && run_of(b, tile.n) >= 0;
}

clatch_status choose_gemm_thin(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const struct tile tile = tile_for(recipe, shape);
    const int64_t steps = shape.k / STEP;
    const int64_t most_warps = tile.m * tile.n > 512 || steps <= 32 ? 8 : 16;
    /* Half of a multiprocessor's 64K registers and a little more can wait for loads. */
    const int64_t deepest = min_i64(4, 2560 / most_warps / (tile.m + tile.n));
    int64_t depth = min_i64(deepest, ceil_div(steps, most_warps));
    while (steps % depth)
        depth--;
    const int64_t warps = min_i64(most_warps, steps / depth);
    const struct tiling tiling = {(int)(32 * warps), tile_count(shape, tile.m, tile.n), 1, STEP};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_thin_kernel, task, tiling, &launch));
    define(launch, "TILE_M", tile.m);
    define(launch, "TILE_N", tile.n);
    define(launch, "ROW_TILES", ceil_div(shape.m, tile.m));
    define(launch, "DEPTH", depth);
    define(launch, "A_RUN", run_of(&task->operands[CLATCH_OPERAND_IN], tile.m));
    define(launch, "B_RUN", run_of(&task->operands[CLATCH_MATMUL_B], tile.n));
    return CLATCH_OK;
}
