/* Attention for prompts on the matrix units of any vendor. */
#include "opencl/ops/attention.h"
#include "opencl/ops/matrix_tiles.h"

enum {
    MOST_QUERIES = 128,
    KEYS = 32,
    LONGEST_HEAD = 256,
    /* More sums would not fit a lane's registers. Several groups then score the same keys. */
    MOST_COLUMNS = 128,
    MOST_COLUMNS_PER_LANE = 8,
    /* With fewer queries, `attention` shares its loads among heads and splits a long cache. */
    LEAST_QUERIES = 9,
    LEAST_QUERIES_ON_LONG_CACHE = 32,
    VOTE_BYTES = 16,
};

static const struct kernel_family matrix_kernel = {
    .name = "attention_matrix",
    .sources = {ATTENTION_SOURCES, MATRIX_SOURCES, "matrix/attention_matrix.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = ATTENTION_BUFFERS,
    .uses_matrix_unit = true};

bool attention_matrix_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    return params.queries >=
               (params.keys < LONG_CACHE_KEYS ? LEAST_QUERIES : LEAST_QUERIES_ON_LONG_CACHE) &&
           max_i64(params.key_size, params.value_size) <= LONGEST_HEAD &&
           suits_prompt_kernels(recipe, task);
}

clatch_status choose_attention_matrix(struct recipe *recipe, const clatch_task *task)
{
    const struct matrix_unit *unit = recipe->device->features.matrix;
    attention_params params = attention_params_of(task);
    const int64_t key_size = round_up(params.key_size, BLOCK_SIDE);
    const int64_t slices = ceil_div(
        params.value_size, min_i64(MOST_COLUMNS, MOST_COLUMNS_PER_LANE * (int64_t)unit->lanes));
    const int64_t columns = round_up(ceil_div(params.value_size, slices), BLOCK_SIDE);
    const int64_t room = recipe->device->local_bytes - tile_bytes(KEYS, key_size) -
                         tile_bytes(columns, KEYS) - VOTE_BYTES;
    int64_t queries = params.queries > MOST_QUERIES / 2 ? MOST_QUERIES : MOST_QUERIES / 2;
    while (queries >= unit->block_columns &&
           (tile_bytes(queries, key_size) > room ||
            queries / unit->block_columns * unit->lanes > recipe->group_limit))
        queries /= 2;
    if (queries < unit->block_columns)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the heads do not fit attention_matrix");
    params.groups = (int32_t)ceil_div(params.queries, queries);

    struct launch *launch;
    TRY(add_prompt_launch(recipe, &matrix_kernel, task, &params,
                          (int)(queries / unit->block_columns * unit->lanes), &launch));
    launch->groups = task_batch_count(task) * params.heads * params.groups * slices;
    define(launch, "KEY_SIZE", key_size);
    define(launch, "COLUMNS", columns);
    define(launch, "SLICES", slices);
    define(launch, "KEYS", KEYS);
    define(launch, "RAGGED", false);
    const clatch_operand *mask = task_operand(task, CLATCH_ATTENTION_MASK);
    define(launch, "MASK_VECTORS", mask && has_row_vectors(mask, 8));
    return CLATCH_OK;
}
