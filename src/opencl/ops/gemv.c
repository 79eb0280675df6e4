/* Products with a few rows of `a`, whose time goes into reading `b`. */
#include "backend/formats.h"
#include "opencl/ops/matmul.h"

enum {
    MOST_TOKENS = 8,
    /* Multiplications for each core. With fewer, tiles would leave most of them idle. */
    TINY_WORK = 8192,
    LEAST_TINY_K = 64,
    FEWEST_LANES = 8,
};

static const struct kernel_family gemv_kernel = {
    MATMUL_KERNEL("gemv", "common/lanes.cl", "common/quantised.cl", "common/units.cl",
                  "common/gemv_sums.cl", "gemv.cl"),
    .joins_chains = true};

bool has_weight_vectors(const clatch_operand *weights)
{
    return !weights || dtype_is_quantised(weights->dtype) || has_row_vectors(weights, 8);
}

bool gemv_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *gain = task_operand(task, CLATCH_MATMUL_GAIN);
    const bool is_tiny = (double)shape.batch * (double)(shape.m * shape.n) * (double)shape.k <=
                             (double)TINY_WORK * (double)core_count(recipe->device) &&
                         shape.k >= LEAST_TINY_K;
    return (gain ? shape.m == 1 && has_row_vectors(gain, 8) : shape.m <= MOST_TOKENS || is_tiny) &&
           has_weight_vectors(&task->operands[CLATCH_MATMUL_B]) &&
           has_weight_vectors(task_operand(task, CLATCH_MATMUL_UP));
}

static enum problem problem_of(clatch_dtype weights)
{
    if (!dtype_is_quantised(weights))
        return PROBLEM_GEMV;
    return weight_format_of(weights)->unit.length < 32 ? PROBLEM_GEMV_SMALL_BLOCKS
                                                       : PROBLEM_GEMV_LARGE_BLOCKS;
}

int64_t gemv_unit_length(clatch_dtype weights)
{
    return dtype_is_quantised(weights) ? weight_format_of(weights)->unit.length : 8;
}

/* Units of 32 adjacent weights put the work-items' loads of `a` in the same banks of the cache, so
 * more rows have to share them. Beside several tokens, most GPUs lack the registers for that. */
static int64_t row_factor(const struct recipe *recipe, clatch_dtype weights, int64_t tokens)
{
    if (tokens > 1 && !traits_of(recipe->device)->holds_rows_beside_tokens)
        return 1;
    const struct weight_format *format = weight_format_of(weights);
    const bool is_one_strip = format && format->unit.strip_length == format->unit.strip_distance;
    return is_one_strip && format->unit.length == 32 ? 2 : 1;
}

struct gemv_tile gemv_tile(const struct recipe *recipe, struct matmul_shape shape,
                           clatch_dtype weights, bool is_gated)
{
    const int64_t matrices = is_gated ? 2 : 1;
    const enum problem problem = problem_of(weights);
    const int32_t *sizes = problem_sizes(recipe, problem);
    /* A unit of `a` stays in registers for each token. */
    const int64_t tokens = shape.m == 1 ? 1 : problem == PROBLEM_GEMV && shape.m > 2 ? 4 : 2;
    int64_t rows = max_i64(
        1, min_i64(sizes[GEMV_ROWS] * row_factor(recipe, weights, tokens), 16 / tokens) / matrices);
    while (rows > 2 && shape.batch * ceil_div(shape.n, rows) < 3 * core_count(recipe->device))
        rows /= 2;
    /* Twice the bytes of a work-item's sums, with that of a norm, leaves room for their padding. */
    const int64_t sum_bytes = 2 * dtype_bytes(CLATCH_F32, rows * tokens * matrices + 1);
    const int group = group_size_with_local(recipe, sizes[GEMV_GROUP], sum_bytes);
    const bool has_warps = lane_count(recipe, group) > 1;
    const int64_t useful = power_of_two_above(shape.k / gemv_unit_length(weights));
    const int lanes = (int)min_i64(group, max_i64(has_warps ? FEWEST_LANES : 32, useful));
    return (struct gemv_tile){rows, tokens, lanes, has_warps ? group / lanes : 1};
}

static clatch_status add_gemv(struct recipe *recipe, const clatch_task *task, bool has_integer_dots)
{
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN];
    clatch_task ready;
    if (!has_row_vectors(a, 8)) {
        ready = *task;
        TRY(repack(recipe, &ready.operands[CLATCH_OPERAND_IN], a->dtype));
        task = &ready;
    }
    const struct matmul_shape shape = matmul_shape(task);
    const clatch_operand *b = &task->operands[CLATCH_MATMUL_B];
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    const struct gemv_tile tile = gemv_tile(recipe, shape, b->dtype, up);
    const struct tiling tiling = {.group = tile.teams * tile.lanes,
                                  .groups = ceil_div(shape.n, tile.teams * tile.rows) *
                                            ceil_div(shape.m, tile.tokens),
                                  .splits = 1,
                                  .k_step = 1};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemv_kernel, task, tiling, &launch));
    define(launch, "INTEGER_DOTS", has_integer_dots);
    if (has_integer_dots)
        define(launch, "SHORT_DIGITS", task->params.matmul.precision == CLATCH_PRECISION_NARROW);
    define(launch, "LANES", tile.lanes);
    define(launch, "ROWS", tile.rows);
    define(launch, "TOKENS", tile.tokens);
    define(launch, "GAIN_TYPE", operand_type(task, CLATCH_MATMUL_GAIN));
    define_block_alignment(launch, b, up);
    return CLATCH_OK;
}

clatch_status choose_gemv(struct recipe *recipe, const clatch_task *task)
{
    return add_gemv(recipe, task, false);
}

bool integer_gemv_accepts(const struct recipe *recipe, const clatch_task *task)
{
    return dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype) && gemv_accepts(recipe, task);
}

clatch_status choose_integer_gemv(struct recipe *recipe, const clatch_task *task)
{
    return add_gemv(recipe, task, true);
}
