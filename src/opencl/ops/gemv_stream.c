/* Products with one row of `a` on Hopper, whose copy engine streams `b`. */
#include "backend/formats.h"
#include "opencl/ops/matmul.h"

enum {
    /* Values of `a` that a work-item keeps in registers. */
    VALUES_PER_LANE = 32,
    MOST_LANES = 512,
    /* For each multiprocessor. With more, the loads of `a` wait behind them. */
    BYTES_IN_FLIGHT = 112 << 10,
    MOST_ROWS = 256,
    /* Below this, there is too little to stream. */
    LEAST_K = 1024,
    LEAST_N = 256,
};

static const struct kernel_family gemv_stream_kernel = {
    MATMUL_KERNEL("gemv_stream", "common/lanes.cl", "common/quantised.cl", "common/units.cl",
                  "nvidia/tma.cl", "nvidia/gemv_stream.cl"),
    .needs_sm90a = true};

static bool has_aligned_rows(const clatch_operand *operand)
{
    return !operand ||
           (inner_stride(operand, 0) == 1 && runs_aligned(operand, operand->rank - 1, 16) &&
            dtype_bytes(operand->dtype, inner_length(operand, 0)) % 16 == 0 &&
            inner_length(operand, 0) % 8 == 0);
}

/* Other rows of blocks are copied with the aligned bytes around them, which must not pass the end.
 */
bool has_rows_to_copy(const clatch_operand *weights)
{
    if (!weights || !dtype_is_quantised(weights->dtype))
        return has_aligned_rows(weights);
    int64_t elements = inner_length(weights, 0);
    for (int axis = 0; axis < weights->rank - 1; axis++)
        elements += max_i64(0, (weights->shape[axis] - 1) * weights->strides[axis]);
    return (weights->byte_offset + dtype_bytes(weights->dtype, elements)) % 16 == 0;
}

static bool streams(const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    return shape.m == 1 && shape.batch * shape.n >= LEAST_N && shape.k >= LEAST_K &&
           shape.k <= (int64_t)MOST_LANES * VALUES_PER_LANE && b->dtype != CLATCH_F32 &&
           has_rows_to_copy(b) && has_rows_to_copy(task_operand(task, CLATCH_MATMUL_UP)) &&
           has_aligned_rows(&task->operands[CLATCH_OPERAND_IN]) &&
           has_aligned_rows(task_operand(task, CLATCH_MATMUL_GAIN));
}

bool streams_floats(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    return !dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) && streams(task);
}

bool streams_blocks(const struct recipe *recipe, const clatch_task *task)
{
    return dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) && streams(task) &&
           !gemv_dots_joins_chains(recipe, task);
}

/* Whether decoding the weights takes longer than reading them: with a codebook, or under 4 bits. */
static bool is_bound_by_decoding(clatch_dtype weights)
{
    const struct weight_format *format = weight_format_of(weights);
    return format && (format->codebook.levels || 2 * format->block_bytes < format->block_length);
}

clatch_status choose_gemv_stream(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const int64_t matrices = up ? 2 : 1;
    const bool is_skewed = !has_aligned_rows(b) || !has_aligned_rows(up);
    const int64_t lanes = round_up(ceil_div(shape.k, VALUES_PER_LANE), 32);
    const int64_t row_room =
        round_up(dtype_bytes(b->dtype, lanes * VALUES_PER_LANE) + (is_skewed ? 15 : 0), 16);
    /* The most teams that fit, as a power of two; and rows that leave room for three stages. */
    const int64_t teams = power_of_two_above(MOST_LANES / lanes + 1) / 2;
    const int64_t room = BYTES_IN_FLIGHT / (teams * matrices * row_room);
    int64_t rows = 4 / matrices;
    while (rows > 1 && 3 * rows > room)
        rows /= 2;

    /* A group for each multiprocessor, in as many waves as MOST_ROWS needs. One more warp loads. */
    const int64_t slots = max_i64(1, recipe->device->info.compute_units / shape.batch);
    const int64_t waves = ceil_div(shape.n, slots * MOST_ROWS);
    const int64_t rows_each = ceil_div(shape.n, slots * waves);
    const struct tiling tiling = {(int)(teams * lanes) + 32, ceil_div(shape.n, rows_each), 1, 1};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemv_stream_kernel, task, tiling, &launch));
    matmul_params *params = launch_params(launch);
    params->items = rows_each;
    params->row_bytes = dtype_bytes(b->dtype, shape.k);
    define(launch, "INTEGER_DOTS", 1);
    define(launch, "SHORT_DIGITS",
           task->params.matmul.precision == CLATCH_PRECISION_NARROW &&
               is_bound_by_decoding(b->dtype));
    define(launch, "TEAMS", teams);
    define(launch, "LANES", lanes);
    define(launch, "UNITS", VALUES_PER_LANE / gemv_unit_length(b->dtype));
    define(launch, "ROWS", rows);
    define(launch, "MOST_ROWS", MOST_ROWS);
    define(launch, "ROW_BYTES", row_room);
    define(launch, "SKEWED", is_skewed);
    define(launch, "STAGES", max_i64(2, min_i64(8, room / rows)));
    define(launch, "GAIN_TYPE", operand_type(task, CLATCH_MATMUL_GAIN));
    define(launch, "BLOCKS_LOCAL", 1);
    define(launch, "BLOCKS_PADDED", 1);
    define_block_alignment(launch, b, up);
    return CLATCH_OK;
}
