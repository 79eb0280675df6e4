/* Attention on mma.sync: for generation, and for prompts where wgmma does not take them. */
#include "opencl/ops/attention.h"

enum {
    TILE_ROWS = 8,
    WARP_KEYS = 16,
    CHUNK_COLUMNS = 64,
    /* A unit holds one group. It has 16 warps if a lane's registers then suffice for its sums,
     * which are rows times columns, and otherwise 8. */
    LARGE_GROUP = 512,
    LARGE_ROUND_KEYS = LARGE_GROUP / 32 * WARP_KEYS,
    MOST_SUMS_OF_LARGE_GROUP = TILE_ROWS * 128,
    MOST_COLUMNS_OF_SMALL_GROUP = 256,
    /* One group walks this many keys, or elements of keys, in less time than a merge takes. */
    MOST_UNSPLIT_KEYS = 512,
    MOST_UNSPLIT_ELEMENTS = 256 * CLATCH_MAX_HEAD_SIZE,
};

static const struct kernel_family attention_mma_kernel = {
    .name = "attention_mma",
    .sources = {SPLIT_ATTENTION_SOURCES, "nvidia/mma.cl", "nvidia/attention_mma.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = ATTENTION_BUFFERS,
    .joins_chains = true};

static bool is_readable(const struct recipe *recipe, const clatch_operand *cache, bool may_narrow)
{
    return dtype_is_quantised(cache->dtype)
               ? may_narrow && tensor_cores_take(recipe, CLATCH_BF16)
               : tensor_cores_take(recipe, cache->dtype) && has_row_vectors(cache, 8);
}

bool attention_mma_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const clatch_operand *k = &task->operands[CLATCH_ATTENTION_K];
    const bool may_narrow = task->params.attention.precision != CLATCH_PRECISION_EXACT;
    return recipe->group_limit >= LARGE_GROUP && gains_by_matrix_units(&params) &&
           params.queries + params.keys + params.cache_rows < INT32_MAX / 4 &&
           (may_narrow || task->operands[CLATCH_OPERAND_IN].dtype == k->dtype) &&
           is_readable(recipe, k, may_narrow) &&
           is_readable(recipe, &task->operands[CLATCH_ATTENTION_V], may_narrow);
}

static clatch_status add_pass(struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const int64_t units = recipe->device->info.compute_units;
    const int64_t chunks =
        task_operand(task, CLATCH_ATTENTION_V) ? ceil_div(params.value_size, CHUNK_COLUMNS) : 1;
    const bool is_short =
        params.keys <= MOST_UNSPLIT_KEYS && params.keys * params.key_size <= MOST_UNSPLIT_ELEMENTS;
    const int64_t most_splits = is_short ? 1 : ceil_div(params.keys, LARGE_ROUND_KEYS);
    /* More tiles of rows read the cache again, and more slices of columns compute the scores again.
     * Both pay while units are idle. */
    struct split_plan plan = {.rows = TILE_ROWS, .column_slices = 1};
    if (params.queries * params.heads_per_kv > TILE_ROWS &&
        split_tile_count(task, &plan) * most_splits * ceil_div(chunks, 2) > units)
        plan.rows = 2 * TILE_ROWS;
    const int64_t widest =
        plan.rows == TILE_ROWS ? MOST_SUMS_OF_LARGE_GROUP / TILE_ROWS : MOST_COLUMNS_OF_SMALL_GROUP;
    const int64_t slices = max_i64(ceil_div(chunks * CHUNK_COLUMNS, widest),
                                   units / (split_tile_count(task, &plan) * most_splits));
    const int64_t columns = CHUNK_COLUMNS * ceil_div(chunks, slices);
    plan.column_slices = ceil_div(chunks * CHUNK_COLUMNS, columns);
    plan.group = plan.rows * columns <= MOST_SUMS_OF_LARGE_GROUP ? LARGE_GROUP : LARGE_GROUP / 2;
    plan.round_keys = (int64_t)plan.group / 32 * WARP_KEYS;
    plan.wanted_splits = is_short ? 1 : units / split_tile_count(task, &plan);

    struct launch *launch;
    TRY(add_split_attention(recipe, &attention_mma_kernel, task, &plan, &launch));
    /* A small group needs more registers than a chain would leave it. */
    launch->stays_apart = plan.group < LARGE_GROUP;
    define(launch, "COLUMNS", columns);
    return CLATCH_OK;
}

clatch_status choose_attention_mma(struct recipe *recipe, const clatch_task *task)
{
    return add_attention_passes(recipe, task, add_pass, CLATCH_BF16);
}
