/* Few rows of `a` against quantised weights on Hopper, whose copy engine streams the weights. */
#include "opencl/ops/matmul.h"
#include "opencl/ops/narrowing.h"

enum {
    /* Their slice fills half of a lane's registers. */
    MOST_ROWS = 16,
    SLICE_LENGTH = 256,
    MOST_WARPS = 16,
    /* A warpgroup feeds them. */
    GROUP = 32 * MOST_WARPS + 128,
    MOST_TILES = 24,
    MOST_STAGES = 16,
    /* For the stages and the totals. A little more serves the squares and the barriers. */
    ROOM_BYTES = 224 << 10,
    /* Below this, there is too little to stream. */
    LEAST_K = 512,
    /* Each group reads all of `a`. From this size on, a launch that joins splits of K costs less.
     */
    LEAST_SPLIT_BYTES = 320 << 10,
};

static const struct kernel_family gemm_stream_kernel = {
    MATMUL_KERNEL("gemm_stream", "common/lanes.cl", "common/quantised.cl", "common/units.cl",
                  "nvidia/tma.cl", "nvidia/mma.cl", "nvidia/weight_pairs.cl",
                  "nvidia/slice_products.cl", "nvidia/gemm_stream.cl"),
    .needs_sm90a = true};

bool gemm_stream_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *gain = task_operand(task, CLATCH_MATMUL_GAIN);
    return dtype_is_quantised(b->dtype) &&
           tensor_core_type(recipe, task, task->params.matmul.precision) && shape.m > 1 &&
           shape.m <= MOST_ROWS && shape.k >= LEAST_K && has_rows_to_copy(b) &&
           has_rows_to_copy(task_operand(task, CLATCH_MATMUL_UP)) &&
           has_row_vectors(&task->operands[CLATCH_OPERAND_IN], 8) &&
           (!gain || has_row_vectors(gain, 8));
}

static bool gains_by_splits(const clatch_task *task)
{
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN];
    return !task_operand(task, CLATCH_MATMUL_UP) && !task_operand(task, CLATCH_MATMUL_GAIN) &&
           dtype_bytes(a->dtype, inner_length(a, 1) * inner_length(a, 0)) >= LEAST_SPLIT_BYTES;
}

clatch_status choose_gemm_stream(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const int64_t chunks = ceil_div(shape.k, (int64_t)MOST_WARPS * SLICE_LENGTH);
    const int64_t slices = ceil_div(shape.k, chunks * SLICE_LENGTH), tile = round_up(shape.m, 8);
    const int64_t chunk_bytes = dtype_bytes(b->dtype, slices * SLICE_LENGTH);
    const bool is_skewed = !runs_aligned(b, b->rank - 1, 16) ||
                           (up && !runs_aligned(up, up->rank - 1, 16)) ||
                           (chunks > 1 && chunk_bytes % 16);
    const int64_t row_bytes = bank_spreading_pitch(chunk_bytes + (is_skewed ? 15 : 0));
    const int64_t sum_bytes = dtype_bytes(CLATCH_F32, 16 * tile);
    const int64_t stages = min_i64(MOST_STAGES, (ROOM_BYTES - MOST_TILES * sum_bytes) /
                                                    (16 * row_bytes + slices * sum_bytes));
    const int64_t teams = MOST_WARPS / slices;

    /* A group for each multiprocessor, in as many waves as MOST_TILES needs. */
    const int64_t tile_columns = up ? 8 : 16, tiles = ceil_div(shape.n, tile_columns);
    const int64_t units = recipe->device->info.compute_units;
    const int64_t splits =
        gains_by_splits(task) && shape.batch * chunks * tiles <= units * MOST_TILES ? chunks : 1;
    const int64_t slots = max_i64(1, units / (shape.batch * splits));
    const int64_t tiles_each = ceil_div(tiles, slots * ceil_div(tiles, slots * MOST_TILES));
    const struct tiling tiling = {GROUP, ceil_div(tiles, tiles_each), splits,
                                  slices * SLICE_LENGTH};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_stream_kernel, task, tiling, &launch));
    ((matmul_params *)launch_params(launch))->items = tiles_each * tile_columns;
    define(launch, "TILE", tile);
    define(launch, "MOST_TILES", MOST_TILES);
    define(launch, "TEAMS", teams);
    define(launch, "SLICES", slices);
    define(launch, "SLICE_LENGTH", SLICE_LENGTH);
    define(launch, "RAGGED", shape.k % (slices * SLICE_LENGTH) != 0);
    define(launch, "ROW_BYTES", row_bytes);
    define(launch, "SKEWED", is_skewed);
    /* A stage stays with one team, which could otherwise take its last phase for the next. */
    define(launch, "STAGES", max_i64(1, stages / teams) * teams);
    define(launch, "INTEGER_DOTS", 0);
    define(launch, "GAIN_TYPE", operand_type(task, CLATCH_MATMUL_GAIN));
    define(launch, "BLOCKS_LOCAL", 1);
    define(launch, "BLOCKS_PADDED", 1);
    define_block_alignment(launch, b, up);
    return CLATCH_OK;
}
