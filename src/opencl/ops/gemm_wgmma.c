/* GEMM on Hopper's tensor cores. A cost model picks the tile and the split of K. */
#include "opencl/ops/matmul.h"

#include <math.h>

enum {
    TILE_K = 64,
    WARPGROUP = 128,
    SHARED_BYTES = 226 << 10,
    MOST_STAGES = 12,
    MOST_SPLITS = 16,
};

static const struct kernel_family gemm_wgmma_kernel = {
    MATMUL_KERNEL("gemm_wgmma", "nvidia/tma.cl", "nvidia/wgmma.cl", "nvidia/tile_output.cl",
                  "nvidia/gathered_windows.cl", "nvidia/gemm_wgmma.cl"),
    .needs_sm90a = true};

struct design {
    /* `n` counts the columns of both matrices of a gated product. */
    int64_t m, n, splits;
};

/* What an H100 was measured to do in a clock cycle, and the cycles of what has a fixed cost. */
enum {
    /* Of one multiprocessor. */
    PRODUCTS_PER_CYCLE = 2048,
    LOADED_BYTES_PER_CYCLE = 64,
    STORED_OUTPUTS_PER_CYCLE = 24,
    /* Of the whole device. */
    WEIGHT_BYTES_PER_CYCLE = 1600,
    FINISHED_BYTES_PER_CYCLE = 1000,
    LEAST_STEP_CYCLES = 160,
    TILE_START_CYCLES = 500,
    FINISH_START_CYCLES = 4000,
};

/* A product, and the cycles in which a multiprocessor loads a step of a row of each input. */
struct work {
    struct matmul_shape shape;
    int64_t matrices;
    double a_row_cycles, b_row_cycles;
};

static double row_cycles(bool straddles)
{
    return (straddles ? 2.0 : 1.0) * TILE_K * 2 / LOADED_BYTES_PER_CYCLE;
}

/* In cycles. A step of TILE_K takes as long as its products or its loads, whichever are slower. */
static double tile_cycles(const struct work *work, struct design design)
{
    const struct matmul_shape shape = work->shape;
    const double outputs = (double)(design.m * design.n);
    const double loads = (double)min_i64(design.m, shape.m) * work->a_row_cycles +
                         (double)design.n * work->b_row_cycles;
    const double step = fmax(outputs * TILE_K / PRODUCTS_PER_CYCLE, loads);
    const double steps = (double)ceil_div(shape.k, TILE_K * design.splits);
    return steps * fmax(step, LEAST_STEP_CYCLES) + TILE_START_CYCLES +
           outputs / STORED_OUTPUTS_PER_CYCLE;
}

/* The tiles run in waves while the weights come from memory. The slower of the two hides nine
 * tenths of the other. Splits then need a second launch, which reads their f32 sums. */
static double estimate(const struct work *work, struct design design, int64_t units)
{
    const struct matmul_shape shape = work->shape;
    const int64_t matrices = work->matrices;
    const int64_t tiles =
        shape.batch * design.splits * tile_count(shape, design.m, design.n / matrices);
    const double waves = (double)ceil_div(tiles, units) * tile_cycles(work, design);
    const double weight_bytes = (double)shape.batch * (double)(matrices * shape.n * shape.k) * 2;
    const double weights = weight_bytes / WEIGHT_BYTES_PER_CYCLE;
    const double sum_bytes = (double)(design.splits * shape.batch * shape.m * shape.n) * 4;
    const double finish =
        design.splits > 1 ? FINISH_START_CYCLES + sum_bytes / FINISHED_BYTES_PER_CYCLE : 0;
    return fmax(waves, weights) + 0.1 * fmin(waves, weights) + finish;
}

/* A few powers of two, and for a very long K as many as fill the device. 0 follows the last. */
static int64_t next_splits(const struct work *work, struct design design, int64_t units)
{
    const struct matmul_shape shape = work->shape;
    const int64_t room = units / (shape.batch * tile_count(shape, design.m, design.n));
    if (work->matrices > 1)
        return 0;
    if (2 * design.splits <= min_i64(room, MOST_SPLITS))
        return 2 * design.splits;
    const int64_t most = min_i64(room, shape.k / LONG_SPLIT_LENGTH);
    return most > design.splits ? most : 0;
}

static struct design best_design(const struct work *work, int64_t n_multiple, int64_t units)
{
    struct design best = {64, n_multiple, 1};
    double least = INFINITY;
    for (int64_t m = 64; m <= (work->shape.m > 64 ? 128 : 64); m += 64)
        for (int64_t n = n_multiple; n <= 256; n += n_multiple)
            for (struct design design = {m, n, 1}; design.splits;
                 design.splits = next_splits(work, design, units)) {
                const double cycles = estimate(work, design, units);
                if (cycles < least) {
                    least = cycles;
                    best = design;
                }
            }
    return best;
}

/* Whether the copy engine can move the addend or the output, which may be the partial sums. */
static bool is_boxed(struct launch *launch, int place, clatch_dtype dtype)
{
    const matmul_params *params = launch_params(launch);
    const kernel_layout *layout = &launch->layout;
    const int64_t *steps = layout->step[place];
    int64_t bits =
        layout->offset[place] | steps[1] | params->split_stride | dtype_bytes(dtype, params->n);
    for (int axis = 0; axis < MAX_AXES; axis++)
        bits |= layout->batch[axis].stride[place];
    return bits % 16 == 0 && steps[0] == dtype_bytes(dtype, 1) && steps[1] > 0;
}

/* The macros of kernels/nvidia/tile_output.cl. Partial sums have no epilogue. */
static void define_output(struct launch *launch, const clatch_task *task)
{
    const matmul_params *params = launch_params(launch);
    const bool whole = params->splits == 1;
    const clatch_operand *bias = task_operand(task, CLATCH_MATMUL_BIAS),
                         *addend = task_operand(task, CLATCH_MATMUL_ADDEND);
    const bool boxed = is_boxed(launch, 0, whole ? task->operands[0].dtype : CLATCH_F32);
    define(launch, "BIAS_IS_ROW", whole && bias && inner_stride(bias, 1) == 0);
    define(launch, "OUT_BOXED", boxed);
    define(launch, "ADDEND_BOXED",
           whole && boxed && addend && !task_operand(task, CLATCH_MATMUL_UP) &&
               is_boxed(launch, CLATCH_MATMUL_ADDEND, addend->dtype));
}

clatch_status add_gemm_wgmma(struct recipe *recipe, const clatch_task *task,
                             const gather_params *windows)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN],
                         *b = &task->operands[CLATCH_MATMUL_B];
    const int64_t units = recipe->device->info.compute_units;
    const int64_t matrices = task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1;
    const struct work work = {shape, matrices, row_cycles(!windows && straddles_sectors(a)),
                              row_cycles(straddles_sectors(b))};
    const struct design design = best_design(&work, matrices * (along_k(b) ? 32 : 64), units);
    /* A warpgroup multiplies each 64 rows, and one more loads. */
    const struct tiling tiling = {.group = (int)(design.m / 64 + 1) * WARPGROUP,
                                  .groups =
                                      min_i64(tile_count(shape, design.m, design.n / matrices),
                                              max_i64(1, units / (shape.batch * design.splits))),
                                  .splits = design.splits,
                                  .k_step = TILE_K};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_wgmma_kernel, task, tiling, &launch));
    matmul_params *params = launch_params(launch);
    launch->buffers[MATMUL_SCRATCH] = scratch_memory;
    params->maps_offset = recipe_scratch(recipe, launch->groups * MAPS_PER_GROUP * MAP_BYTES);
    /* A tensor map's pitch must be aligned even where there is only one line. */
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_MATMUL_B; place++) {
        const bool pitch_axis = along_k(&task->operands[place]);
        if (inner_length(&task->operands[place], pitch_axis) == 1)
            launch->layout.step[place][pitch_axis] = 16;
    }
    if (windows)
        params->gather = *windows;

    /* Each warp passes its 16 rows of the output through 4 KiB of shared memory. */
    const int64_t staging = design.m / 16 * 4096, stage = (design.m + design.n) * TILE_K * 2;
    define(launch, "MMA_TYPE", a->dtype);
    define(launch, "TILE_M", design.m);
    define(launch, "TILE_N", design.n);
    const int64_t stages = min_i64(MOST_STAGES, (SHARED_BYTES - staging) / stage);
    define(launch, "STAGES", stages);
    define(launch, "STAGE_BYTES", stage);
    define(launch, "A_ALONG_K", along_k(a));
    define(launch, "B_ALONG_K", along_k(b));
    define(launch, "GATHERERS", WARPGROUP);
    define(launch, "ROW_VECTORS", TILE_K / 8);
    define(launch, "TILE_K", TILE_K);
    define(launch, "GATHERED", windows != NULL);
    define_output(launch, task);
    return CLATCH_OK;
}

clatch_status choose_gemm_wgmma(struct recipe *recipe, const clatch_task *task)
{
    return add_gemm_wgmma(recipe, task, NULL);
}
